/* The totals of jobs and their groups. One pass serves all groupings, and a second those that need file systems. */
#include "base/order.h"
#include "database/archive/job_rows.h"
#include "model/combine.h"

#include <string.h>
#include <time.h>

enum { SECONDS_PER_DAY = 86400, DAYS_PER_WEEK = 7 };

enum selected_column {
    JOB,
    UID,
    PROGRAM,
    START,
    RANKS,
    RUN_TIME,
    MPI_TIME,
    NODE_HOURS,
    IO_TIME,
    READ,
    WRITTEN,
    MOUNT,
    COMPONENT,
    HAS_SHARED_FILES,
    HAS_OWN_FILES,
    INTERFACES,
    NOTICES
};

/* A week begins on Monday, and 1970 began on a Thursday. */
static int64_t period_start(double start, unsigned keys)
{
    if (!(keys & LK_BY_PERIOD) || !(start >= 0 && start < 1e11))
        return LK_UNKNOWN;
    time_t day = (time_t)start / SECONDS_PER_DAY, midnight = day * SECONDS_PER_DAY;
    struct tm date;
    if (keys & LK_BY_WEEK)
        day -= (day + 3) % DAYS_PER_WEEK;
    if ((keys & LK_BY_MONTH) && gmtime_r(&midnight, &date))
        day -= date.tm_mday - 1;
    return day * SECONDS_PER_DAY;
}

void lk_add_job_part(struct lk_job_group *group, const struct lk_job_group *part)
{
    lk_add_known(&group->io_time, part->io_time);
    lk_add_known(&group->io_node_hours, part->io_node_hours);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        lk_add_known(&group->bytes[direction], part->bytes[direction]);
    if (group->jobs && group->last_job == part->last_job)
        return;
    group->last_job = part->last_job;
    group->jobs++;
    group->ranks += lk_or_zero(part->ranks);
    lk_add_known(&group->run_time, part->run_time);
    lk_add_known(&group->mpi_time, part->mpi_time);
    lk_add_known(&group->node_hours, part->node_hours);
    if (part->starts.from >= 0 && (group->starts.from < 0 || part->starts.from < group->starts.from))
        group->starts.from = part->starts.from;
    group->starts.until = fmax(group->starts.until, part->starts.from);
}

static void add_to_grouping(struct lk_archive_report *report, struct lk_job_rows *rows,
                            struct lk_grouping_of_jobs *grouping, const struct lk_job_group *part)
{
    unsigned keys = grouping->keys;
    int64_t uid = keys & LK_BY_USER ? part->uid : LK_UNKNOWN, period = period_start(part->starts.from, keys);
    const char *texts[] = {keys & LK_BY_PROGRAM ? part->program : NULL, keys & LK_BY_FILESYSTEM ? part->mount : NULL,
                           keys & LK_BY_COMPONENT ? part->component : NULL};
    uint64_t key = lk_key_pair(lk_key_pair((uint64_t)uid, 0), (uint64_t)period);
    for (size_t i = 0; i < LK_COUNT_OF(texts); i++)
        key = texts[i] ? lk_key_text(key + i, texts[i]) : key;
    struct lk_job_group *group = lk_map_entry(&grouping->groups, key, &lk_no_jobs, sizeof lk_no_jobs);
    if (!lk_job_rows_check(rows, group))
        return;
    if (!group->jobs) {
        group->uid = uid;
        group->period = period;
        group->program = lk_job_rows_keep(rows, &report->texts, texts[0]);
        group->mount = lk_job_rows_keep(rows, &report->texts, texts[1]);
        group->component = lk_job_rows_keep(rows, &report->texts, texts[2]);
    }
    lk_add_job_part(group, part);
}

static void count_job(struct lk_archive_report *report, struct lk_job_rows *rows, const struct lk_job_group *job)
{
    struct lk_job_counts *counts = &report->counts;
    counts->with_shared_files += lk_row_integer(rows, HAS_SHARED_FILES) > 0;
    counts->with_own_files += lk_row_integer(rows, HAS_OWN_FILES) > 0;
    lk_count_io_share(counts, job->io_time, job->run_time);
    for (const char *word = lk_row_text(rows, INTERFACES) ?: ""; *word; word += *word == ',') {
        size_t length = strcspn(word, ",");
        for (int i = 0; i < LK_INTERFACE_COUNT; i++)
            counts->with_interface[i] +=
                strncmp(word, lk_interfaces[i].name, length) == 0 && !lk_interfaces[i].name[length];
        word += length;
    }
    for (const char *word = lk_row_text(rows, NOTICES) ?: ""; *word; word += *word == ',') {
        size_t length = strcspn(word, ",");
        struct lk_caveat *kind = LK_MAP_ENTRY(report->notices, struct lk_caveat, lk_hash(word, length, 0));
        if (lk_job_rows_check(rows, kind) && !kind->count++)
            lk_job_rows_check(rows, (kind->kind = lk_arena_text(&report->texts, word, length)) != NULL);
        word += length;
    }
}

static bool needs_filesystems(const struct lk_job_filter *filter, unsigned keys)
{
    return (keys & LK_BY_FILESYSTEM) || filter->filesystems.size;
}

/* The columns that SQLite finds last in a row are asked for only if they are needed. */
static void start_parts(struct lk_job_rows *rows, unsigned keys, bool by_filesystem, bool counts)
{
    const char *source = by_filesystem ? "fs" : "t";
    char *select = sqlite3_mprintf(
        "SELECT t.job, t.uid, t.program, t.start, t.ranks, t.run_seconds, t.mpi_seconds, t.node_hours, %s.io_seconds,"
        " %s.bytes_read, %s.bytes_written, %s, %s%s FROM job_totals AS t%s",
        source, source, source, by_filesystem ? "fs.mount" : "NULL", keys & LK_BY_COMPONENT ? "t.component" : "NULL",
        counts ? ", t.has_shared_files, t.has_own_files, t.interfaces, t.notices" : "",
        by_filesystem ? " CROSS JOIN job_filesystems AS fs USING (job)" : "");
    lk_job_rows_start(rows, select, by_filesystem, "");
    sqlite3_free(select);
}

void lk_job_parts_start(struct lk_job_rows *rows, unsigned keys)
{
    start_parts(rows, keys, needs_filesystems(rows->filter, keys), false);
}

struct lk_job_group lk_job_part(const struct lk_job_rows *rows, unsigned keys)
{
    struct lk_job_group part = {
        .uid = keys & LK_BY_USER ? lk_row_integer(rows, UID) : LK_UNKNOWN,
        .program = keys & LK_BY_PROGRAM ? lk_row_text(rows, PROGRAM) : NULL,
        .mount = keys & LK_BY_FILESYSTEM ? lk_row_text(rows, MOUNT) : NULL,
        .component = keys & LK_BY_COMPONENT ? lk_row_text(rows, COMPONENT) : NULL,
        .ranks = lk_row_number(rows, RANKS),
        .run_time = lk_row_number(rows, RUN_TIME),
        .io_time = lk_row_number(rows, IO_TIME),
        .mpi_time = lk_row_number(rows, MPI_TIME),
        .bytes = {lk_row_number(rows, READ), lk_row_number(rows, WRITTEN)},
        .node_hours = lk_row_number(rows, NODE_HOURS),
        .starts.from = lk_row_number(rows, START),
        .last_job = lk_row_integer(rows, JOB),
    };
    part.io_node_hours = part.io_time < 0 || part.node_hours < 0 ? LK_UNKNOWN
                         : part.run_time > 0 ? part.node_hours * fmin(part.io_time / part.run_time, 1)
                                             : 0;
    return part;
}

static enum lekha_status run_pass(struct lk_archive_report *report, bool by_filesystem)
{
    bool has_total = needs_filesystems(report->filter, 0) == by_filesystem, counts = has_total && report->wants_counts;
    struct lk_grouping_of_jobs *groupings[LK_MAX_GROUPINGS];
    size_t count = 0;
    unsigned keys = 0;
    for (struct lk_grouping_of_jobs *grouping = report->groupings; grouping < report->groupings + LK_MAX_GROUPINGS;
         grouping++)
        if (grouping->keys && needs_filesystems(report->filter, grouping->keys) == by_filesystem)
            keys |= (groupings[count++] = grouping)->keys;
    if (!count && !has_total)
        return LEKHA_OK;

    struct lk_job_rows rows = {report->index, .filter = report->filter};
    for (start_parts(&rows, keys, by_filesystem, counts); lk_job_rows_next(&rows);) {
        struct lk_job_group part = lk_job_part(&rows, keys);
        if (counts && (!report->total.jobs || report->total.last_job != part.last_job))
            count_job(report, &rows, &part);
        if (has_total)
            lk_add_job_part(&report->total, &part);
        for (size_t i = 0; i < count; i++)
            add_to_grouping(report, &rows, groupings[i], &part);
    }
    return lk_job_rows_end(&rows);
}

static int in_report_order(const void *left, const void *right)
{
    const struct lk_job_group *a = left, *b = right;
    return LK_COMPARE((uint64_t)a->period, (uint64_t)b->period) ?: LK_COMPARE(b->io_node_hours, a->io_node_hours)
               ?: LK_COMPARE(lk_both_directions(b->bytes), lk_both_directions(a->bytes)) ?: LK_COMPARE(a->last_job, b->last_job)
               ?: strcmp(a->mount ?: "", b->mount ?: "");
}

static int gravest_first(const void *left, const void *right)
{
    const struct lk_caveat *a = left, *b = right;
    return LK_COMPARE(lk_notice_rank(a->kind), lk_notice_rank(b->kind)) ?: strcmp(a->kind, b->kind);
}

enum lekha_status lk_read_job_groups(struct lk_archive_report *report)
{
    report->total = lk_no_jobs;
    enum lekha_status status = run_pass(report, false) ?: run_pass(report, true);
    for (int i = 0; status == LEKHA_OK && i < LK_MAX_GROUPINGS; i++)
        LK_SORT(report->groupings[i].groups.items, struct lk_job_group, in_report_order);
    if (status == LEKHA_OK)
        LK_SORT(report->notices.items, struct lk_caveat, gravest_first);
    return status;
}

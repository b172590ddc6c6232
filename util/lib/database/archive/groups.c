/* The totals of jobs and their groups. One pass serves all groupings, and a second those that need file systems. */
#include "base/order.h"
#include "database/archive/job_rows.h"
#include "model/combine.h"

#include <sys/param.h>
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

/* What one pass adds up of one range of jobs. */
struct job_sums {
    bool has_total, has_counts;
    struct lk_archive_report report; /* Only the groupings of this pass have keys. */
    time_t day, month;               /* The latest day whose month was looked up, and that month's first day. */
    struct lk_map interface_lists;   /* unsigned: a bit for each interface, by the hash of a job's `interfaces`. */
};

/* A week begins on Monday, and 1970 began on a Thursday. */
static int64_t period_start(struct job_sums *sums, double start, unsigned keys)
{
    if (!(keys & LK_BY_PERIOD) || !(start >= 0 && start < 1e11))
        return LK_UNKNOWN;
    time_t day = (time_t)start / SECONDS_PER_DAY, midnight = day * SECONDS_PER_DAY;
    if (!(keys & LK_BY_MONTH))
        return (keys & LK_BY_WEEK ? day - (day + 3) % DAYS_PER_WEEK : day) * SECONDS_PER_DAY;
    struct tm date;
    if (day != sums->day && gmtime_r(&midnight, &date)) {
        sums->day = day;
        sums->month = day - (date.tm_mday - 1);
    }
    return sums->month * SECONDS_PER_DAY;
}

void lk_add_job_part(struct lk_job_group *group, const struct lk_job_group *part)
{
    lk_add_known(&group->io_time, part->io_time);
    lk_add_known(&group->io_node_hours, part->io_node_hours);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        lk_add_known(&group->bytes[direction], part->bytes[direction]);
    if (!part->jobs || (group->jobs && group->last_job == part->last_job))
        return;
    group->last_job = part->last_job;
    group->jobs += part->jobs;
    group->ranks += lk_or_zero(part->ranks);
    lk_add_known(&group->run_time, part->run_time);
    lk_add_known(&group->mpi_time, part->mpi_time);
    lk_add_known(&group->node_hours, part->node_hours);
    if (part->starts.from >= 0 && (group->starts.from < 0 || part->starts.from < group->starts.from))
        group->starts.from = part->starts.from;
    group->starts.until = MAX(group->starts.until, part->starts.until);
}

/* This and the next few return false if memory ran out. */
static bool add_to_grouping(struct lk_grouping_of_jobs *grouping, struct lk_arena *texts,
                            const struct lk_job_group *part, int64_t period)
{
    unsigned keys = grouping->keys;
    int64_t uid = keys & LK_BY_USER ? part->uid : LK_UNKNOWN;
    const char *names[] = {keys & LK_BY_PROGRAM ? part->program : NULL, keys & LK_BY_FILESYSTEM ? part->mount : NULL,
                           keys & LK_BY_COMPONENT ? part->component : NULL};
    uint64_t key = lk_key_pair(lk_key_pair((uint64_t)uid, 0), (uint64_t)period);
    for (size_t i = 0; i < LK_COUNT_OF(names); i++)
        key = names[i] ? lk_key_text(lk_key_pair(key, i), names[i]) : key;
    struct lk_job_group *group = lk_map_entry(&grouping->groups, key, &lk_no_jobs, sizeof lk_no_jobs);
    if (!group)
        return false;
    bool is_new = !group->jobs;
    lk_add_job_part(group, part);
    if (!is_new)
        return true;
    group->uid = uid;
    group->period = period;
    group->program = names[0];
    group->mount = names[1];
    group->component = names[2];
    return lk_keep_text(texts, &group->program) && lk_keep_text(texts, &group->mount) &&
           lk_keep_text(texts, &group->component);
}

static bool count_notice(struct lk_archive_report *report, const char *word, size_t length, size_t count)
{
    struct lk_caveat *kind = LK_MAP_ENTRY(report->notices, struct lk_caveat, lk_hash(word, length, 0));
    if (!kind)
        return false;
    kind->count += count;
    return kind->kind || (kind->kind = lk_arena_text(&report->texts, word, length));
}

static unsigned interfaces_in(const char *list)
{
    unsigned bits = 0;
    for (const char *word = list; *word; word += *word == ',') {
        size_t length = strcspn(word, ",");
        for (int i = 0; i < LK_INTERFACE_COUNT; i++)
            if (strncmp(word, lk_interfaces[i].name, length) == 0 && !lk_interfaces[i].name[length])
                bits |= 1U << i;
        word += length;
    }
    return bits;
}

static bool count_job(struct job_sums *sums, sqlite3_value **row, const struct lk_job_group *job)
{
    struct lk_job_counts *counts = &sums->report.counts;
    counts->with_shared_files += sqlite3_value_int(row[HAS_SHARED_FILES]) > 0;
    counts->with_own_files += sqlite3_value_int(row[HAS_OWN_FILES]) > 0;
    lk_count_io_share(counts, job->io_time, job->run_time);
    const char *list = lk_sql_text(row[INTERFACES]) ?: "";
    unsigned *bits = LK_MAP_ENTRY(sums->interface_lists, unsigned, lk_name_id(list));
    if (!bits)
        return false;
    *bits = *bits ?: interfaces_in(list);
    for (unsigned rest = *bits; rest; rest &= rest - 1)
        counts->with_interface[__builtin_ctz(rest)]++;
    for (const char *word = lk_sql_text(row[NOTICES]) ?: ""; *word; word += *word == ',') {
        size_t length = strcspn(word, ",");
        if (!count_notice(&sums->report, word, length, 1))
            return false;
        word += length;
    }
    return true;
}

static struct lk_job_group read_part(sqlite3_value **row)
{
    double start = lk_sql_number(row[START]);
    struct lk_job_group part = {
        .uid = lk_sql_integer(row[UID]),
        .program = lk_sql_text(row[PROGRAM]),
        .mount = lk_sql_text(row[MOUNT]),
        .component = lk_sql_text(row[COMPONENT]),
        .jobs = 1,
        .ranks = lk_sql_number(row[RANKS]),
        .run_time = lk_sql_number(row[RUN_TIME]),
        .io_time = lk_sql_number(row[IO_TIME]),
        .mpi_time = lk_sql_number(row[MPI_TIME]),
        .bytes = {lk_sql_number(row[READ]), lk_sql_number(row[WRITTEN])},
        .node_hours = lk_sql_number(row[NODE_HOURS]),
        .starts = {start, start},
        .last_job = sqlite3_value_int64(row[JOB]),
    };
    part.io_node_hours = part.io_time < 0 || part.node_hours < 0 ? LK_UNKNOWN
                         : part.run_time > 0 ? part.node_hours * MIN(part.io_time / part.run_time, 1)
                                             : 0;
    return part;
}

static bool take_row(void *state, sqlite3_value **row)
{
    struct job_sums *sums = state;
    struct lk_archive_report *report = &sums->report;
    struct lk_job_group part = read_part(row);
    bool is_new_job = !report->total.jobs || report->total.last_job != part.last_job;
    if (sums->has_counts && is_new_job && !count_job(sums, row, &part))
        return false;
    if (sums->has_total)
        lk_add_job_part(&report->total, &part);
    for (struct lk_grouping_of_jobs *grouping = report->groupings; grouping < report->groupings + LK_MAX_GROUPINGS;
         grouping++)
        if (grouping->keys &&
            !add_to_grouping(grouping, &report->texts, &part, period_start(sums, part.starts.from, grouping->keys)))
            return false;
    return true;
}

static bool add_range(struct lk_archive_report *report, const struct lk_archive_report *range)
{
    lk_add_job_part(&report->total, &range->total);
    struct lk_job_counts *counts = &report->counts;
    counts->with_shared_files += range->counts.with_shared_files;
    counts->with_own_files += range->counts.with_own_files;
    counts->without_io_share += range->counts.without_io_share;
    for (int i = 0; i < LK_INTERFACE_COUNT; i++)
        counts->with_interface[i] += range->counts.with_interface[i];
    for (int i = 0; i < LK_FIFTHS; i++)
        counts->by_io_share[i] += range->counts.by_io_share[i];
    LK_EACH(const struct lk_caveat, notice, range->notices.items)
        if (!count_notice(report, notice->kind, strlen(notice->kind), notice->count))
            return false;
    for (int i = 0; i < LK_MAX_GROUPINGS; i++)
        LK_EACH(const struct lk_job_group, group, range->groupings[i].groups.items)
            if (!add_to_grouping(&report->groupings[i], &report->texts, group, group->period))
                return false;
    return true;
}

static bool needs_filesystems(const struct lk_job_filter *filter, unsigned keys)
{
    return (keys & LK_BY_FILESYSTEM) || filter->filesystems.size;
}

/* Each column costs time, and more so the later it is in a row, so NULL stands for those that are not needed. */
static char *list_columns(unsigned keys, bool by_filesystem, bool has_counts)
{
    const char *source = by_filesystem ? "fs" : "t";
    return sqlite3_mprintf("t.job, %s, %s, t.start, t.ranks, t.run_seconds, t.mpi_seconds, t.node_hours, %s.io_seconds,"
                           " %s.bytes_read, %s.bytes_written, %s, %s%s",
                           keys & LK_BY_USER ? "t.uid" : "NULL", keys & LK_BY_PROGRAM ? "t.program" : "NULL", source,
                           source, source, keys & LK_BY_FILESYSTEM ? "fs.mount" : "NULL",
                           keys & LK_BY_COMPONENT ? "t.component" : "NULL",
                           has_counts ? ", t.has_shared_files, t.has_own_files, t.interfaces, t.notices" : "");
}

struct part_visitor {
    bool (*visit)(void *context, const struct lk_job_group *part);
    void *context;
};

static bool visit_part(void *state, sqlite3_value **row)
{
    const struct part_visitor *visitor = state;
    struct lk_job_group part = read_part(row);
    return visitor->visit(visitor->context, &part);
}

enum lekha_status lk_visit_job_parts(struct lekha_log *index, const struct lk_job_filter *filter, unsigned keys,
                                     bool (*visit)(void *context, const struct lk_job_group *part), void *context)
{
    bool by_filesystem = needs_filesystems(filter, keys);
    char *columns = list_columns(keys, by_filesystem, false);
    struct lk_job_scan scan = {by_filesystem ? LK_ROW_PER_FILESYSTEM : LK_ROW_PER_JOB, columns, visit_part,
                               &(struct part_visitor){visit, context}, 0};
    enum lekha_status status = columns ? lk_scan_jobs(index, filter, &scan) : lk_no_memory(&index->error);
    sqlite3_free(columns);
    return status;
}

static enum lekha_status run_pass(struct lk_archive_report *report, bool by_filesystem)
{
    struct job_sums fresh = {needs_filesystems(report->filter, 0) == by_filesystem, .report.total = lk_no_jobs};
    fresh.has_counts = fresh.has_total && report->wants_counts;
    unsigned keys = 0;
    for (int i = 0; i < LK_MAX_GROUPINGS; i++)
        if (needs_filesystems(report->filter, report->groupings[i].keys) == by_filesystem)
            keys |= fresh.report.groupings[i].keys = report->groupings[i].keys;
    if (!keys && !fresh.has_total)
        return LEKHA_OK;

    struct job_sums ranges[LK_JOB_RANGES];
    for (int i = 0; i < LK_JOB_RANGES; i++)
        ranges[i] = fresh;
    char *columns = list_columns(keys, by_filesystem, fresh.has_counts);
    struct lk_job_scan scan = {by_filesystem ? LK_ROW_PER_FILESYSTEM : LK_ROW_PER_JOB, columns, take_row, ranges,
                               sizeof *ranges};
    enum lekha_status status =
        columns ? lk_scan_jobs(report->index, report->filter, &scan) : lk_no_memory(&report->index->error);
    for (struct job_sums *range = ranges; range < ranges + LK_JOB_RANGES; range++) {
        if (status == LEKHA_OK && !add_range(report, &range->report))
            status = lk_no_memory(&report->index->error);
        lk_archive_report_free(&range->report);
        lk_map_free(&range->interface_lists);
    }
    sqlite3_free(columns);
    return status;
}

static int in_report_order(const void *left, const void *right)
{
    const struct lk_job_group *a = left, *b = right;
    return LK_COMPARE((uint64_t)a->period, (uint64_t)b->period) ?: LK_COMPARE(b->io_node_hours, a->io_node_hours)
               ?: LK_COMPARE(lk_both_directions(b->bytes), lk_both_directions(a->bytes)) ?: LK_COMPARE(a->last_job, b->last_job)
               ?: strcmp(a->mount ?: "", b->mount ?: "");
}

enum lekha_status lk_read_job_groups(struct lk_archive_report *report)
{
    report->total = lk_no_jobs;
    enum lekha_status status = run_pass(report, false) ?: run_pass(report, true);
    for (int i = 0; status == LEKHA_OK && i < LK_MAX_GROUPINGS; i++)
        LK_SORT(report->groupings[i].groups.items, struct lk_job_group, in_report_order);
    if (status == LEKHA_OK)
        LK_SORT(report->notices.items, struct lk_caveat, lk_compare_caveats);
    return status;
}

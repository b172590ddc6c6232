#include "report/summary/file_history.h"

#include "base/order.h"
#include "format/prefix.h"

#include <string.h>

/* A moment at which a name lost its content. */
struct loss {
    uint64_t id;
    double time;
};

static void add_loss(struct lk_buffer *losses, uint64_t id, double time)
{
    if (isfinite(time))
        lk_buffer_add(losses, &(struct loss){id, time}, sizeof(struct loss));
}

/* A timestamp of the current row; NAN if the table lacks the column, or it says "never". */
static double moment_in(const struct lk_records *records, int column)
{
    double seconds = column < 0 ? 0 : lk_records_cell(records, column).f;
    return seconds > 0 ? lk_job_interval(records->job).first + seconds : NAN;
}

static struct lk_file_moments *moments_of(const struct lk_file_history *history, const struct lk_summary *summary,
                                          uint64_t id)
{
    ssize_t number = lk_index_find(&summary->files.keys, lk_key_pair(summary->records.job_index, id));
    return number < 0 ? NULL : &history->files[number];
}

static void read_table(struct lk_file_history *history, struct lk_summary *summary, const struct lekha_table *table)
{
    enum { ID, OPENED, FIRST_EMPTIED, LAST_EMPTIED, REMOVED, COLUMNS };
    static const char *const names[COLUMNS] = {"id", "f_open_start_timestamp", "f_first_emptied_timestamp",
                                               "f_last_emptied_timestamp", "f_removed_timestamp"};
    struct lk_records *records = &summary->records;
    int columns[COLUMNS];
    lk_records_start(records, table);
    for (int i = 0; i < COLUMNS; i++)
        if ((columns[i] = lekha_column_find(table, names[i])) >= 0 && records->scan)
            lk_scan_choose(records->scan, columns[i]);
    while (lk_records_next(records)) {
        uint64_t id = lk_records_cell(records, columns[ID]).u;
        struct lk_file_moments *file = moments_of(history, summary, id);
        double opened = moment_in(records, columns[OPENED]);
        if (file && isfinite(opened) && (!file->first_open || opened < file->first_open))
            file->first_open = opened;
        add_loss(&history->emptied, id, moment_in(records, columns[FIRST_EMPTIED]));
        add_loss(&history->emptied, id, moment_in(records, columns[LAST_EMPTIED]));
        add_loss(&history->removed, id, moment_in(records, columns[REMOVED]));
    }
}

static void widen(struct lk_interval *interval, struct lk_interval more)
{
    *interval = interval->last
                    ? (struct lk_interval){fmin(interval->first, more.first), fmax(interval->last, more.last)}
                    : more;
}

/* No call shows a write through a mapping, so one that allows writes counts as a write for as long as it lasts. */
static void read_mappings(struct lk_file_history *history, struct lk_summary *summary)
{
    struct lk_records *records = &summary->records;
    for (lk_records_start(records, LK_TABLE(mappings)); lk_records_next(records);) {
        struct lk_file_moments *file = moments_of(history, summary, LK_CELL(records, mappings, id).u);
        struct lk_interval when = lk_job_interval(records->job);
        when.first = fmax(when.first, moment_in(records, LK_COL(mappings, first_timestamp)));
        if (LK_CELL(records, mappings, ended).i >= LK_CELL(records, mappings, mappings).i)
            when.last = fmin(when.last, moment_in(records, LK_COL(mappings, last_timestamp)));
        if (file && LK_CELL(records, mappings, bytes_writable).i > 0)
            widen(&file->changed, when);
    }
}

static void read_renames(struct lk_file_history *history, const struct lk_renames *renames)
{
    LK_EACH(const struct lk_rename, rename, renames->all) {
        if (!rename->is_timed || rename->kind == LEKHA_SYMBOLIC_LINK)
            continue;
        for (int is_last = rename->calls == 1; is_last <= true; is_last++) {
            add_loss(&history->removed, rename->to, is_last ? rename->when.last : rename->when.first);
            if (rename->kind != LEKHA_HARD_LINK)
                add_loss(&history->removed, rename->from, is_last ? rename->when.last : rename->when.first);
        }
    }
}

/* Every process has standard streams and devices of the same names, through which no data passes on. */
static bool can_carry_data(const char *name)
{
    static const char *const prefixes[] = {"<", "/proc/", "/sys/", "/dev/"};
    for (size_t i = 0; name && i < LK_COUNT_OF(prefixes); i++)
        if (lk_starts_with(name, prefixes[i]))
            return lk_starts_with(name, "/dev/shm/");
    return true;
}

struct lk_file_record lk_all_uses(const struct lk_summary *summary, const struct lk_job_file *file)
{
    struct lk_file_record all = {.file = file->id};
    lk_measures_clear(all.measures);
    for (enum lk_interface_id i = 0; i < LK_INTERFACE_COUNT; i++)
        if (file->uses[i])
            lk_measures_add(all.measures, lk_use_of(summary, file, i)->measures);
    return all;
}

static void list_write(struct lk_file_history *history, const struct lk_summary *summary, size_t number)
{
    const struct lk_job_file *file = &LK_MAP_ITEMS(summary->files, struct lk_job_file)[number];
    struct lk_interval *changed = &history->files[number].changed;
    bool has_writes = lk_file_measure(summary, file, LK_ROLE_BYTES_WRITTEN) > 0;
    if ((!has_writes && !changed->last) || file->is_duplicate || !can_carry_data(lekha_name(summary->log, file->id))) {
        *changed = (struct lk_interval){0};
        return;
    }
    const struct lk_job_summary *job = &summary->jobs[file->job];
    struct lk_file_record all = lk_all_uses(summary, file);
    struct lk_interval when = lk_job_interval(job->row);
    /* Old logs give a job's start in whole seconds. */
    if (all.measures[LK_ROLE_WRITE_END] > 0 && isfinite(when.first))
        when.last = when.first + all.measures[LK_ROLE_WRITE_END] + (job->row->start_nsec > 0 ? 0 : 1);
    when.first += lk_or_zero(all.measures[LK_ROLE_WRITE_START]);
    if (has_writes)
        widen(changed, when);
    struct lk_file_write write = {file->id, job, all.measures[LK_ROLE_RENAMED_AWAY] > 0, .when = *changed};
    lk_buffer_add(&history->writes, &write, sizeof write);
}

static int by_run(const struct lk_file_write *a, const struct lk_file_write *b)
{
    return LK_COMPARE(a->id, b->id)
               ?: LK_COMPARE(a->job->component, b->job->component) ?: a->is_renamed_away - b->is_renamed_away;
}

static int by_run_and_end(const void *left, const void *right)
{
    const struct lk_file_write *a = left, *b = right;
    return by_run(a, b) ?: LK_COMPARE(a->when.last, b->when.last);
}

static void index_writes(struct lk_file_history *history)
{
    LK_SORT(history->writes, struct lk_file_write, by_run_and_end);
    struct lk_file_write *writes = LK_ITEMS(history->writes, struct lk_file_write);
    size_t count = LK_ITEM_COUNT(history->writes, struct lk_file_write);
    for (size_t i = count; i-- > 0;) {
        bool goes_on = i + 1 < count && by_run(&writes[i], &writes[i + 1]) == 0;
        writes[i].run_end = goes_on ? writes[i + 1].run_end : i + 1;
        writes[i].earliest_start = fmin(writes[i].when.first, goes_on ? writes[i + 1].earliest_start : INFINITY);
    }
    for (size_t i = 0; i < count; i++)
        lk_map_entry(&history->first_writes, writes[i].id, &i, sizeof i);
}

static int by_name_and_time(const void *left, const void *right)
{
    const struct loss *a = left, *b = right;
    return LK_COMPARE(a->id, b->id) ?: LK_COMPARE(a->time, b->time);
}

void lk_file_history_read(struct lk_file_history *history, struct lk_summary *summary)
{
    if (!lk_records_check(&summary->records,
                          (history->files = calloc(summary->files.keys.count + 1, sizeof *history->files))))
        return;
    read_table(history, summary, LK_TABLE(posix));
    read_table(history, summary, LK_TABLE(stdio));
    read_mappings(history, summary);
    read_renames(history, &summary->renames);
    for (size_t i = 0; i < summary->files.keys.count; i++)
        list_write(history, summary, i);
    index_writes(history);
    LK_SORT(history->emptied, struct loss, by_name_and_time);
    LK_SORT(history->removed, struct loss, by_name_and_time);
    lk_records_check(&summary->records, !history->writes.failed && !history->first_writes.items.failed &&
                                            !history->emptied.failed && !history->removed.failed);
}

/* The time of the name's last loss up to `time`, or of its first after it. */
static double find_loss(const struct lk_buffer *list, uint64_t id, double time, bool is_after)
{
    const struct loss *losses = LK_ITEMS(*list, struct loss), wanted = {id, time};
    size_t count = LK_ITEM_COUNT(*list, struct loss);
    size_t later = LK_LOWER_BOUND(i, 0, count, by_name_and_time(&losses[i], &wanted) <= 0);
    size_t at = is_after ? later : later - 1;
    return at < count && losses[at].id == id ? losses[at].time : is_after ? INFINITY : -INFINITY;
}

double lk_last_emptied(const struct lk_file_history *history, uint64_t id, double time)
{
    return find_loss(&history->emptied, id, time, false);
}

double lk_last_removed(const struct lk_file_history *history, uint64_t id, double time)
{
    return find_loss(&history->removed, id, time, false);
}

double lk_next_removed(const struct lk_file_history *history, uint64_t id, double time)
{
    return find_loss(&history->removed, id, time, true);
}

void lk_file_history_free(struct lk_file_history *history)
{
    lk_buffer_free(&history->writes);
    lk_map_free(&history->first_writes);
    lk_buffer_free(&history->emptied);
    lk_buffer_free(&history->removed);
    free(history->files);
}

#include "report/summary/evidence.h"

#include <stdarg.h>

/* Threads can overlap, so a rank may spend many times the run in calls, but not this many, nor this long. */
enum { MAX_OVERLAP = 1024, MAX_SECONDS = 100000000 };

void *lk_entry(struct lk_evidence *evidence, struct lk_index *numbers, struct lk_buffer *entries, uint64_t key,
               const void *fresh, size_t size)
{
    ssize_t number = evidence->failed ? -1 : lk_index_add(numbers, key);
    if (number >= 0 && (size_t)number * size < entries->size)
        return entries->bytes + (size_t)number * size;
    void *entry = number < 0 ? NULL : lk_buffer_add(entries, fresh, size);
    evidence->failed |= !entry;
    return entry;
}

const char *lk_summary_text(struct lk_summary *summary, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    const char *copy = lk_arena_vformat(&summary->texts, format, arguments);
    va_end(arguments);
    summary->evidence->failed |= !copy;
    return copy ?: "";
}

const char *lk_summary_name(struct lk_summary *summary, uint64_t id)
{
    const char *name = lekha_name(summary->log, id);
    return name && *name ? name : lk_summary_text(summary, "<id %ju>", (uintmax_t)id);
}

static double longest_time(const struct lk_record *record)
{
    const struct lk_job_summary *job = &record->summary->jobs[record->job];
    double of_one = job->run_time > 0 ? fmin(MAX_OVERLAP * (job->run_time + 1), MAX_SECONDS) : MAX_SECONDS;
    return record->rank < 0 ? of_one * (double)job->ranks : of_one;
}

double lk_amount(const struct lk_record *record, int column)
{
    if (column < 0)
        return LK_UNKNOWN;
    const struct lk_column_schema *schema = &record->batch->table->columns[column];
    union lk_cell cell = lk_cell_of(record, column);
    double value = schema->type == LEKHA_F64 ? cell.f : (double)cell.i;
    if (value == 0 || value == LK_UNKNOWN ||
        (value > 0 && value <= (schema->unit == LK_UNIT_SECONDS ? longest_time(record) : 0x1p128)))
        return value;
    struct lk_evidence *evidence = record->summary->evidence;
    if (!evidence->impossible.count++) {
        evidence->impossible.table = record->batch->table;
        evidence->impossible.column = schema->name;
        evidence->impossible.value = value;
    }
    return LK_UNKNOWN;
}

enum lekha_status lk_each_record(struct lk_summary *summary, const struct lekha_table *table,
                                 void (*take)(const struct lk_record *record, const void *context), const void *context)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    struct lekha_scan *scan = lekha_scan_open(summary->log, table);
    struct lk_record record = {.summary = summary};
    while (!summary->evidence->failed && (record.batch = lekha_scan_next(scan))) {
        for (record.row = 0; record.row < record.batch->rows; record.row++) {
            const struct lk_jobs_row *job = lk_catalog_job(catalog, lk_cell_of(&record, LK_COL_JOB).i);
            summary->evidence->orphans += !job;
            if (!job)
                continue;
            record.job = (size_t)(job - LK_CATALOG_ROWS(catalog, jobs));
            record.rank = lk_cell_of(&record, LK_COL_RANK).i;
            take(&record, context);
        }
    }
    return lekha_scan_close(scan);
}

void lk_add_item(struct lk_summary *summary, enum lk_item_kind kind, size_t job, uint64_t key, struct lk_item item)
{
    struct lk_evidence *evidence = summary->evidence;
    size_t size = summary->items[kind].size;
    item.component = summary->jobs[job].component;
    struct lk_item *total = lk_entry(evidence, &evidence->item_numbers[kind], &summary->items[kind],
                                     lk_key_pair(item.component, key), &item, sizeof item);
    if (!total || summary->items[kind].size > size)
        return;
    lk_add_known(&total->seconds, item.seconds);
    lk_add_known(&total->total_seconds, item.total_seconds);
    lk_add_known(&total->calls, item.calls);
    lk_add_known(&total->metadata_calls, item.metadata_calls);
    lk_add_known(&total->ranks, item.ranks);
    for (int side = 0; side < LK_SIDES; side++) {
        lk_add_known(&total->bytes[side], item.bytes[side]);
        lk_add_known(&total->movers[side], item.movers[side]);
    }
}

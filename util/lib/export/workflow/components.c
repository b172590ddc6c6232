/* The member of each component: the metadata of its threads, its `Timers` and its `Counters`. */
#include "base/sort.h"
#include "export/workflow/document.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MICROSECONDS 1e6

enum section { METADATA, TIMERS, COUNTERS, SECTIONS };
enum { KEY_WORDS = 4 };

/* An entry of any section. The rows of all components pass through one sort, so that each table is read once. */
struct item {
    uint64_t section;               /* SECTIONS for each component before its own, plus its own section. */
    uint64_t rank, process, thread; /* As lk_signed_key gives them. The rank counts on through the component's jobs. */
    uint64_t name, site; /* In the metadata, the row of `metadata` or that of `processes`; the other is -1. */
    double numbers[5];
};

struct items {
    struct lk_document *document;
    struct lk_record_sorter sorter;
    struct lk_sorted_reader reader;
    struct item current; /* After the last, its section is UINT64_MAX. */
};

static int64_t number_of(uint64_t key)
{
    return (int64_t)lk_signed_key((int64_t)key);
}

/* `item.thread` is still the thread's number. */
static void add_item(struct items *items, const struct lk_job_summary *job, int64_t rank, int64_t process,
                     struct item item)
{
    item.section += SECTIONS * items->document->places[job->component];
    item.rank = lk_signed_key(rank + (rank >= 0 && rank < INT32_MAX ? job->first_rank : 0));
    item.process = lk_signed_key(process);
    item.thread = lk_signed_key((int64_t)item.thread);
    *(struct item *)lk_sort_append(&items->sorter, 0) = item;
}

static void add_row(struct items *items, struct item item)
{
    const struct lk_summary *summary = &items->document->summary;
    const struct lk_records *records = &summary->records;
    add_item(items, &summary->jobs[records->job_index], records->rank, lk_records_cell(records, LK_COL_PROCESS).i,
             item);
}

static double microseconds(double seconds)
{
    return seconds < 0 ? -1 : round(seconds * MICROSECONDS);
}

/* Like lk_records_next, and fills a row struct. */
static bool next_row(struct lk_records *records, void *row)
{
    bool has_row = lk_records_next(records);
    if (has_row)
        lk_batch_get_row(records->batch, records->row, row);
    return has_row;
}

static void add_timers(struct items *items, struct lk_records *records)
{
    lk_records_start(records, LK_TABLE(tau_timers));
    for (struct lk_tau_timers_row row; next_row(records, &row);)
        if (row.main_metric == 1)
            add_row(items, (struct item){TIMERS, .thread = row.thread, .name = row.id,
                                         .numbers = {row.calls, row.subroutines, row.exclusive, row.inclusive}});
    lk_records_start(records, LK_TABLE(regions));
    for (struct lk_regions_row row; next_row(records, &row);)
        add_row(items, (struct item){TIMERS, .thread = row.thread, .name = row.id,
                                     .numbers = {(double)row.calls, -1, microseconds(row.exclusive_time),
                                                 microseconds(row.inclusive_time)}});
    lk_records_start(records, LK_TABLE(mpi_calls));
    for (struct lk_mpi_calls_row row; next_row(records, &row);)
        add_row(items,
                (struct item){TIMERS, .name = row.function, .site = row.site,
                              .numbers = {(double)row.calls, 0, microseconds(row.time), microseconds(row.time)}});
}

static void add_counters(struct items *items, struct lk_records *records)
{
    lk_records_start(records, LK_TABLE(tau_events));
    for (struct lk_tau_events_row row; next_row(records, &row);)
        add_row(items, (struct item){COUNTERS, .thread = row.thread, .name = row.id,
                                     .numbers = {row.samples, row.maximum, row.minimum, row.mean, row.sum_of_squares}});
    lk_records_start(records, LK_TABLE(counters));
    for (struct lk_counters_row row; next_row(records, &row);)
        if (row.samples > 0)
            add_row(items, (struct item){COUNTERS, .thread = row.thread, .name = row.id,
                                         .numbers = {(double)row.samples, row.maximum, row.minimum,
                                                     row.sum / (double)row.samples, row.sum_of_squares}});
}

/* A job of TAU's needs no entries from `processes`, since its metadata has the same facts. */
static void add_metadata(struct items *items, const struct lk_summary *summary)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    LK_EACH_ROW(catalog, processes, row) {
        const struct lk_job_summary *job = lk_summary_job(summary, row->job);
        if (job && !job->has_timers)
            add_item(items, job, row->rank, row->process,
                     (struct item){METADATA, .name = -1, .site = row - LK_CATALOG_ROWS(catalog, processes)});
    }
    LK_EACH_ROW(catalog, metadata, row) {
        const struct lk_job_summary *job = lk_summary_job(summary, row->job);
        const struct lk_processes_row *process = lk_catalog_process(catalog, row->job, row->process);
        if (job && process && row->key)
            add_item(items, job, process->rank, row->process,
                     (struct item){METADATA, .thread = row->thread < 0 ? 0 : row->thread,
                                   .name = row - LK_CATALOG_ROWS(catalog, metadata), .site = -1});
    }
}

static void advance(struct items *items)
{
    const struct item *next = lk_sorted_next(&items->reader);
    items->current = next ? *next : (struct item){.section = UINT64_MAX};
}

static void write_known(struct lk_json *json, const char *key, const char *value)
{
    if (value)
        lk_json_string(json, key, value);
}

static void write_process(struct lk_json *json, const struct lk_summary *summary, const struct lk_processes_row *row)
{
    const struct lk_job_summary *job = lk_summary_job(summary, row->job);
    write_known(json, "Command Line", row->command ?: job->row->command);
    write_known(json, "Executable", row->executable);
    write_known(json, "Hostname", row->host);
    if (job->period.start >= 0 && row->start >= 0 && row->start <= row->end && row->end < 1e11) {
        lk_json_id(json, "Starting Timestamp", (uint64_t)(job->period.start + llround(row->start * MICROSECONDS)));
        lk_json_id(json, "Ending Timestamp", (uint64_t)(job->period.start + llround(row->end * MICROSECONDS)));
    }
    if (row->pid >= 0)
        lk_json_id(json, "pid", (uint64_t)row->pid);
}

static void write_thread(struct lk_json *json, struct items *items, bool is_first_of_rank)
{
    const struct lk_catalog *catalog = &items->document->summary.log->catalog;
    const struct item first = items->current, *item = &items->current;
    char key[128], *end = key + sprintf(key, "Rank %" PRId64 ", ", number_of(first.rank));
    if (!is_first_of_rank)
        end += sprintf(end, "Process %" PRId64 ", ", number_of(first.process));
    sprintf(end, "Thread %" PRId64, number_of(first.thread));
    lk_json_object(json, key);
    for (; memcmp(item, &first, KEY_WORDS * sizeof(uint64_t)) == 0; advance(items)) {
        const struct lk_metadata_row *row =
            item->name == UINT64_MAX ? NULL : &LK_CATALOG_ROWS(catalog, metadata)[item->name];
        if (!row)
            write_process(json, &items->document->summary, &LK_CATALOG_ROWS(catalog, processes)[item->site]);
        else if (strcmp(row->key, "Metric Name") != 0)
            lk_json_string(json, row->key, row->value ?: "");
    }
    lk_json_end_object(json);
}

static void write_metadata(struct lk_json *json, struct items *items, uint64_t section)
{
    lk_json_object(json, "metadata");
    for (struct item first = items->current; items->current.section == section;) {
        first = items->current.rank == first.rank ? first : items->current;
        write_thread(json, items, items->current.process == first.process);
    }
    lk_json_end_object(json);
}

static void write_entry(struct lk_json *json, const struct lekha_log *log, const struct item *item, const char *name)
{
    static const char *const timer_keys[] = {"Calls", "Subroutines", "Exclusive Time", "Inclusive Time"};
    static const char *const counter_keys[] = {"Max Value", "Min Value", "Mean Value", "SumSqr Value"};
    bool is_timer = item->section % SECTIONS == TIMERS;
    const char *site = item->site ? lekha_name(log, item->site) : NULL;
    lk_json_object(json, NULL);
    lk_json_i64(json, "process index", number_of(item->rank));
    lk_json_i64(json, "thread index", number_of(item->thread));
    lk_json_string(json, is_timer ? "Function" : "Counter", name);
    write_known(json, "Call Site", site);
    if (!is_timer)
        lk_json_amount(json, "Num Events", item->numbers[0]);
    for (int i = 0; i < 4; i++) {
        if (is_timer)
            lk_json_amount(json, timer_keys[i], item->numbers[i]);
        else
            lk_json_real(json, counter_keys[i], item->numbers[1 + i]);
    }
    lk_json_end_object(json);
}

/* An empty `Counters` is left out. */
static void write_entries(struct lk_json *json, struct items *items, uint64_t section)
{
    bool is_open = section % SECTIONS == TIMERS;
    if (is_open)
        lk_json_array(json, "Timers");
    for (; items->current.section == section && json->text.status == LEKHA_OK; advance(items)) {
        const char *name = lekha_name(items->document->summary.log, items->current.name) ?: "";
        if (section % SECTIONS == COUNTERS && strcmp(name, "(null)") == 0)
            continue;
        if (!is_open)
            lk_json_array(json, "Counters");
        is_open = true;
        write_entry(json, items->document->summary.log, &items->current, name);
    }
    if (is_open)
        lk_json_end_array(json);
}

enum lekha_status lk_document_write_components(struct lk_document *document, struct lk_json *json)
{
    struct lk_summary *summary = &document->summary;
    struct lk_error *error = &summary->log->error;
    struct items items = {document, LK_RECORD_SORTER(struct item, KEY_WORDS, error), .reader.error = error};
    add_metadata(&items, summary);
    add_timers(&items, &summary->records);
    add_counters(&items, &summary->records);
    lk_sorted_include(&items.reader, &items.sorter, 0);
    advance(&items);
    for (size_t place = 0; summary->records.status == LEKHA_OK && place < summary->component_count; place++) {
        lk_json_object(json, document->listings[place].key);
        write_metadata(json, &items, SECTIONS * place + METADATA);
        write_entries(json, &items, SECTIONS * place + TIMERS);
        write_entries(json, &items, SECTIONS * place + COUNTERS);
        lk_json_end_object(json);
    }
    enum lekha_status status = lk_sorted_close(&items.reader);
    lk_sort_free(&items.sorter);
    return status ?: summary->records.status;
}

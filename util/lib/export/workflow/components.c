/* The member of each component: the metadata of its threads, its `Timers` and its `Counters`. */
#include "export/workflow/document.h"
#include "model/rows.h"
#include "query/sort.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#define MICROSECONDS 1e6

enum section { METADATA, TIMERS, COUNTERS, SECTIONS };

/* An entry of any section. The rows of all components pass through one sort, so that each table is read once. */
struct item {
    int64_t section;       /* SECTIONS for each place before the component's, plus its own. */
    int64_t rank, process; /* The rank counts on through the component's jobs. */
    int64_t thread;
    uint64_t name, site; /* In the metadata, the row of `metadata` or that of `processes`; the other is -1. */
    double numbers[5];
};

#define COLUMN(number, kind)                                                   \
    {                                                                          \
        .name = "", .id = number, .type = LEKHA_##kind, .unit = LK_UNIT_SIGNED \
    }
static const struct lk_column_schema item_columns[] = {
    COLUMN(1, I64), COLUMN(2, I64), COLUMN(3, I64), COLUMN(4, I64),  COLUMN(5, U64),  COLUMN(6, U64),
    COLUMN(7, F64), COLUMN(8, F64), COLUMN(9, F64), COLUMN(10, F64), COLUMN(11, F64),
};
static const struct lekha_table item_table = {
    .name = "items", .columns = item_columns, .column_count = LK_COUNT_OF(item_columns)};

struct collector {
    const struct lk_document *document;
    struct lk_sorter *sorter;
    struct lekha_batch items;
    const struct lk_job_summary *job; /* Of the last item. */
    bool failed;
};

static void flush_items(struct collector *collector)
{
    if (collector->items.rows)
        lk_sorter_add(collector->sorter, &collector->items);
    lk_batch_clear(&collector->items);
}

static void add_item(struct collector *collector, int64_t job_number, struct item item)
{
    if (!collector->job || collector->job->row->job != job_number)
        collector->job = lk_summary_job(&collector->document->summary, job_number);
    const struct lk_job_summary *job = collector->job;
    if (!job)
        return;
    item.section += SECTIONS * (int64_t)collector->document->places[job->component];
    item.rank += item.rank >= 0 && item.rank < INT32_MAX ? job->first_rank : 0;
    collector->failed |= !lk_batch_add_row(&collector->items, &item);
    if (collector->items.rows == 2048)
        flush_items(collector);
}

static double microseconds(double seconds)
{
    return seconds < 0 ? -1 : round(seconds * MICROSECONDS);
}

static bool from_timer(const void *fields, struct item *item)
{
    const struct lk_tau_timers_row *row = fields;
    *item = (struct item){TIMERS, .thread = row->thread, .name = row->id,
                          .numbers = {row->calls, row->subroutines, row->exclusive, row->inclusive}};
    return row->main_metric == 1;
}

static bool from_region(const void *fields, struct item *item)
{
    const struct lk_regions_row *row = fields;
    *item = (struct item){
        TIMERS, .thread = row->thread, .name = row->id,
        .numbers = {(double)row->calls, -1, microseconds(row->exclusive_time), microseconds(row->inclusive_time)}};
    return true;
}

static bool from_mpi_call(const void *fields, struct item *item)
{
    const struct lk_mpi_calls_row *row = fields;
    *item = (struct item){TIMERS, .name = row->function, .site = row->site,
                          .numbers = {(double)row->calls, 0, microseconds(row->time), microseconds(row->time)}};
    return true;
}

static bool from_event(const void *fields, struct item *item)
{
    const struct lk_tau_events_row *row = fields;
    *item = (struct item){COUNTERS, .thread = row->thread, .name = row->id,
                          .numbers = {row->samples, row->maximum, row->minimum, row->mean, row->sum_of_squares}};
    return true;
}

static bool from_counter(const void *fields, struct item *item)
{
    const struct lk_counters_row *row = fields;
    double samples = (double)row->samples;
    *item = (struct item){COUNTERS, .thread = row->thread, .name = row->id,
                          .numbers = {samples, row->maximum, row->minimum, row->sum / samples, row->sum_of_squares}};
    return row->samples > 0;
}

static enum lekha_status collect_table(struct collector *collector, const struct lekha_table *table,
                                       bool (*convert)(const void *fields, struct item *item))
{
    struct lk_rows rows = {.scan = lekha_scan_open(collector->document->summary.log, table)};
    struct item item;
    for (union lk_cell fields[table->column_count]; lk_rows_next(&rows, fields);) {
        if (!convert(fields, &item))
            continue;
        item.rank = fields[LK_COL_RANK].i;
        item.process = fields[LK_COL_PROCESS].i;
        add_item(collector, fields[LK_COL_JOB].i, item);
    }
    return lekha_scan_close(rows.scan);
}

/* A job of TAU's needs no entries from `processes`, since its metadata has the same facts. */
static void collect_metadata(struct collector *collector)
{
    const struct lk_summary *summary = &collector->document->summary;
    const struct lk_catalog *catalog = &summary->log->catalog;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, processes); i++) {
        const struct lk_processes_row *row = &LK_CATALOG_ROWS(catalog, processes)[i];
        const struct lk_job_summary *job = lk_summary_job(summary, row->job);
        if (job && !job->has_timers)
            add_item(collector, row->job, (struct item){METADATA, row->rank, row->process, .name = -1, .site = i});
    }
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, metadata); i++) {
        const struct lk_metadata_row *row = &LK_CATALOG_ROWS(catalog, metadata)[i];
        const struct lk_processes_row *process = lk_catalog_process(catalog, row->job, row->process);
        if (process && row->key)
            add_item(collector, row->job,
                     (struct item){METADATA, process->rank, row->process, row->thread < 0 ? 0 : row->thread, .name = i,
                                   .site = -1});
    }
}

static enum lekha_status collect(struct collector *collector)
{
    collect_metadata(collector);
    enum lekha_status status = collect_table(collector, LK_TABLE(tau_timers), from_timer)
        ?: collect_table(collector, LK_TABLE(regions), from_region)
        ?: collect_table(collector, LK_TABLE(mpi_calls), from_mpi_call)
        ?: collect_table(collector, LK_TABLE(tau_events), from_event)
        ?: collect_table(collector, LK_TABLE(counters), from_counter);
    flush_items(collector);
    lk_batch_free(&collector->items);
    return status ?: collector->failed ? lk_no_memory(&collector->document->summary.log->error) : LEKHA_OK;
}

/* The sorted items, one at a time. After the last, `item.section` is INT64_MAX. */
struct cursor {
    const struct lk_summary *summary;
    struct lk_sorter *sorter;
    const struct lekha_batch *batch;
    size_t row;
    struct item item;
};

static void advance(struct cursor *cursor)
{
    if (!cursor->batch || ++cursor->row == cursor->batch->rows) {
        cursor->batch = lk_sorter_next(cursor->sorter);
        cursor->row = 0;
    }
    if (cursor->batch)
        lk_batch_get_row(cursor->batch, cursor->row, &cursor->item);
    else
        cursor->item.section = INT64_MAX;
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

static void write_thread(struct lk_json *json, struct cursor *cursor, bool is_first_of_rank)
{
    const struct lk_catalog *catalog = &cursor->summary->log->catalog;
    const struct item first = cursor->item, *item = &cursor->item;
    char key[128], *end = key + sprintf(key, "Rank %" PRId64 ", ", first.rank);
    if (!is_first_of_rank)
        end += sprintf(end, "Process %" PRId64 ", ", first.process);
    sprintf(end, "Thread %" PRId64, first.thread);
    lk_json_object(json, key);
    for (; item->section == first.section && item->rank == first.rank && item->process == first.process &&
           item->thread == first.thread;
         advance(cursor)) {
        const struct lk_metadata_row *row =
            item->name == UINT64_MAX ? NULL : &LK_CATALOG_ROWS(catalog, metadata)[item->name];
        if (!row)
            write_process(json, cursor->summary, &LK_CATALOG_ROWS(catalog, processes)[item->site]);
        else if (strcmp(row->key, "Metric Name") != 0)
            lk_json_string(json, row->key, row->value ?: "");
    }
    lk_json_end_object(json);
}

static void write_metadata(struct lk_json *json, struct cursor *cursor, int64_t section)
{
    lk_json_object(json, "metadata");
    for (struct item first = cursor->item; cursor->item.section == section;) {
        first = cursor->item.rank == first.rank ? first : cursor->item;
        write_thread(json, cursor, cursor->item.process == first.process);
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
    lk_json_i64(json, "process index", item->rank);
    lk_json_i64(json, "thread index", item->thread);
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
static void write_entries(struct lk_json *json, struct cursor *cursor, int64_t section)
{
    bool is_open = section % SECTIONS == TIMERS;
    if (is_open)
        lk_json_array(json, "Timers");
    for (; cursor->item.section == section && json->text.status == LEKHA_OK; advance(cursor)) {
        const char *name = lekha_name(cursor->summary->log, cursor->item.name) ?: "";
        if (section % SECTIONS == COUNTERS && strcmp(name, "(null)") == 0)
            continue;
        if (!is_open)
            lk_json_array(json, "Counters");
        is_open = true;
        write_entry(json, cursor->summary->log, &cursor->item, name);
    }
    if (is_open)
        lk_json_end_array(json);
}

enum lekha_status lk_document_write_components(const struct lk_document *document, struct lk_json *json)
{
    const struct lk_sort sort = {
        .table = &item_table, .keys = {{0, false}, {1, false}, {2, false}, {3, false}}, .key_count = 4};
    struct lk_sorter *sorter = lk_sorter_open(&sort, &document->summary.log->error);
    enum lekha_status status =
        collect(&(struct collector){.document = document, .sorter = sorter, .items.table = &item_table});
    struct cursor cursor = {.summary = &document->summary, .sorter = sorter};
    advance(&cursor);
    for (size_t place = 0; status == LEKHA_OK && place < document->summary.component_count; place++) {
        int64_t first = SECTIONS * (int64_t)place;
        lk_json_object(json, document->listings[place].key);
        write_metadata(json, &cursor, first + METADATA);
        write_entries(json, &cursor, first + TIMERS);
        write_entries(json, &cursor, first + COUNTERS);
        lk_json_end_object(json);
    }
    return lk_sorter_close(sorter) ?: status;
}

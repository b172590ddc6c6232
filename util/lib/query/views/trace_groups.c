#include "query/views/trace_groups.h"

#include "base/order.h"
#include "base/sort.h"
#include "model/roles.h"
#include "model/rows.h"
#include "query/catalog.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

/* From its top bits, a key has the layer, the rank unless the stored order is kept, the group's number and the kind. */
enum { KIND_BITS = 2, RANK_SHIFT = KIND_BITS + 32, LAYER_SHIFT = 62, MAX_RANK = (1 << (LAYER_SHIFT - RANK_SHIFT)) - 1 };

/* The events of many files alternate, so all sorted runs overlap. Long runs keep them few. */
enum { RUN_EVENTS = 65536, EVENTS_IN_MEMORY = 4 * RUN_EVENTS };

/* The columns of struct lk_trace_span. */
enum { SPAN_COLUMNS = 6 };
static const int span_columns[SPAN_COLUMNS] = {LK_COL(trace, operation), LK_COL_THREAD,        LK_COL_START, LK_COL_END,
                                               LK_COL(trace, offset),    LK_COL(trace, length)};

struct event {
    uint64_t key, end_key;
    union lk_cell cells[SPAN_COLUMNS];
};

struct group_entry {
    struct lk_trace_group group;
    uint64_t key, last_thread;
    bool had_events; /* Its row of `dxt_records` counts events, so it is shown only if some are left. */
};

struct lk_trace_groups {
    struct lekha_log *log;
    enum lekha_status status;
    bool with_others, keeps_stored_order;

    struct lk_map entries;
    struct lk_index threads;
    struct lk_arena hosts;
    bool is_counting, is_sorting, is_in_order;
    uint64_t last_key;
    double last_end;

    /* Events are delivered from the scan if they are in order, and else from the sorter through `sorted`. */
    struct lekha_scan *scan;
    struct lk_buffer keep;
    struct lk_record_sorter sorter;
    struct lk_sorted_reader reader;
    union lk_cell sorted[SPAN_COLUMNS][LK_BLOCK_RECORDS];

    const union lk_cell *columns[SPAN_COLUMNS];
    size_t rows, row, next_entry;
    int64_t events_left;
};

static void keep_failure(struct lk_trace_groups *groups, enum lekha_status status)
{
    groups->status = groups->status ?: status;
}

static bool check(struct lk_trace_groups *groups, bool has_memory)
{
    if (!has_memory)
        keep_failure(groups, lk_no_memory(&groups->log->error));
    return has_memory;
}

static void fail_as_changed(struct lk_trace_groups *groups)
{
    if (groups->status == LEKHA_OK)
        groups->status = lk_fail(&groups->log->error, LEKHA_IO_ERROR, "changed while it was read");
}

static struct group_entry *find_entry(struct lk_trace_groups *groups, struct lk_trace_group group, int64_t process)
{
    uint64_t hash =
        lk_key_pair(lk_key_pair(lk_key_pair((uint64_t)group.job, (uint64_t)group.rank), group.id), group.layer);
    struct group_entry *entry = LK_MAP_FIND(groups->entries, struct group_entry, hash);
    if (!entry && !groups->is_counting)
        fail_as_changed(groups);
    if (entry || !groups->is_counting)
        return entry;
    const struct lk_processes_row *owner = lk_catalog_process(&groups->log->catalog, group.job, process);
    uint64_t rank = groups->keeps_stored_order ? 0 : (uint64_t)MIN(MAX(group.rank, 0), MAX_RANK);
    struct group_entry fresh = {group, .key = (uint64_t)lk_dxt_layers[group.layer].place << LAYER_SHIFT |
                                              rank << RANK_SHIFT | groups->entries.keys.count << KIND_BITS};
    fresh.group.host = group.host ?: owner ? owner->host : NULL;
    entry = lk_map_entry(&groups->entries, hash, &fresh, sizeof fresh);
    check(groups, entry);
    return entry;
}

/* Adds a group for each row of `dxt_records`. Returns whether those rows are distinct and in order. */
static bool add_stored_headers(struct lk_trace_groups *groups)
{
    uint64_t least_key = 0;
    bool are_in_order = true;
    struct lk_rows rows = {.scan = lekha_scan_open(groups->log, LK_TABLE(dxt_records))};
    for (struct lk_dxt_records_row row; groups->status == LEKHA_OK && lk_rows_next(&rows, &row);) {
        if ((uint64_t)row.layer >= LK_DXT_LAYER_COUNT)
            continue;
        struct lk_trace_group group = {row.job, row.rank, row.id, row.layer, .shared_record = row.shared_record};
        group.host = row.hostname ? lk_arena_text(&groups->hosts, row.hostname, strlen(row.hostname)) : NULL;
        struct group_entry *entry = find_entry(groups, group, row.process);
        if (!check(groups, entry && (group.host || !row.hostname)))
            break;
        entry->had_events |= row.write_count > 0 || row.read_count > 0;
        entry->group.writes = row.write_count;
        entry->group.reads = row.read_count;
        are_in_order &= entry->key >= least_key;
        least_key = entry->key + 1;
    }
    keep_failure(groups, lekha_scan_close(rows.scan));
    return are_in_order;
}

/* True of a Darshan log as it is read, but not of a view or a copy, from which events may have been dropped. */
static bool has_exact_headers(const struct lekha_log *log)
{
    return log->reader->claims && strcmp(log->storage.format, "darshan") == 0;
}

static bool drop_unwanted(struct lk_trace_groups *groups, struct lekha_batch *batch)
{
    const union lk_cell *layers = LK_CELLS(batch, trace, layer), *operations = LK_CELLS(batch, trace, operation);
    uint64_t last_operation = groups->with_others ? UINT64_MAX : LEKHA_WRITE;
    uint64_t top_layer = 0, top_operation = 0;
    for (size_t row = 0; row < batch->rows; row++) {
        top_layer = MAX(top_layer, layers[row].u);
        top_operation = MAX(top_operation, operations[row].u);
    }
    if (top_layer < LK_DXT_LAYER_COUNT && top_operation <= last_operation)
        return true;
    bool *keep = lk_buffer_room(&groups->keep, batch->rows);
    if (!keep)
        return false;
    for (size_t row = 0; row < batch->rows; row++)
        keep[row] = layers[row].u < LK_DXT_LAYER_COUNT && operations[row].u <= last_operation;
    if (lk_interface_of_trace_layer((int64_t)top_layer) < 0)
        lk_log_remark(
            groups->log,
            "trace events of a layer that is newer than this release of lekha are skipped; upgrade lekha to read them");
    lk_batch_keep(batch, keep);
    return true;
}

static void start_scan(struct lk_trace_groups *groups)
{
    keep_failure(groups, groups->scan ? lekha_scan_close(groups->scan) : LEKHA_OK);
    groups->scan = lekha_scan_open(groups->log, LK_TABLE(trace));
    for (int c = 0; check(groups, groups->scan) && c <= LK_COL(trace, length); c++)
        lk_scan_choose(groups->scan, c);
}

/* The scan's next wanted events; NULL at the end or on failure. */
static const struct lekha_batch *next_batch(struct lk_trace_groups *groups)
{
    while (groups->status == LEKHA_OK && lekha_scan_next(groups->scan))
        if (check(groups, drop_unwanted(groups, &groups->scan->batch)) && groups->scan->batch.rows)
            return &groups->scan->batch;
    groups->status = groups->status ?: groups->scan->status;
    return NULL;
}

/* The end of the rows from `first` that agree with it in all that decides their group, kind and thread. */
static size_t end_of_run(const struct lekha_batch *batch, size_t first)
{
    const union lk_cell *jobs = LK_CELLS(batch, trace, job), *ranks = LK_CELLS(batch, trace, rank),
                        *ids = LK_CELLS(batch, trace, id), *layers = LK_CELLS(batch, trace, layer),
                        *operations = LK_CELLS(batch, trace, operation), *threads = LK_CELLS(batch, trace, thread);
    size_t end = first + 1;
    while (end < batch->rows && !((jobs[end].u ^ jobs[first].u) | (ranks[end].u ^ ranks[first].u) |
                                  (ids[end].u ^ ids[first].u) | (layers[end].u ^ layers[first].u) |
                                  (operations[end].u ^ operations[first].u) | (threads[end].u ^ threads[first].u)))
        end++;
    return end;
}

/* `key` includes the kind. */
static void count_run(struct lk_trace_groups *groups, struct group_entry *entry, uint64_t key, uint64_t thread,
                      const union lk_cell *ends, size_t count)
{
    int64_t *counts[] = {&entry->group.writes, &entry->group.reads, &entry->group.others};
    *counts[key - entry->key] += (int64_t)count;
    if (!entry->group.threads || entry->last_thread != thread) {
        size_t known = groups->threads.count;
        check(groups, lk_index_add(&groups->threads, lk_key_pair(entry->key, thread)) >= 0);
        entry->group.threads += groups->threads.count > known;
        entry->last_thread = thread;
    }
    double last = key == groups->last_key ? groups->last_end : -INFINITY;
    groups->is_in_order &= key >= groups->last_key;
    for (size_t i = 0; groups->is_in_order && !groups->keeps_stored_order && i < count; last = ends[i++].f)
        groups->is_in_order = ends[i].f >= last;
    groups->last_key = key;
    groups->last_end = last;
}

static void add_batch(struct lk_trace_groups *groups, const struct lekha_batch *batch)
{
    for (size_t row = 0, end; row < batch->rows; row = end) {
        end = end_of_run(batch, row);
        struct lk_trace_group wanted = {.job = LK_CELLS(batch, trace, job)[row].i,
                                        .rank = LK_CELLS(batch, trace, rank)[row].i,
                                        .id = LK_CELLS(batch, trace, id)[row].u,
                                        .layer = LK_CELLS(batch, trace, layer)[row].i};
        struct group_entry *entry = find_entry(groups, wanted, LK_CELLS(batch, trace, process)[row].i);
        if (!entry)
            return;
        int64_t operation = LK_CELLS(batch, trace, operation)[row].i;
        uint64_t key = entry->key | (operation == LEKHA_WRITE ? 0 : operation == LEKHA_READ ? 1 : 2);
        const union lk_cell *ends = LK_CELLS(batch, trace, end);
        if (groups->is_counting)
            count_run(groups, entry, key, LK_CELLS(batch, trace, thread)[row].u, ends + row, end - row);
        for (; groups->is_sorting && row < end; row++) {
            struct event *event = lk_sort_append(&groups->sorter, 0);
            event->key = key;
            event->end_key = groups->keeps_stored_order ? 0 : lk_real_key(ends[row].f);
            for (int c = 0; c < SPAN_COLUMNS; c++)
                event->cells[c] = batch->columns[span_columns[c]].cells[row];
        }
    }
}

/* While counting, sorting is given up if the events are still in order when they would need a scratch file. */
static void read_trace(struct lk_trace_groups *groups, bool sorts)
{
    groups->is_sorting = sorts;
    groups->sorter = LK_RECORD_SORTER(struct event, 2, &groups->log->error);
    groups->sorter.run_records = RUN_EVENTS;
    start_scan(groups);
    size_t total = 0;
    for (const struct lekha_batch *batch; (batch = next_batch(groups));) {
        bool needs_scratch = (total += batch->rows) > EVENTS_IN_MEMORY;
        groups->sorter.max_packed = needs_scratch ? 0 : SIZE_MAX;
        if (needs_scratch && groups->is_sorting && groups->is_in_order) {
            lk_sort_free(&groups->sorter);
            groups->sorter = (struct lk_record_sorter){0};
            groups->is_sorting = false;
        }
        add_batch(groups, batch);
        keep_failure(groups, groups->sorter.status);
    }
}

static int by_key(const void *left, const void *right)
{
    return LK_COMPARE(((const struct group_entry *)left)->key, ((const struct group_entry *)right)->key);
}

struct lk_trace_groups *lk_trace_groups_open(struct lekha_log *log, unsigned flags)
{
    struct lk_trace_groups *groups = malloc(sizeof *groups);
    if (!groups) {
        lk_no_memory(&log->error);
        return NULL;
    }
    *groups = (struct lk_trace_groups){.log = log,
                                       .with_others = flags & LK_GROUP_OTHERS,
                                       .keeps_stored_order = LK_CATALOG_COUNT(&log->catalog, jobs),
                                       .is_counting = true,
                                       .is_in_order = true,
                                       .last_end = -INFINITY,
                                       .reader.error = &log->error};
    LK_EACH_ROW(&log->catalog, jobs, job)
        groups->keeps_stored_order &= lk_job_is_from(job, "darshan");
    if (!add_stored_headers(groups) || !has_exact_headers(log) || flags & LK_GROUP_THREADS) {
        LK_EACH(struct group_entry, entry, groups->entries.items)
            entry->group.writes = entry->group.reads = 0;
        read_trace(groups, !groups->keeps_stored_order);
    }
    groups->is_counting = false;
    if (!groups->is_sorting && !groups->is_in_order)
        read_trace(groups, true);
    if (groups->is_sorting)
        lk_sorted_include(&groups->reader, &groups->sorter, 0);
    else
        start_scan(groups);
    keep_failure(groups, groups->reader.status);
    LK_SORT(groups->entries.items, struct group_entry, by_key);
    return groups;
}

const struct lk_trace_group *lk_trace_groups_next(struct lk_trace_groups *groups)
{
    struct lk_trace_span skipped;
    while (lk_trace_groups_take(groups, &skipped))
        continue;
    while (groups && groups->status == LEKHA_OK && groups->next_entry < groups->entries.keys.count) {
        const struct group_entry *entry = &LK_MAP_ITEMS(groups->entries, struct group_entry)[groups->next_entry++];
        groups->events_left = entry->group.writes + entry->group.reads + entry->group.others;
        if (groups->events_left || !entry->had_events)
            return &entry->group;
    }
    return NULL;
}

/* Points `columns` at the next events, and returns how many those are. */
static size_t refill(struct lk_trace_groups *groups)
{
    const struct lekha_batch *batch = groups->is_sorting ? NULL : next_batch(groups);
    size_t rows = batch ? batch->rows : 0;
    for (const struct event *event;
         groups->is_sorting && rows < LK_BLOCK_RECORDS && (event = lk_sorted_next(&groups->reader)); rows++)
        for (int c = 0; c < SPAN_COLUMNS; c++)
            groups->sorted[c][rows] = event->cells[c];
    for (int c = 0; c < SPAN_COLUMNS; c++)
        groups->columns[c] = batch ? batch->columns[span_columns[c]].cells : groups->sorted[c];
    keep_failure(groups, groups->reader.status);
    return rows;
}

bool lk_trace_groups_take(struct lk_trace_groups *groups, struct lk_trace_span *span)
{
    if (!groups || groups->status != LEKHA_OK || !groups->events_left)
        return false;
    if (groups->row == groups->rows) {
        groups->row = 0;
        if (!(groups->rows = refill(groups))) {
            fail_as_changed(groups);
            return false;
        }
    }
    const union lk_cell *const *columns = groups->columns;
    size_t row = groups->row, count = MIN(groups->rows - row, (size_t)groups->events_left);
    *span = (struct lk_trace_span){
        count,           columns[0] + row, columns[1] + row, columns[2] + row, columns[3] + row, columns[4] + row,
        columns[5] + row};
    groups->row += count;
    groups->events_left -= (int64_t)count;
    return true;
}

enum lekha_status lk_trace_groups_close(struct lk_trace_groups *groups)
{
    if (!groups)
        return LEKHA_NO_MEMORY;
    enum lekha_status status = groups->status;
    lekha_scan_close(groups->scan);
    lk_sorted_close(&groups->reader);
    lk_sort_free(&groups->sorter);
    lk_map_free(&groups->entries);
    lk_index_free(&groups->threads);
    lk_buffer_free(&groups->keep);
    lk_arena_free(&groups->hosts);
    free(groups);
    return status;
}

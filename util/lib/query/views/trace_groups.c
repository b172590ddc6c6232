#include "query/views/trace_groups.h"

#include "base/order.h"
#include "model/roles.h"
#include "query/catalog/modules.h"
#include "query/sort.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The columns that are sorted: a key, which stands for the event's group and kind, and those that vary in a group. */
enum { SORT_KEY, OPERATION, THREAD, START, END, OFFSET, LENGTH, EVENT_COLUMNS };

/* From its top bits, a key has the layer, the rank unless the stored order is kept, the group's number and the kind. */
enum { KIND_BITS = 2, RANK_SHIFT = KIND_BITS + 32, LAYER_SHIFT = 62, MAX_RANK = (1 << (LAYER_SHIFT - RANK_SHIFT)) - 1 };

static const struct lk_column_schema event_columns[EVENT_COLUMNS] = {
    {.id = 1, .type = LEKHA_U64}, {.id = 2, .type = LEKHA_I64}, {.id = 3, .type = LEKHA_I64},
    {.id = 4, .type = LEKHA_F64}, {.id = 5, .type = LEKHA_F64}, {.id = 6, .type = LEKHA_I64},
    {.id = 7, .type = LEKHA_I64},
};
static const struct lekha_table event_table = {.columns = event_columns, .column_count = EVENT_COLUMNS};

struct entry {
    struct lk_trace_group group;
    uint64_t sort_key, last_thread;
    bool had_events; /* Its row of `dxt_records` counts events, so it is shown only if some are left. */
};

struct lk_trace_groups {
    struct lekha_log *log;
    enum lekha_status status;
    bool with_others, keeps_stored_order;

    struct lk_map entries;
    struct lk_index threads;
    struct lk_buffer sequence; /* Pointers to the entries, in the order of delivery. */
    struct lk_arena hosts;
    bool is_counting, is_in_order, is_streaming;
    uint64_t last_key;
    double last_end;

    struct lekha_scan *scan;
    struct lk_sorter *sorter;
    struct lekha_batch sort_keys, keyed; /* `keyed` borrows its columns from `sort_keys` and from the scan. */
    struct lk_column borrowed[EVENT_COLUMNS];
    struct lk_buffer keep;

    const struct lekha_batch *events;
    size_t row, groups_taken;
    int64_t events_left;
};

static struct entry *find_entry(struct lk_trace_groups *groups, struct lk_trace_group group, int64_t process)
{
    uint64_t key =
        lk_key_pair(lk_key_pair(lk_key_pair((uint64_t)group.job, (uint64_t)group.rank), group.id), group.layer);
    struct entry *known = LK_MAP_FIND(groups->entries, struct entry, key);
    if (known)
        return known;
    const struct lk_processes_row *owner = lk_catalog_process(&groups->log->catalog, group.job, process);
    uint64_t rank = groups->keeps_stored_order ? 0 : (uint64_t)MIN(MAX(group.rank, 0), MAX_RANK);
    struct entry entry = {.group = group,
                          .sort_key = (uint64_t)lk_layers[group.layer].place << LAYER_SHIFT | rank << RANK_SHIFT |
                                      groups->entries.keys.count << KIND_BITS};
    entry.group.host = group.host ?: owner ? owner->host : NULL;
    struct entry *added = groups->is_counting ? lk_map_entry(&groups->entries, key, &entry, sizeof entry) : NULL;
    if (!added)
        groups->status = groups->is_counting
                             ? lk_no_memory(&groups->log->error)
                             : lk_fail(&groups->log->error, LEKHA_IO_ERROR, "changed while it was read");
    return added;
}

static void keep_failure(struct lk_trace_groups *groups, enum lekha_status status)
{
    if (groups->status == LEKHA_OK)
        groups->status = status;
}

/* Adds a group for each row of `dxt_records`. Returns whether those rows are distinct and in order. */
static bool add_stored_headers(struct lk_trace_groups *groups)
{
    uint64_t least_key = 0;
    bool are_in_order = true;
    struct lekha_scan *scan = lekha_scan_open(groups->log, LK_TABLE(dxt_records));
    for (const struct lekha_batch *batch; groups->status == LEKHA_OK && (batch = lekha_scan_next(scan));) {
        for (size_t i = 0; groups->status == LEKHA_OK && i < batch->rows; i++) {
            struct lk_dxt_records_row header;
            lk_batch_get_row(batch, i, &header);
            if ((uint64_t)header.layer >= LK_LAYER_COUNT)
                continue;
            struct lk_trace_group group = {.job = header.job,
                                           .rank = header.rank,
                                           .id = header.id,
                                           .layer = header.layer,
                                           .shared_record = header.shared_record};
            if (header.hostname &&
                !(group.host = lk_arena_text(&groups->hosts, header.hostname, strlen(header.hostname))))
                groups->status = lk_no_memory(&groups->log->error);
            struct entry *entry = find_entry(groups, group, header.process);
            if (!entry)
                break;
            entry->had_events |= header.write_count > 0 || header.read_count > 0;
            entry->group.writes = header.write_count;
            entry->group.reads = header.read_count;
            are_in_order &= entry->sort_key >= least_key;
            least_key = entry->sort_key + 1;
        }
    }
    keep_failure(groups, lekha_scan_close(scan));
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
    if (top_layer < LK_LAYER_COUNT && top_operation <= last_operation)
        return true;
    bool *keep = lk_buffer_room(&groups->keep, batch->rows);
    if (!keep)
        return false;
    for (size_t row = 0; row < batch->rows; row++)
        keep[row] = layers[row].u < LK_LAYER_COUNT && operations[row].u <= last_operation;
    if (lk_interface_of_trace_layer((int64_t)top_layer) < 0)
        lk_log_remark(groups->log, "trace events of a layer that is newer than this release are passed over");
    lk_batch_keep(batch, keep);
    return true;
}

static bool count_thread(struct lk_trace_groups *groups, struct entry *entry, uint64_t thread)
{
    if (entry->group.threads && entry->last_thread == thread)
        return true;
    size_t known = groups->threads.count;
    if (lk_index_add(&groups->threads, lk_key_pair(entry->sort_key, thread)) < 0) {
        groups->status = lk_no_memory(&groups->log->error);
        return false;
    }
    entry->group.threads += groups->threads.count > known;
    entry->last_thread = thread;
    return true;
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

static void check_order(struct lk_trace_groups *groups, uint64_t sort_key, const union lk_cell *ends, size_t count)
{
    double last = sort_key == groups->last_key ? groups->last_end : -INFINITY;
    groups->is_in_order &= sort_key >= groups->last_key;
    for (size_t i = 0; groups->is_in_order && !groups->keeps_stored_order && i < count; last = ends[i++].f)
        groups->is_in_order = ends[i].f >= last;
    groups->last_key = sort_key;
    groups->last_end = last;
}

static bool key_events(struct lk_trace_groups *groups, const struct lekha_batch *batch)
{
    for (size_t row = 0, count; row < batch->rows; row += count) {
        count = end_of_run(batch, row) - row;
        struct lk_trace_group wanted = {.job = LK_CELLS(batch, trace, job)[row].i,
                                        .rank = LK_CELLS(batch, trace, rank)[row].i,
                                        .id = LK_CELLS(batch, trace, id)[row].u,
                                        .layer = LK_CELLS(batch, trace, layer)[row].i};
        struct entry *entry = find_entry(groups, wanted, LK_CELLS(batch, trace, process)[row].i);
        if (!entry || !count_thread(groups, entry, LK_CELLS(batch, trace, thread)[row].u))
            return false;
        int64_t operation = LK_CELLS(batch, trace, operation)[row].i;
        unsigned kind = operation == LEKHA_WRITE ? 0 : operation == LEKHA_READ ? 1 : 2;
        if (groups->is_counting)
            *(kind == 0   ? &entry->group.writes
              : kind == 1 ? &entry->group.reads
                          : &entry->group.others) += (int64_t)count;
        check_order(groups, entry->sort_key | kind, LK_CELLS(batch, trace, end) + row, count);
        lk_batch_fill(&groups->sort_keys, SORT_KEY, row, count, (union lk_cell){.u = entry->sort_key | kind});
    }
    return true;
}

/* The scan's next wanted events, as rows of `event_table`; NULL at the end or on failure. */
static const struct lekha_batch *read_events(struct lk_trace_groups *groups)
{
    static const int origins[EVENT_COLUMNS] = {
        [OPERATION] = LK_COL(trace, operation),
        [THREAD] = LK_COL_THREAD,
        [START] = LK_COL_START,
        [END] = LK_COL_END,
        [OFFSET] = LK_COL(trace, offset),
        [LENGTH] = LK_COL(trace, length),
    };
    while (groups->status == LEKHA_OK && lekha_scan_next(groups->scan)) {
        struct lekha_batch *batch = &groups->scan->batch;
        if (!drop_unwanted(groups, batch) || !lk_batch_reserve(&groups->sort_keys, batch->rows))
            groups->status = lk_no_memory(&groups->log->error);
        else if (batch->rows && (groups->is_streaming || key_events(groups, batch))) {
            for (int c = 0; c < EVENT_COLUMNS; c++)
                groups->borrowed[c] = c == SORT_KEY ? groups->sort_keys.columns[0] : batch->columns[origins[c]];
            groups->keyed =
                (struct lekha_batch){.table = &event_table, .rows = batch->rows, .columns = groups->borrowed};
            return &groups->keyed;
        }
    }
    return NULL;
}

static void open_sorter(struct lk_trace_groups *groups)
{
    struct lk_sort sort = {
        .table = &event_table,
        .keys = {{.column = SORT_KEY}, {.column = END}},
        .key_count = groups->keeps_stored_order ? 1 : 2,
    };
    groups->sorter = lk_sorter_open(&sort, &groups->log->error);
    keep_failure(groups, lk_sorter_status(groups->sorter));
}

static struct lekha_scan *open_trace(struct lekha_log *log)
{
    struct lekha_scan *scan = lekha_scan_open(log, LK_TABLE(trace));
    for (int c = 0; c <= LK_COL(trace, length); c++)
        lk_scan_choose(scan, c);
    return scan;
}

/*
 * One pass over the trace, which fills the sorter. While counting, the sorter is left out if the rows are Darshan's,
 * and is given up if they outgrow its memory while they are still in order; such rows are read again as they come.
 */
static void read_through(struct lk_trace_groups *groups)
{
    if (!groups->is_counting || !groups->keeps_stored_order)
        open_sorter(groups);
    groups->scan = open_trace(groups->log);
    size_t total = 0;
    for (const struct lekha_batch *events; (events = read_events(groups));) {
        total += events->rows;
        if (groups->is_counting && groups->is_in_order && total > lk_sorter_capacity(groups->sorter)) {
            lk_sorter_close(groups->sorter);
            groups->sorter = NULL;
        }
        if (groups->sorter)
            keep_failure(groups, lk_sorter_add(groups->sorter, events));
    }
    keep_failure(groups, lekha_scan_close(groups->scan));
    groups->scan = NULL;
}

static void count_events(struct lk_trace_groups *groups)
{
    LK_EACH(struct entry, entry, groups->entries.items)
        entry->group.writes = entry->group.reads = 0;
    read_through(groups);
}

static int compare_keys(const void *left, const void *right)
{
    const struct entry *const *a = left, *const *b = right;
    return LK_COMPARE((*a)->sort_key, (*b)->sort_key);
}

static void put_groups_in_order(struct lk_trace_groups *groups)
{
    LK_EACH(const struct entry, entry, groups->entries.items)
        if (entry->group.writes || entry->group.reads || entry->group.others || !entry->had_events)
            lk_buffer_add(&groups->sequence, &entry, sizeof(void *));
    if (groups->sequence.failed)
        keep_failure(groups, lk_no_memory(&groups->log->error));
    else
        LK_SORT(groups->sequence, void *, compare_keys);
}

struct lk_trace_groups *lk_trace_groups_open(struct lekha_log *log, unsigned flags)
{
    static const struct lekha_table key_table = {.columns = event_columns, .column_count = 1};
    struct lk_trace_groups *groups = malloc(sizeof *groups);
    if (!groups) {
        lk_no_memory(&log->error);
        return NULL;
    }
    *groups = (struct lk_trace_groups){.log = log,
                                       .with_others = flags & LK_GROUP_OTHERS,
                                       .is_counting = true,
                                       .is_in_order = true,
                                       .last_end = -INFINITY,
                                       .sort_keys.table = &key_table};
    groups->keeps_stored_order = LK_CATALOG_COUNT(&log->catalog, jobs);
    for (size_t i = 0; i < LK_CATALOG_COUNT(&log->catalog, jobs); i++)
        groups->keeps_stored_order &= lk_job_is_from(&LK_CATALOG_ROWS(&log->catalog, jobs)[i], "darshan");
    if (!add_stored_headers(groups) || !has_exact_headers(log) || flags & LK_GROUP_THREADS)
        count_events(groups);
    groups->is_counting = false;
    if (!groups->sorter && !groups->is_in_order)
        read_through(groups);
    else if (!groups->sorter && !(groups->scan = open_trace(log)))
        groups->status = LEKHA_NO_MEMORY;
    groups->is_streaming = !groups->sorter;
    put_groups_in_order(groups);
    return groups;
}

const struct lk_trace_group *lk_trace_groups_next(struct lk_trace_groups *groups)
{
    struct lk_trace_span skipped;
    while (lk_trace_groups_take(groups, &skipped))
        continue;
    if (!groups || groups->status != LEKHA_OK || groups->groups_taken == LK_ITEM_COUNT(groups->sequence, void *))
        return NULL;
    const struct lk_trace_group *group =
        &LK_ITEMS(groups->sequence, const struct entry *)[groups->groups_taken++]->group;
    groups->events_left = group->writes + group->reads + group->others;
    return group;
}

bool lk_trace_groups_take(struct lk_trace_groups *groups, struct lk_trace_span *span)
{
    if (!groups || groups->status != LEKHA_OK || !groups->events_left)
        return false;
    if (!groups->events || groups->row == groups->events->rows) {
        groups->row = 0;
        groups->events = groups->sorter ? lk_sorter_next(groups->sorter) : read_events(groups);
        keep_failure(groups, groups->sorter ? lk_sorter_status(groups->sorter) : groups->scan->status);
    }
    if (!groups->events) {
        if (groups->status == LEKHA_OK)
            groups->status = lk_fail(&groups->log->error, LEKHA_IO_ERROR, "changed while it was read");
        return false;
    }
    const struct lk_column *columns = groups->events->columns;
    size_t row = groups->row, count = MIN(groups->events->rows - row, (size_t)groups->events_left);
    *span = (struct lk_trace_span){count,
                                   columns[OPERATION].cells + row,
                                   columns[THREAD].cells + row,
                                   columns[START].cells + row,
                                   columns[END].cells + row,
                                   columns[OFFSET].cells + row,
                                   columns[LENGTH].cells + row};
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
    lk_sorter_close(groups->sorter);
    lk_index_free(&groups->threads);
    lk_map_free(&groups->entries);
    lk_buffer_free(&groups->sequence);
    lk_buffer_free(&groups->keep);
    lk_arena_free(&groups->hosts);
    lk_batch_free(&groups->sort_keys);
    free(groups);
    return status;
}

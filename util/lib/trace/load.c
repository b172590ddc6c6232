/* One pass over each table of events, which turns each row into a record of its thread. */

#include "trace/store.h"

#include <math.h>
#include <sys/param.h>

enum { CACHE_SIZE = 256 };

/* Remembers the index of a definition, to save a look-up. It is valid while `generation` is that of the row. */
struct cached {
    uint64_t key;
    uint32_t index, generation;
};

/* The row that is being loaded. `generation` rises when the process changes. */
struct event_row {
    struct lk_timeline *timeline;
    struct lk_timeline_store *store;
    const struct lk_column *columns;
    size_t at;
    int64_t job, rank;
    uint32_t process, thread, partition, generation;
    uint64_t zero, start, duration;
    bool is_in_window;
    /* The first is for functions or counters; the others for sites, communicators, or the files of each layer. */
    struct cached caches[1 + LK_INTERFACE_COUNT][CACHE_SIZE];
};

#define FIELD(row, table, column) ((row)->columns[LK_COL(table, column)].cells[(row)->at])
#define AMOUNT(row, table, column) ((uint64_t)MAX(FIELD(row, table, column).i, 0))
#define INLINE static inline __attribute__((always_inline))

/* Returns true if the entry must be filled. */
INLINE bool misses(struct event_row *row, int cache, uint64_t key, struct cached **entry)
{
    *entry = &row->caches[cache][key * 0x9e3779b97f4a7c15 >> 56];
    if ((*entry)->key == key && (*entry)->generation == row->generation)
        return false;
    **entry = (struct cached){key, LK_NO_INDEX, row->generation};
    return true;
}

INLINE uint32_t function_of(struct event_row *row, enum lk_function_kind kind, uint64_t id)
{
    struct cached *entry;
    if (misses(row, 0, id, &entry))
        entry->index = lk_define_function(row->timeline, kind, id);
    return entry->index;
}

INLINE uint32_t communicator_of(struct event_row *row, int64_t number)
{
    struct cached *entry;
    if (misses(row, 1, (uint64_t)number, &entry))
        entry->index = lk_define_communicator(row->timeline, number, row->process);
    return entry->index;
}

INLINE struct lk_trace_record *add(struct event_row *row, enum lk_level level, enum lk_trace_event_kind kind)
{
    struct lk_trace_record *record = lk_sort_append(&row->store->records, row->partition);
    *record = (struct lk_trace_record){.start = row->start,
                                       .order = lk_order_of(level, level == LK_LEVEL_REGION ? 0 : row->duration, kind),
                                       .serial = ++row->store->serial,
                                       .duration = row->duration};
    return record;
}

/* Each of these returns false if the row makes no sense. */
INLINE bool take_region(struct event_row *row)
{
    uint32_t function = function_of(row, LK_FUNCTION_REGION, FIELD(row, region_events, id).u);
    if (function == LK_NO_INDEX)
        return false;
    struct lk_trace_record *record = add(row, LK_LEVEL_REGION, LK_TRACE_ENTER);
    record->serial = FIELD(row, region_events, sequence).u;
    record->call.function = function;
    record->call.source = LK_FUNCTION_AT(row->timeline, function)->source;
    record->call.depth = FIELD(row, region_events, depth).i;
    record->call.ending = AMOUNT(row, region_events, ending);
    return true;
}

INLINE bool take_call(struct event_row *row)
{
    struct cached *site;
    if (misses(row, 1, FIELD(row, mpi_trace, site).u, &site))
        site->index = lk_number_of(&row->store->sites, site->key);
    uint32_t function = function_of(row, LK_FUNCTION_MPI, FIELD(row, mpi_trace, function).u);
    struct lk_trace_record *record = add(row, LK_LEVEL_MPI, LK_TRACE_ENTER);
    record->call.function = function;
    record->call.source = site->index;
    return true;
}

static void take_opening(struct event_row *row, uint32_t function, uint32_t handle, uint64_t order, bool is_open)
{
    struct lk_handle_use *use = &LK_ITEMS(row->store->uses, struct lk_handle_use)[handle];
    use->balance += is_open ? 1 : -1;
    if (is_open)
        use->first_open = MIN(use->first_open, row->start);
    else
        use->last_close = MAX(use->last_close, row->start + row->duration);
    *(struct lk_opening *)lk_sort_append(&row->store->openings, 0) =
        (struct lk_opening){row->start, ++row->store->serial, order, row->duration, row->thread, function, handle};
}

INLINE bool take_io(struct event_row *row)
{
    uint64_t layer = FIELD(row, trace, layer).u, operation = FIELD(row, trace, operation).u;
    if (layer >= LK_INTERFACE_COUNT || operation > LEKHA_SYNC)
        return false;
    struct cached *function, *handle;
    if (misses(row, 0, layer << 8 | operation, &function))
        function->index = lk_define_operation(row->timeline, layer, operation);
    if (function->index == LK_NO_INDEX)
        return false;
    if (misses(row, 1 + (int)layer, FIELD(row, trace, id).u, &handle))
        handle->index = lk_define_handle(row->timeline, row->process, layer, FIELD(row, trace, id).u);
    if (handle->index == LK_NO_INDEX)
        return false;
    enum lk_level level = lk_level_of_layer(layer);
    if (operation == LEKHA_OPEN || operation == LEKHA_CLOSE) {
        take_opening(row, function->index, handle->index, lk_order_of(level, row->duration, LK_TRACE_IO_BEGIN),
                     operation == LEKHA_OPEN);
        return true;
    }
    struct lk_handle_use *use = &LK_ITEMS(row->store->uses, struct lk_handle_use)[handle->index];
    use->first_use = MIN(use->first_use, row->start);
    use->last_use = MAX(use->last_use, row->start);
    LK_HANDLE_AT(row->timeline, handle->index)->reads |= operation == LEKHA_READ;
    LK_HANDLE_AT(row->timeline, handle->index)->writes |= operation == LEKHA_WRITE;
    struct lk_trace_record *record = add(row, level, LK_TRACE_IO_BEGIN);
    record->io.function = function->index;
    record->io.handle = handle->index;
    record->io.offset = MAX(FIELD(row, trace, offset).i, -1);
    record->io.bytes = AMOUNT(row, trace, length);
    return true;
}

INLINE bool add_value(struct event_row *row, uint32_t index, double value)
{
    if (index == LK_NO_INDEX || !isfinite(value))
        return false;
    struct lk_timeline_counter *counter = LK_COUNTER_AT(row->timeline, index);
    counter->has_fractions |= fabs(value) >= 0x1p63 || (double)(int64_t)value != value;
    counter->has_negatives |= value < 0;
    struct lk_trace_record *record = add(row, LK_LEVEL_POINT, LK_TRACE_COUNTER);
    record->counter.index = index;
    record->counter.value = value;
    return true;
}

INLINE bool take_value(struct event_row *row)
{
    struct cached *counter;
    if (misses(row, 0, FIELD(row, counter_events, id).u, &counter))
        counter->index = lk_define_counter(row->timeline, counter->key);
    return add_value(row, counter->index, FIELD(row, counter_events, value).f);
}

static bool take_comment(struct event_row *row)
{
    add(row, LK_LEVEL_POINT, LK_TRACE_COMMENT)->comment = lk_define_comment(row->timeline, FIELD(row, comments, id).u);
    return true;
}

static bool take_site(struct event_row *row)
{
    struct lk_timeline_site site = {lekha_name(row->timeline->log, FIELD(row, site_trace, site).u),
                                    lk_number_of(&row->store->sites, FIELD(row, site_trace, stack).u)};
    if (site.name && row->duration)
        add(row, LK_LEVEL_POINT, LK_TRACE_SITE)->site = site;
    return true;
}

static bool take_frame(struct event_row *row)
{
    int64_t resident = FIELD(row, frames, resident).i, peak = FIELD(row, frames, peak_resident).i;
    struct lk_trace_record *record = add(row, LK_LEVEL_POINT, LK_TRACE_FRAME);
    record->frame = AMOUNT(row, frames, frame);
    if (resident >= 0)
        add_value(row, lk_define_memory(row->timeline, "resident memory"), (double)resident);
    if (peak >= 0)
        add_value(row, lk_define_memory(row->timeline, "peak resident memory"), (double)peak);
    return true;
}

static void take_one_sided(struct event_row *row, uint32_t communicator, enum lk_trace_event_kind kind)
{
    uint32_t peer = lk_find_peer(row->timeline, communicator, row->job, FIELD(row, mpi_transfers, peer).i);
    row->store->unpaired += peer == LK_NO_INDEX;
    if (peer == LK_NO_INDEX)
        return;
    LK_COMMUNICATOR_AT(row->timeline, communicator)->is_window = true;
    struct lk_trace_record *record = add(row, LK_LEVEL_MPI, kind);
    record->message.communicator = communicator;
    record->message.peer = peer; /* A process for now; the walk replaces it with its main thread. */
    record->message.bytes = AMOUNT(row, mpi_transfers, bytes);
    record->message.until = LK_NEVER;
}

INLINE bool take_transfer(struct event_row *row)
{
    uint64_t operation = FIELD(row, mpi_transfers, operation).u;
    uint32_t communicator = communicator_of(row, FIELD(row, mpi_transfers, communicator).i);
    if (operation > LEKHA_MPI_GET || communicator == LK_NO_INDEX)
        return false;
    if (operation >= LEKHA_MPI_PUT) {
        if (row->is_in_window)
            take_one_sided(row, communicator, operation == LEKHA_MPI_PUT ? LK_TRACE_PUT : LK_TRACE_GET);
        return true;
    }
    bool is_send = operation == LEKHA_MPI_SEND;
    int64_t peer = FIELD(row, mpi_transfers, peer).i, tag = FIELD(row, mpi_transfers, tag).i;
    /* MPI's ranks and tags are ints. Cutting larger values to fit would pair messages of different channels. */
    if (peer != (int32_t)peer || tag != (int32_t)tag || row->rank != (int32_t)row->rank)
        return false;
    uint64_t ranks = (uint64_t)(is_send ? row->rank : peer) << 32 | (uint32_t)(is_send ? peer : row->rank);
    *(struct lk_transfer *)lk_sort_append(&row->store->transfers, is_send ? LK_SENDS : LK_RECEIVES) =
        (struct lk_transfer){.channel_hash = lk_key_pair(ranks, (uint64_t)communicator << 32 | (uint32_t)tag),
                             .ranks = ranks,
                             .sequence = FIELD(row, mpi_transfers, sequence).u,
                             .start = row->start,
                             .duration = row->duration,
                             .bytes = AMOUNT(row, mpi_transfers, bytes),
                             .communicator = communicator,
                             .thread = row->thread,
                             .tag = (uint32_t)MAX(tag, 0),
                             .is_in_window = row->is_in_window};
    return true;
}

INLINE bool take_collective(struct event_row *row)
{
    uint32_t function = function_of(row, LK_FUNCTION_MPI, FIELD(row, mpi_collectives, function).u);
    uint32_t communicator = communicator_of(row, FIELD(row, mpi_collectives, communicator).i);
    if (function == LK_NO_INDEX || communicator == LK_NO_INDEX)
        return false;
    LK_FUNCTION_AT(row->timeline, function)->is_collective = true;
    struct lk_trace_record *record = add(row, LK_LEVEL_MPI, LK_TRACE_COLLECTIVE_BEGIN);
    record->collective.communicator = communicator;
    record->collective.function = function;
    record->collective.sent = AMOUNT(row, mpi_collectives, bytes_sent);
    record->collective.received = AMOUNT(row, mpi_collectives, bytes_received);
    record->collective.root = lk_find_peer(row->timeline, communicator, row->job, FIELD(row, mpi_collectives, root).i);
    return true;
}

/* Makes the row's thread the current one, and returns the first later row of another thread. */
static size_t select_thread(struct event_row *row, size_t count, bool is_trace)
{
    struct lk_timeline *timeline = row->timeline;
    const union lk_cell *jobs = row->columns[LK_COL_JOB].cells, *processes = row->columns[LK_COL_PROCESS].cells,
                        *threads = row->columns[LK_COL_THREAD].cells;
    size_t first = row->at, end = first + 1;
    while (end < count && !((jobs[end].u ^ jobs[first].u) | (processes[end].u ^ processes[first].u) |
                            (threads[end].u ^ threads[first].u)))
        end++;
    row->job = jobs[first].i;
    row->rank = row->columns[LK_COL_RANK].cells[first].i;
    row->zero = lk_job_zero(timeline, row->job);
    uint32_t process = lk_define_process(timeline, row->job, processes[first].i, row->rank);
    row->generation += process != row->process;
    row->process = process;
    row->thread = process == LK_NO_INDEX ? LK_NO_INDEX : lk_define_thread(timeline, process, threads[first].i);
    if (is_trace)
        lk_set_number(timeline, &timeline->store->traced, (uint64_t)row->job, 1);
    return end;
}

INLINE void take_rows(struct event_row *row, size_t end, const struct lekha_table *table,
                      bool (*take)(struct event_row *))
{
    const struct lk_timeline_options options = row->timeline->options;
    struct lk_timeline_thread *thread = LK_THREAD_AT(row->timeline, row->thread);
    bool is_point = table == LK_TABLE(frames) || table == LK_TABLE(comments) || table == LK_TABLE(counter_events);
    const struct lk_column starts = row->columns[table == LK_TABLE(frames) ? LK_COL_END : LK_COL_START],
                           ends = is_point ? starts : row->columns[LK_COL_END];
    uint64_t first = thread->begin, last = thread->end;
    for (row->partition = thread->partition; row->at < end; row->at++) {
        double from = starts.cells[row->at].f, until = MAX(from, ends.cells[row->at].f);
        uint64_t finish;
        if (starts.absent[row->at] || !lk_stored_time(row->zero, from, &row->start) ||
            !lk_stored_time(row->zero, until, &finish)) {
            row->store->unusable++;
            continue;
        }
        row->duration = finish - row->start;
        row->is_in_window = !options.has_window || (until >= options.from && from <= options.until);
        if (row->is_in_window) {
            first = MIN(first, row->start);
            last = MAX(last, finish);
        }
        if ((row->is_in_window || table == LK_TABLE(mpi_transfers)) && !take(row))
            row->store->unusable++;
    }
    thread->begin = first;
    thread->end = last;
}

INLINE enum lekha_status load(struct lk_timeline *timeline, const struct lekha_table *table,
                              bool (*take)(struct event_row *))
{
    struct event_row row = {.timeline = timeline, .store = timeline->store, .process = LK_NO_INDEX};
    struct lekha_scan *scan = lekha_scan_open(timeline->log, table);
    lk_scan_read_ahead(scan);
    for (const struct lekha_batch *batch; row.store->error.status == LEKHA_OK && (batch = lekha_scan_next(scan));) {
        row.columns = batch->columns;
        for (row.at = 0; row.at < batch->rows && row.store->error.status == LEKHA_OK;) {
            size_t end = select_thread(&row, batch->rows, table != LK_TABLE(frames) && table != LK_TABLE(comments));
            if (row.thread != LK_NO_INDEX)
                take_rows(&row, end, table, take);
        }
    }
    lk_sort_flush(&row.store->records);
    lk_sort_flush(&row.store->transfers);
    return lekha_scan_close(scan) ?: row.store->error.status;
}

enum lekha_status lk_load_events(struct lk_timeline *timeline)
{
    enum lekha_status status = load(timeline, LK_TABLE(region_events), take_region);
    status = status ?: load(timeline, LK_TABLE(mpi_trace), take_call);
    if (!timeline->options.omits_messages) {
        status = status ?: load(timeline, LK_TABLE(mpi_transfers), take_transfer);
        status = status ?: load(timeline, LK_TABLE(mpi_collectives), take_collective);
    }
    status = status ?: load(timeline, LK_TABLE(trace), take_io);
    status = status ?: load(timeline, LK_TABLE(site_trace), take_site);
    status = status ?: load(timeline, LK_TABLE(counter_events), take_value);
    status = status ?: load(timeline, LK_TABLE(comments), take_comment);
    return status ?: load(timeline, LK_TABLE(frames), take_frame);
}

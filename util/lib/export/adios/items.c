/* Walks the threads and reads the messages, to count the items of each step and to store them for merging. */
#include "export/adios/items.h"

#include <stdlib.h>
#include <sys/param.h>

enum { RESERVED_BYTES = 16 << 10 };

/* Adds the items of one thread. It looks up their step once for all that lie between `since_ns` and `until_ns`. */
struct collector {
    struct lk_trace_items *items;
    uint32_t thread;
    int64_t step, since_ns, until_ns, limit;
    struct lk_item_counts counts; /* Of `step`, and not yet added to the shared ones. */
    struct lk_row_progress progress;

    /* The stream that is being written, if the items are not messages. */
    struct lk_spill_buffer *spill;
    struct lk_error *error;
    uint8_t *out, *stop;
    int64_t origin_ns, last_ns, last_step;
};

static struct collector begin_thread(struct lk_trace_items *items, uint32_t thread)
{
    pthread_mutex_lock(&items->lock);
    struct lk_row_progress progress = lk_adios_thread_at(items->adios, thread)->progress;
    pthread_mutex_unlock(&items->lock);
    return (struct collector){items, thread, .until_ns = INT64_MIN, .limit = items->adios->limit, .progress = progress};
}

/* Stores the collector's counts and progress, and finds the step of a time. Half a nanosecond makes up for rounding. */
static void move_to(struct collector *collector, int64_t time_ns)
{
    struct lk_trace_items *items = collector->items;
    struct lk_adios *adios = items->adios;
    pthread_mutex_lock(&items->lock);
    for (int i = 0; i < LK_TRACE_ARRAYS; i++) {
        struct lk_item_counts *total;
        if (collector->counts.rows[i] &&
            (total = lk_adios_entry(adios, &items->counts, (uint64_t)collector->step, sizeof *total)))
            total->rows[i] += collector->counts.rows[i];
        collector->counts.rows[i] = 0;
    }
    struct lk_adios_thread *thread = lk_adios_thread_at(adios, collector->thread);
    thread->progress = collector->progress;
    const struct lk_adios_process *process = lk_adios_process_at(adios, thread->process);
    double until, time = ((double)(time_ns - process->job_start_ns) - 0.5) / 1e9;
    collector->step = lk_adios_step_at(adios, process, time, &until);
    collector->since_ns = time_ns;
    collector->until_ns = until < 1e9 ? process->job_start_ns + (int64_t)(MAX(until, 0) * 1e9) : INT64_MAX;
    pthread_mutex_unlock(&items->lock);
}

static void end_thread(struct collector *collector)
{
    if (collector->items)
        move_to(collector, 0);
}

/*
 * Counts an item and returns true, unless it was written earlier or its step is not complete. A running thread only
 * appends to its trace, so a count tells what was written. Times would not: they shift between readings of a spool.
 */
static inline bool admit(struct collector *collector, enum lk_trace_array array, int64_t time_ns)
{
    if (collector->progress.seen[array]++ != collector->progress.written[array])
        return false;
    if (time_ns < collector->since_ns || time_ns > collector->until_ns)
        move_to(collector, time_ns);
    if (collector->step >= collector->limit)
        return false;
    collector->progress.written[array]++;
    collector->counts.rows[array]++;
    return true;
}

static void commit(const struct collector *collector)
{
    if (collector->out)
        collector->spill->memory.size = (size_t)(collector->out - collector->spill->memory.bytes);
}

/* Reserves space for more items, and stores their step. */
static bool begin_items(struct collector *collector)
{
    commit(collector);
    if (!(collector->out = lk_spill_reserve(collector->spill, RESERVED_BYTES + 2 * LK_ITEM_CAPACITY,
                                            LK_USUAL_SPILL_LIMIT, collector->error)))
        return false;
    collector->stop = collector->out + RESERVED_BYTES;
    collector->last_step = collector->step;
    collector->out = lk_stream_put(collector->out, LK_ITEM_STEP, 0, 0, (uint64_t)collector->step);
    return true;
}

static inline __attribute__((always_inline)) enum lekha_status
add(struct collector *collector, uint64_t time, enum lk_trace_item_kind kind, uint32_t subject, uint64_t amount)
{
    int64_t time_ns = (int64_t)MIN((uint64_t)collector->origin_ns + time, INT64_MAX);
    if (!admit(collector, lk_array_of(kind), time_ns))
        return LEKHA_OK;
    if ((collector->out >= collector->stop || collector->step != collector->last_step) && !begin_items(collector))
        return collector->error->status;
    collector->out = lk_stream_put(collector->out, kind, (uint64_t)(time_ns - collector->last_ns), subject, amount);
    collector->last_ns = time_ns;
    return LEKHA_OK;
}

/* While a job runs, the exit of a region that is still open is made up, and must not be written. */
static bool is_provisional(const struct collector *collector, const struct lk_trace_record *call)
{
    return collector->limit != INT64_MAX && call->call.ending == LEKHA_REGION_RUNNING &&
           LK_FUNCTION_AT(&collector->items->timeline, call->call.function)->kind <= LK_FUNCTION_COMPILED;
}

static enum lekha_status take_event(void *context, const struct lk_trace_event *event)
{
    struct collector *collector = context;
    const struct lk_trace_record *record = event->record;
    if (event->kind == LK_TRACE_ENTER)
        return add(collector, event->time, LK_ITEM_ENTRY, record->call.function, 0);
    if (event->kind == LK_TRACE_LEAVE && !is_provisional(collector, record))
        return add(collector, event->time, LK_ITEM_EXIT, record->call.function, 0);
    if (event->kind == LK_TRACE_COUNTER)
        return add(collector, event->time, LK_ITEM_VALUE, (uint32_t)record->counter.index,
                   lk_adios_unsigned(record->counter.value));
    if (event->kind == LK_TRACE_IO_END &&
        LK_FUNCTION_AT(&collector->items->timeline, record->io.function)->operation <= LEKHA_WRITE)
        return add(collector, event->time, LK_ITEM_IO_BYTES, record->io.function, record->io.bytes);
    return LEKHA_OK;
}

static enum lekha_status walk_thread(void *context, int worker, size_t index, struct lk_error *error)
{
    struct lk_trace_items *items = context;
    struct lk_item_stream *stream = &items->streams[index];
    struct collector collector = begin_thread(items, stream->item.thread);
    collector.error = error;
    collector.origin_ns = MAX(items->timeline.origin, 0);
    stream->spill = collector.spill = &items->spills[worker];
    stream->at = lk_spill_size(stream->spill);
    enum lekha_status status = lk_timeline_walk(&items->timeline, (uint32_t)index, take_event, &collector, error);
    commit(&collector);
    stream->end = lk_spill_size(stream->spill);
    end_thread(&collector);
    return status;
}

static void walk_threads(struct lk_trace_items *items)
{
    struct lk_adios *adios = items->adios;
    for (uint32_t i = 0; i < LK_THREAD_COUNT(&items->timeline); i++) {
        const struct lk_timeline_thread *thread = LK_THREAD_AT(&items->timeline, i);
        const struct lk_timeline_process *process = LK_PROCESS_AT(&items->timeline, thread->process);
        int64_t number = process->row ? process->row->process : -2 - (int64_t)thread->process;
        items->streams[i].item.thread =
            (uint32_t)lk_adios_find_thread(adios, process->job, number, process->rank, thread->id);
    }
    LK_EACH(struct lk_adios_thread, thread, adios->threads.items)
        memset(thread->progress.seen, 0, sizeof thread->progress.seen);
    if (adios->bp.status == LEKHA_OK)
        lk_adios_note_log(adios,
                          lk_run_tasks(LK_THREAD_COUNT(&items->timeline), walk_thread, items, &adios->log->error));
}

#define FIELD(column, row) (LK_CELLS(batch, mpi_transfers, column)[row])

static void take_messages(struct lk_trace_items *items, const struct lekha_batch *batch)
{
    struct collector collector = {0};
    int64_t job_start_ns = 0;
    for (size_t row = 0, first = 0; row < batch->rows; row++) {
        bool is_send = FIELD(operation, row).i == LEKHA_MPI_SEND;
        double time = is_send ? FIELD(start, row).f : FIELD(end, row).f;
        if ((!is_send && FIELD(operation, row).i != LEKHA_MPI_RECEIVE) || !(time >= 0 && time < 1e9))
            continue;
        if (!collector.items || FIELD(thread, row).i != FIELD(thread, first).i ||
            FIELD(process, row).i != FIELD(process, first).i || FIELD(job, row).i != FIELD(job, first).i) {
            end_thread(&collector);
            ssize_t thread = lk_adios_find_thread(items->adios, FIELD(job, row).i, FIELD(process, row).i,
                                                  FIELD(rank, row).i, FIELD(thread, row).i);
            if (thread < 0)
                return;
            collector = begin_thread(items, (uint32_t)thread);
            job_start_ns =
                lk_adios_process_at(items->adios, lk_adios_thread_at(items->adios, thread)->process)->job_start_ns;
            first = row;
        }
        int64_t time_ns = job_start_ns + (int64_t)(time * 1e9 + 0.5);
        if (admit(&collector, LK_MESSAGE_ROWS, time_ns))
            *(struct lk_message_item *)lk_sort_append(&items->messages, 0) =
                (struct lk_message_item){(uint64_t)collector.step,
                                         (uint64_t)time_ns,
                                         (uint64_t)MAX(FIELD(bytes, row).i, 0),
                                         is_send ? LK_ITEM_SEND : LK_ITEM_RECV,
                                         (uint32_t)FIELD(tag, row).u,
                                         collector.thread,
                                         (int32_t)FIELD(peer, row).i};
    }
    end_thread(&collector);
}

/* Messages bypass the timeline, which drops one that lacks its other side: in a running job that may be yet to come. */
static void read_messages(struct lk_trace_items *items)
{
    struct lekha_scan *scan = lekha_scan_open(items->adios->log, LK_TABLE(mpi_transfers));
    lk_scan_read_ahead(scan);
    for (const struct lekha_batch *batch; items->adios->bp.status == LEKHA_OK && (batch = lekha_scan_next(scan));)
        take_messages(items, batch);
    lk_adios_note_log(items->adios, lekha_scan_close(scan));
}

void lk_trace_items_open(struct lk_trace_items *items, struct lk_adios *adios)
{
    *items = (struct lk_trace_items){adios, .lock = PTHREAD_MUTEX_INITIALIZER,
                                     .messages = LK_RECORD_SORTER(struct lk_message_item, 2, &items->error)};
    const struct lk_timeline_options options = {.omits_messages = true};
    lk_adios_note_log(adios, lk_timeline_open(&items->timeline, adios->log, &options));
    items->streams = calloc(LK_THREAD_COUNT(&items->timeline) + 1, sizeof *items->streams);
    if (lk_bp_require(&adios->bp, items->streams))
        walk_threads(items);
    read_messages(items);
}

void lk_trace_items_close(struct lk_trace_items *items)
{
    for (int i = 0; i < LK_MAX_WORKERS; i++)
        lk_spill_free(&items->spills[i]);
    lk_sort_free(&items->messages);
    lk_timeline_close(&items->timeline);
    lk_map_free(&items->counts);
    free(items->streams);
}

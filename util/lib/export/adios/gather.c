/* Walks the threads and reads the messages, to count the items of each step and put them aside. */
#include "export/adios/items.h"
#include "trace/prefetch_scan.h"

#include <stdlib.h>
#include <sys/param.h>

enum { ROOM_AT_ONCE = 16 << 10 };

/* Counts a thread's items. It knows their step for a stretch of time. */
struct tally {
    struct lk_items *items;
    size_t thread;
    struct lk_rows_done *done;
    int64_t step, since_ns, until_ns, limit;
    uint64_t counts[LK_TRACE_ARRAYS]; /* Of that stretch. */
};

/* A worker's own, so that it shares no cache line with another. */
struct walk {
    struct tally tally;
    struct lk_rows_done done;
    struct lk_tape *tape;
    struct lk_error *error;
    uint8_t *out, *stop;
    uint64_t origin_ns, last_ns;
    int64_t last_step;
};

/* Call it with the lock held. */
static void end_stretch(struct tally *tally)
{
    for (int i = 0; i < LK_TRACE_ARRAYS; i++) {
        uint64_t *counts = tally->counts[i] ? lk_adios_entry(tally->items->adios, &tally->items->counts,
                                                             (uint64_t)tally->step, sizeof tally->counts)
                                            : NULL;
        if (counts)
            counts[i] += tally->counts[i];
        tally->counts[i] = 0;
    }
}

/* Finds the step of a moment of the thread, and until when that holds. Half a nanosecond makes up for rounding. */
static void begin_stretch(struct tally *tally, int64_t time_ns)
{
    struct lk_adios *adios = tally->items->adios;
    pthread_mutex_lock(&tally->items->lock);
    end_stretch(tally);
    const struct lk_framed_process *process =
        lk_framed_process_at(adios, lk_framed_thread_at(adios, tally->thread)->process);
    double until;
    tally->step = lk_adios_step_until(adios, process, ((double)(time_ns - process->job_start_ns) - 0.5) / 1e9, &until);
    tally->since_ns = time_ns;
    tally->until_ns = until < 1e9 ? process->job_start_ns + (int64_t)(MAX(until, 0) * 1e9) : INT64_MAX;
    pthread_mutex_unlock(&tally->items->lock);
}

/*
 * Whether an item is to be written now. What a thread has done only grows at its end while its job runs. So a count
 * tells what is written already, even though times shift by a hair from one state of the job to the next.
 */
static inline bool admit(struct tally *tally, enum lk_trace_array array, int64_t time_ns)
{
    struct lk_rows_done *done = tally->done;
    if (done->met[array]++ != done->written[array])
        return false;
    if (time_ns < tally->since_ns || time_ns > tally->until_ns)
        begin_stretch(tally, time_ns);
    if (tally->step >= tally->limit)
        return false;
    done->written[array]++;
    tally->counts[array]++;
    return true;
}

static void commit(const struct walk *walk)
{
    if (walk->out)
        walk->tape->tail.size = (size_t)(walk->out - walk->tape->tail.bytes);
}

/* Makes room for more items, and says their step. */
static bool begin_items(struct walk *walk)
{
    commit(walk);
    if (!(walk->out = lk_tape_room(walk->tape, ROOM_AT_ONCE + 2 * LK_ITEM_CAPACITY, walk->error)))
        return false;
    walk->stop = walk->out + ROOM_AT_ONCE;
    walk->last_step = walk->tally.step;
    walk->out = lk_stream_put(walk->out, LK_ITEM_STEP, 0, 0, (uint64_t)walk->last_step);
    return true;
}

static inline __attribute__((always_inline)) enum lekha_status
add(struct walk *walk, const struct lk_moment *moment, enum lk_trace_item_kind kind, uint32_t subject, uint64_t amount)
{
    uint64_t time_ns = MIN(walk->origin_ns + moment->time, INT64_MAX);
    if (!admit(&walk->tally, lk_array_of(kind), (int64_t)time_ns))
        return LEKHA_OK;
    if ((walk->out >= walk->stop || walk->tally.step != walk->last_step) && !begin_items(walk))
        return walk->error->status;
    walk->out = lk_stream_put(walk->out, kind, time_ns - walk->last_ns, subject, amount);
    walk->last_ns = time_ns;
    return LEKHA_OK;
}

/* The exit of a region that is still running is not final. */
static bool is_provisional(const struct tally *tally, const struct lk_event *call)
{
    return tally->limit != INT64_MAX && call->call.ending == LEKHA_REGION_RUNNING &&
           LK_FUNCTION_AT(&tally->items->timeline, call->call.function)->kind <= LK_FUNCTION_COMPILED;
}

static enum lekha_status take_moment(void *context, const struct lk_moment *moment)
{
    struct walk *walk = context;
    const struct lk_event *event = moment->event;
    if (moment->kind == LK_AT_ENTER)
        return add(walk, moment, LK_ITEM_ENTRY, event->call.function, 0);
    if (moment->kind == LK_AT_LEAVE && !is_provisional(&walk->tally, event))
        return add(walk, moment, LK_ITEM_EXIT, event->call.function, 0);
    if (moment->kind == LK_AT_COUNTER)
        return add(walk, moment, LK_ITEM_VALUE, (uint32_t)event->counter.index, lk_adios_whole(event->counter.value));
    if (moment->kind == LK_AT_IO_END &&
        LK_FUNCTION_AT(&walk->tally.items->timeline, event->io.function)->operation <= LEKHA_WRITE)
        return add(walk, moment, LK_ITEM_IO_BYTES, event->io.function, event->io.bytes);
    return LEKHA_OK;
}

static struct tally new_tally(struct lk_items *items, size_t thread, struct lk_rows_done *done)
{
    return (struct tally){items, thread, done, .until_ns = INT64_MIN, .limit = items->adios->limit};
}

static enum lekha_status walk_thread(void *context, int worker, size_t index, struct lk_error *error)
{
    struct lk_items *items = context;
    struct lk_item_stream *stream = &items->streams[index];
    struct lk_framed_thread *thread = lk_framed_thread_at(items->adios, stream->item.thread);
    struct walk walk = {new_tally(items, stream->item.thread, &walk.done), .tape = &items->tapes[worker],
                        .error = error, .origin_ns = (uint64_t)MAX(items->timeline.origin, 0)};
    pthread_mutex_lock(&items->lock);
    walk.done = thread->done;
    pthread_mutex_unlock(&items->lock);

    stream->tape = walk.tape;
    stream->at = lk_tape_size(walk.tape);
    enum lekha_status status = lk_timeline_walk(&items->timeline, index, take_moment, &walk, error);
    commit(&walk);
    stream->end = lk_tape_size(walk.tape);

    pthread_mutex_lock(&items->lock);
    end_stretch(&walk.tally);
    thread->done = walk.done;
    pthread_mutex_unlock(&items->lock);
    return status;
}

static void walk_threads(struct lk_items *items)
{
    struct lk_adios *adios = items->adios;
    for (uint32_t i = 0; i < LK_TIMELINE_COUNT(&items->timeline, thread, threads); i++) {
        const struct lk_timeline_thread *thread = LK_THREAD_AT(&items->timeline, i);
        const struct lk_timeline_process *process = LK_PROCESS_AT(&items->timeline, thread->process);
        int64_t number = process->row ? process->row->process : -2 - (int64_t)thread->process;
        items->streams[i].item.thread =
            (uint32_t)lk_adios_thread(adios, process->job, number, process->rank, thread->id);
    }
    LK_EACH(struct lk_framed_thread, thread, adios->threads.items)
        memset(thread->done.met, 0, sizeof thread->done.met);
    if (adios->bp.status == LEKHA_OK)
        lk_adios_note_log(adios, lk_run_tasks(LK_TIMELINE_COUNT(&items->timeline, thread, threads), walk_thread, items,
                                              &adios->log->error));
}

#define FIELD(column) (LK_CELLS(batch, mpi_transfers, column)[row])

static void take_messages(struct lk_items *items, const struct lekha_batch *batch, uint64_t first_serial)
{
    struct tally tally = new_tally(items, 0, NULL);
    int64_t job_start_ns = 0;
    for (size_t row = 0, last = 0; row < batch->rows; row++) {
        bool is_send = FIELD(operation).i == LEKHA_MPI_SEND;
        double time = is_send ? FIELD(start).f : FIELD(end).f;
        if ((!is_send && FIELD(operation).i != LEKHA_MPI_RECEIVE) || !(time >= 0 && time < 1e9))
            continue;
        if (!tally.done || FIELD(thread).i != LK_CELLS(batch, mpi_transfers, thread)[last].i ||
            FIELD(process).i != LK_CELLS(batch, mpi_transfers, process)[last].i ||
            FIELD(job).i != LK_CELLS(batch, mpi_transfers, job)[last].i) {
            end_stretch(&tally);
            ssize_t index =
                lk_adios_thread(items->adios, FIELD(job).i, FIELD(process).i, FIELD(rank).i, FIELD(thread).i);
            if (index < 0)
                return;
            struct lk_framed_thread *thread = lk_framed_thread_at(items->adios, (size_t)index);
            tally = new_tally(items, (size_t)index, &thread->done);
            job_start_ns = lk_framed_process_at(items->adios, thread->process)->job_start_ns;
            last = row;
        }
        int64_t time_ns = job_start_ns + (int64_t)(time * 1e9 + 0.5);
        if (admit(&tally, LK_MESSAGE_ROWS, time_ns))
            *(struct lk_message_item *)lk_lane_append(&items->messages, 0) =
                (struct lk_message_item){(uint64_t)tally.step,
                                         (uint64_t)time_ns,
                                         first_serial + row,
                                         tally.thread,
                                         is_send ? LK_ITEM_SEND : LK_ITEM_RECV,
                                         FIELD(tag).u,
                                         (uint64_t)MAX(FIELD(bytes).i, 0),
                                         FIELD(peer).u};
    }
    end_stretch(&tally);
}

/* Not from the timeline, which would leave out a message whose other side it lacks: that may be yet to come. */
static void read_messages(struct lk_items *items)
{
    struct lk_prefetch_scan scan;
    lk_prefetch_scan_open(&scan, items->adios->log, LK_TABLE(mpi_transfers));
    const struct lekha_batch *batch;
    for (uint64_t serial = 0; items->adios->bp.status == LEKHA_OK && (batch = lk_prefetch_scan_next(&scan));
         serial += batch->rows)
        take_messages(items, batch, serial);
    lk_adios_note_log(items->adios, lk_prefetch_scan_close(&scan));
}

void lk_items_gather(struct lk_items *items, struct lk_adios *adios)
{
    *items = (struct lk_items){.adios = adios, .messages.error = &items->error, .lock = PTHREAD_MUTEX_INITIALIZER};
    lk_adios_note_log(
        adios, lk_timeline_open(&items->timeline, adios->log, &(struct lk_timeline_options){.omits_messages = true}));
    items->streams = calloc(LK_TIMELINE_COUNT(&items->timeline, thread, threads) + 1, sizeof *items->streams);
    if (!items->streams || lk_lanes_add(&items->messages) == LK_NO_INDEX)
        lk_bp_note(&adios->bp, lk_no_memory(adios->bp.error));
    else if (adios->bp.status == LEKHA_OK)
        walk_threads(items);
    read_messages(items);
}

void lk_items_free(struct lk_items *items)
{
    for (int i = 0; i < LK_MAX_WORKERS; i++)
        lk_tape_free(&items->tapes[i]);
    lk_lanes_free(&items->messages);
    lk_timeline_close(&items->timeline);
    lk_map_free(&items->counts);
    free(items->streams);
}

/* Counting calls and their bytes: the hot path. */
#include "core/calls/events.h"
#include "core/calls/heatmap.h"
#include "core/calls/regions.h"
#include "format/fold.h"
#include "modules/mpi/call.h"

#include <string.h>

/* About 10 microseconds. A site's time goes to a row of `mpi_waits` only once there is this much of it. */
enum { LEAST_ASSIGNED_TICKS = 1 << 15 };

void *lk_mpi_row_add(enum lk_table_id table, int columns, const uint64_t *values, int count)
{
    struct lk_spool_row *row = lk_row_new(table, columns);
    if (!row) {
        lk_lose_call();
        return NULL;
    }
    memcpy(row->cells + LK_OWNER_COLUMNS, values, (size_t)count * sizeof *values);
    lk_object_publish(&row->object, LK_OBJECT_ROW);
    return row->cells;
}

uint64_t lk_mpi_next_sequence(void)
{
    static uint64_t last;
    return lk_mpi.is_threaded ? __atomic_add_fetch(&last, 1, __ATOMIC_RELAXED) : ++last;
}

static __attribute__((noinline)) void trace_call(struct lk_recorder *recorder, struct lk_change *change,
                                                 const struct lk_mpi_call *call)
{
    const uint64_t fields[] = {(uint64_t)lk_thread.id, call->site->function->serial, call->site->name->serial};
    lk_event_add(recorder, change, LK_EVENTS_MPI_CALLS, LK_TABLE_ID_mpi_trace, &call->span, fields,
                 LK_COUNT_OF(fields));
}

/* Kept current, for a process that never reaches MPI_Finalize. */
LK_INLINE void keep_app_time(uint64_t now)
{
    uint64_t *app_time = lk_mpi.app_time;
    if (LK_LIKELY(app_time))
        __atomic_store_n(app_time, now - lk_mpi.began, __ATOMIC_RELAXED);
}

/* A request may be completed by another thread than the one that made it, which must not write that one's rows. */
LK_INLINE struct lk_mpi_site *own_site(const struct lk_mpi_call *call, struct lk_mpi_site *site)
{
    if (LK_UNLIKELY(site && (!call->site || site->thread != call->site->thread)))
        site = lk_mpi_site_adopt(site);
    return site && site->cells ? site : NULL;
}

/* The fields have only just been stored one by one, and a wider load of them would stall the processor. */
LK_INLINE void publish_waits(const struct lk_mpi_call *call, struct lk_spool_call *saved)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    unsigned count = call->awaited_count, i = 0;
    do {
        const volatile struct lk_spool_wait *wait = &call->awaited[i].wait;
        volatile struct lk_spool_wait *copy = &thread->waits[i];
        copy->waits_to = wait->waits_to;
        copy->peer = wait->peer;
        copy->tag = wait->tag;
        copy->name = 0;
        copy->communicator = wait->communicator;
    } while (LK_UNLIKELY(++i < count));
    thread->wait_count = count;
    __atomic_store_n(&saved->label.has_waits, 1, __ATOMIC_RELEASE);
}

static __attribute__((noinline)) void start_slowly(struct lk_mpi_call *call, void *caller, void *stack)
{
    struct lk_mpi_site *site = call->site;
    struct lk_library_call_label label = {.time_class = call->time_class};
    if (LK_LIKELY(site && site->name)) {
        label.function = site->function->serial;
        label.site = site->name->serial;
    } else if (label.time_class == LK_TIME_MPI && !lk_mpi.counts) {
        label.time_class = LK_UNTIMED;
    }
    if (site && site->cells && !lk_mpi.traces) {
        site->function_serial = label.function;
        site->name_serial = label.site;
    }
    if (call->has_file && call->file) {
        label.name = call->file->name;
        label.layer = call->file->layer;
    }
    lk_library_call_begin(&call->in_flight, label, call->span.start = lk_call_start());
    struct lk_spool_call *saved = call->in_flight.saved;
    if (LK_UNLIKELY(!saved))
        return;
    saved->caller = (uintptr_t)caller;
    saved->stack = (uintptr_t)stack;
    if (call->awaited_count)
        publish_waits(call, saved);
}

/*
 * This is lk_library_call_begin for the outermost level, without the checks that the conditions here make needless.
 * It needs the CPU's own clock, so that it calls no function and saves no register.
 */
void lk_mpi_call_start_from(struct lk_mpi_call *call, void *caller, void *stack)
{
    const struct lk_mpi_site *site = call->site;
    struct lk_spool_thread *thread = lk_thread.saved;
    if (LK_UNLIKELY(!site || !site->name_serial || call->time_class != LK_TIME_MPI || !lk_is_attached() ||
                    !lk_process.uses_tsc)) {
        start_slowly(call, caller, stack);
        return;
    }
    struct lk_spool_call *saved = thread->calls;
    uint64_t start = lk_now();
    if (LK_UNLIKELY(saved->stack || start >= thread->next_reading || start >= lk_thread.next_stack)) {
        start_slowly(call, caller, stack);
        return;
    }
    saved->stack = (uintptr_t)stack;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    saved->label.all = (union lk_call_label){{.time_class = LK_TIME_MPI, .kind = LK_LIBRARY_CALL}}.all;
    saved->caller = (uintptr_t)caller;
    saved->argument = (uintptr_t)&call->in_flight.canary;
    saved->function = site->function_serial;
    saved->site = site->name_serial;
    saved->nested_ticks = saved->system_ticks = 0;
    call->in_flight.canary = ~(uintptr_t)&call->in_flight.canary;
    call->in_flight.saved = saved;
    call->is_plain = true;
    lk_call_publish(saved, call->span.start = start);
    if (call->awaited_count)
        publish_waits(call, saved);
}

/* A receive from any rank depends on the whole group. Returns NULL if there is no room. */
static struct lk_mpi_waits_cells *wait_row(struct lk_mpi_site *site, const struct lk_mpi_awaited *awaited)
{
    bool is_peer = awaited->wait.peer >= 0;
    uint64_t peer = is_peer ? (uint64_t)awaited->wait.peer : UINT64_MAX;
    uint64_t members = is_peer ? UINT64_MAX : (uint64_t)awaited->members, key = is_peer ? peer : ~members;
    struct lk_mpi_waits_cells *row = site->latest_wait;
    if (LK_LIKELY(row && row->peer == peer && row->members == members))
        return row;
    if (!(row = lk_map_get(&site->waits, key)) &&
        (row = LK_MPI_ROW_ADD(mpi_waits, site->function->id, site->name->id, peer, members)))
        lk_map_put(&site->waits, key, row);
    return site->latest_wait = row;
}

static __attribute__((noinline)) void assign_waits(struct lk_change *change, const struct lk_mpi_call *call)
{
    uint64_t share = call->site->unassigned_ticks / call->awaited_count;
    call->site->unassigned_ticks = 0;
    for (int i = 0; i < call->awaited_count; i++) {
        struct lk_mpi_waits_cells *row = wait_row(call->site, &call->awaited[i]);
        if (LK_LIKELY(row))
            lk_add(change, &row->time, share);
        if (row && call->is_collective)
            lk_add(change, &row->collectives, 1);
    }
}

LK_INLINE void count_call(const struct lk_mpi_call *call)
{
    struct lk_mpi_site *site = call->site;
    const struct lk_mpi_site *timed =
        call->has_file && call->posted_at ? own_site(call, call->posted_at) ?: site : site;
    struct lk_recorder *recorder = site && site->name ? lk_enter() : NULL;
    if (!recorder) {
        if (lk_mpi.counts)
            lk_lose_call();
        return;
    }
    uint64_t duration = call->span.end - call->span.start;
    struct lk_change change = lk_change_begin(recorder);
    if (LK_LIKELY(site->cells)) {
        keep_app_time(call->span.end);
        lk_add(&change, &site->cells->calls, 1);
        lk_add(&change, &timed->cells->time, duration);
        lk_add(&change, &site->thread->cells->mpi_time, duration);
    }
    if (LK_UNLIKELY(lk_thread.region))
        lk_region_add(&change, LK_COL(regions, mpi_time), duration);
    /* The two calls below get a copy, so that the common path can keep the change in registers. */
    if (call->awaited_count && call->time_class == LK_TIME_MPI &&
        ((site->unassigned_ticks += duration) >= LEAST_ASSIGNED_TICKS || call->is_collective)) {
        struct lk_change continued = change;
        assign_waits(&continued, call);
        change.count = continued.count;
    }
    if (lk_mpi.traces) {
        struct lk_change continued = change;
        trace_call(recorder, &continued, call);
    }
    lk_change_commit(&change);
    lk_keep_time(recorder, call->span.end);
    lk_leave(recorder);
}

static __attribute__((noinline)) void end_slowly(struct lk_mpi_call *call, uint64_t bytes)
{
    lk_library_call_end(&call->in_flight, call->span.end, bytes);
    count_call(call);
}

/* Whether the call's flight and rows need no more than the additions below. */
LK_INLINE bool ends_plainly(const struct lk_mpi_call *call, uint64_t duration)
{
    if (!call->is_plain || call->is_collective || !lk_is_attached())
        return false;
    struct lk_spool_thread *thread = lk_thread.saved;
    return thread->calls[0].start == call->span.start && !thread->calls[1].stack && !lk_thread.region &&
           !lk_thread.recorder->is_busy && call->span.end < thread->next_sample &&
           (!call->awaited_count || call->site->unassigned_ticks + duration < LEAST_ASSIGNED_TICKS) &&
           !lk_call_is_chosen(&thread->totals[LK_TIME_MPI].sampling, duration, 0);
}

void lk_mpi_count_call(struct lk_mpi_call *call, uint64_t bytes)
{
    uint64_t end = call->span.end, duration = end - call->span.start;
    if (LK_UNLIKELY(!ends_plainly(call, duration))) {
        end_slowly(call, bytes);
        return;
    }
    struct lk_mpi_site *site = call->site;
    struct lk_recorder *recorder = lk_thread.recorder;
    lk_call_add_to_totals(lk_thread.saved->calls, &lk_thread.saved->totals[LK_TIME_MPI], duration + LK_RECORDING_TICKS,
                          0);
    recorder->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    struct lk_change change = lk_change_begin(recorder);
    keep_app_time(end);
    lk_add(&change, &site->cells->calls, 1);
    lk_add(&change, &site->cells->time, duration);
    lk_add(&change, &site->thread->cells->mpi_time, duration);
    lk_change_commit(&change);
    site->unassigned_ticks += call->awaited_count ? duration : 0;
    lk_keep_time(recorder, end);
    lk_leave(recorder);
}

void lk_mpi_add_call_to_rows(const struct lk_mpi_call *call)
{
    count_call(call);
}

static __attribute__((noinline)) struct lk_mpi_messages_cells *add_destination(struct lk_mpi_site *site, int64_t peer)
{
    struct lk_mpi_messages_cells *cells = LK_MPI_ROW_ADD(mpi_messages, site->name->id, (uint64_t)peer);
    if (cells)
        lk_map_put(&site->destinations, (uint64_t)peer, cells);
    return cells;
}

LK_INLINE void add_send(struct lk_change *change, struct lk_mpi_site *site, int64_t peer, uint64_t bytes)
{
    struct lk_mpi_messages_cells *destination =
        lk_map_get(&site->destinations, (uint64_t)peer) ?: add_destination(site, peer);
    lk_add(change, &site->cells->bytes_sent, bytes);
    lk_add(change, (uint64_t *)site->thread->cells + LK_COL(mpi_ranks, sends_0_100) + lk_size_bin(bytes), 1);
    if (LK_LIKELY(destination)) {
        lk_add(change, &destination->messages, 1);
        lk_add(change, &destination->bytes, bytes);
    }
}

void lk_mpi_count_send(struct lk_mpi_site *site, int64_t peer, uint64_t bytes)
{
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_change change = lk_change_begin(recorder);
    add_send(&change, site, peer, bytes);
    lk_change_commit(&change);
    lk_leave(recorder);
}

static __attribute__((noinline)) void trace_transfer(struct lk_recorder *recorder, struct lk_change *change,
                                                     const struct lk_span *span, enum lekha_mpi_operation operation,
                                                     const struct lk_mpi_transfer *transfer)
{
    const uint64_t fields[] = {(uint64_t)lk_thread.id,
                               operation,
                               (uint64_t)transfer->communicator,
                               (uint64_t)transfer->peer,
                               (uint64_t)transfer->tag,
                               transfer->sent + transfer->received,
                               transfer->sequence ?: lk_mpi_next_sequence()};
    lk_event_add(recorder, change, LK_EVENTS_MPI_TRANSFERS, LK_TABLE_ID_mpi_transfers, span, fields,
                 LK_COUNT_OF(fields));
}

void lk_mpi_count_transfer(const struct lk_mpi_call *call, struct lk_mpi_site *site, enum lekha_mpi_operation operation,
                           const struct lk_mpi_transfer *transfer)
{
    struct lk_recorder *recorder = (site = own_site(call, site)) ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_change change = lk_change_begin(recorder);
    if (operation == LEKHA_MPI_SEND || operation == LEKHA_MPI_PUT)
        add_send(&change, site, transfer->peer, transfer->sent);
    else
        lk_add(&change, &site->cells->bytes_received, transfer->received);
    if (lk_mpi.traces) {
        struct lk_change traced = change;
        trace_transfer(recorder, &traced, &call->span, operation, transfer);
    }
    lk_change_commit(&change);
    lk_leave(recorder);
}

void lk_mpi_count_collective(const struct lk_mpi_call *call, struct lk_mpi_site *site,
                             const struct lk_mpi_transfer *transfer)
{
    struct lk_recorder *recorder = (site = own_site(call, site)) ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_change change = lk_change_begin(recorder);
    uint64_t bytes = transfer->sent ?: transfer->received;
    lk_add(&change, &site->cells->bytes_collective, bytes);
    lk_add(&change, (uint64_t *)site->thread->cells + LK_COL(mpi_ranks, collectives_0_100) + lk_size_bin(bytes), 1);
    if (lk_mpi.traces) {
        const uint64_t fields[] = {(uint64_t)lk_thread.id,   site->function->serial, (uint64_t)transfer->communicator,
                                   (uint64_t)transfer->peer, transfer->sent,         transfer->received,
                                   lk_mpi_next_sequence()};
        lk_event_add(recorder, &change, LK_EVENTS_MPI_COLLECTIVES, LK_TABLE_ID_mpi_collectives, &call->span, fields,
                     LK_COUNT_OF(fields));
    }
    lk_change_commit(&change);
    lk_leave(recorder);
}

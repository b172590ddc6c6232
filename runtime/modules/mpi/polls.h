/*
 * A rank that waits in a loop around MPI_Test or MPI_Iprobe is in no long call. So each thread keeps its latest series
 * of unanswered polls in the spool, where a reader can take it for one call in flight.
 */
#ifndef LK_MODULES_MPI_POLLS_H
#define LK_MODULES_MPI_POLLS_H

#include "modules/mpi/call.h"

/* Call it once the call's class is known, and before lk_mpi_call_start. */
LK_INLINE void lk_mpi_poll_begin(struct lk_mpi_call *call)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    call->is_poll =
        lk_is_attached() && !thread->calls->stack && call->time_class == LK_TIME_MPI && call->site && call->site->name;
    if (!call->is_poll)
        return;
    uint64_t calls = thread->totals[LK_TIME_MPI].calls;
    if (thread->polls.mpi_calls != calls)
        thread->polls.start = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    thread->polls.mpi_calls = calls + 1;
}

/* 0 if nothing is known of what the call waits for. */
LK_INLINE uint64_t lk_mpi_waits_key(const struct lk_mpi_call *call)
{
    enum { MULTIPLIER = 1000000007 };
    uint64_t key = 0;
    for (unsigned i = 0; i < call->awaited_count; i++) {
        const struct lk_spool_wait *wait = &call->awaited[i].wait;
        uint64_t party = (uint64_t)(uint32_t)wait->peer << 32 | (uint32_t)wait->tag;
        key = ((key + (uint64_t)wait->communicator) * MULTIPLIER + party) * MULTIPLIER + (uint64_t)wait->waits_to;
    }
    return key;
}

/* A poll that failed counts as answered. This must be inlined into the wrapper, as it takes its caller's address. */
LK_INLINE void lk_mpi_poll_end(const struct lk_mpi_call *call, bool is_answered)
{
    if (!call->is_poll || !lk_is_attached())
        return;
    struct lk_spool_polls *polls = &lk_thread.saved->polls;
    if (is_answered) {
        polls->start = 0;
        return;
    }
    uint64_t key = lk_mpi_waits_key(call);
    if (!polls->start) {
        polls->count = polls->ticks = 0;
        polls->waits_key = key;
        polls->caller = (uintptr_t)__builtin_return_address(0);
        polls->stack = (uintptr_t)__builtin_dwarf_cfa();
        polls->function = call->site->function->serial;
        polls->site = call->site->name->serial;
        __atomic_store_n(&polls->start, call->span.start, __ATOMIC_RELEASE);
    } else if (key != polls->waits_key) {
        polls->waits_key = 0;
    }
    polls->count++;
    polls->ticks += call->span.end - call->span.start + LK_RECORDING_TICKS;
    polls->end = call->span.end;
}

#endif

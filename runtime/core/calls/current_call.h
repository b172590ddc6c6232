/*
 * The calls that a thread is in. Every wrapper that may block marks its start and its end here. That keeps the call in
 * flight in the spool, where it outlives a kill, and adds each outermost call to the thread's elapsed time.
 *
 * A call is outermost unless it lies within a timed one. So a pwrite inside MPI_File_write is not, and a write by a
 * signal handler that interrupts the read of a pipe is. A call that was left by longjmp, an exception or a cancellation
 * is dropped when the next one begins.
 *
 * The functions that begin a call must be inlined into the wrapper, as they take its caller's address. All of this is
 * safe in a signal handler, keeps errno, and does nothing in a thread that is not attached. Call it outside lk_enter.
 */
#ifndef LK_CORE_CALLS_CURRENT_CALL_H
#define LK_CORE_CALLS_CURRENT_CALL_H

#include "core/calls/busy_time.h"
#include "format/threads.h"

#include <stddef.h>

/* About what it takes to record a call on the hot path, beyond the time between its two readings of the clock. */
enum { LK_RECORDING_TICKS = 64 };

/* For this header alone. */
struct lk_spool_call *lk_call_claim_slowly(struct lk_spool_thread *thread, uintptr_t stack, uint64_t start);
void lk_call_sample(struct lk_spool_call *call, uint64_t end, uint64_t bytes, bool is_chosen);
void lk_sample_buffered_call(union lk_call_label label, uint64_t bytes);

/* Takes the next free level, and fills in all but the start. NULL if there is none. */
LK_INLINE struct lk_spool_call *lk_call_claim(struct lk_spool_thread *thread, union lk_call_label label, uint64_t start)
{
    struct lk_spool_call *call = thread->calls;
    uintptr_t stack = (uintptr_t)__builtin_dwarf_cfa();
    if (LK_LIKELY(!call->stack) && LK_LIKELY(start < thread->next_reading))
        call->stack = stack;
    else if (!(call = lk_call_claim_slowly(thread, stack, start)))
        return NULL;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call->label.all = label.all;
    call->caller = (uintptr_t)__builtin_return_address(0);
    return call;
}

LK_INLINE void lk_call_publish(struct lk_spool_call *call, uint64_t start)
{
    __atomic_store_n(&call->start, start, __ATOMIC_RELEASE);
}

LK_INLINE void lk_call_release(struct lk_spool_call *call)
{
    call->start = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call->stack = 0;
}

/* The largest of a call's parts of the calls, the time and the bytes of its class; see core/sites/sampling.c. */
LK_INLINE uint64_t lk_call_weight(const struct lk_class_sampling *sampling, uint64_t ticks, uint64_t bytes)
{
    int64_t by_ticks, by_bytes;
    if (LK_UNLIKELY(__builtin_mul_overflow((int64_t)bytes, (int64_t)sampling->byte_weight, &by_bytes)) ||
        LK_UNLIKELY(__builtin_mul_overflow((int64_t)ticks, (int64_t)sampling->tick_weight, &by_ticks)))
        return UINT64_MAX;
    return lk_max(lk_max((uint64_t)by_bytes, sampling->call_weight), (uint64_t)by_ticks);
}

/* Whether a call is to have its stack taken. If not, it has brought the next sample nearer. Ask once for each call. */
LK_INLINE bool lk_call_is_chosen(struct lk_class_sampling *sampling, uint64_t ticks, uint64_t bytes)
{
    uint64_t weight = lk_call_weight(sampling, ticks, bytes), gap = sampling->gap;
    if (LK_UNLIKELY(weight >= gap))
        return true;
    sampling->gap = gap - weight;
    return false;
}

/* It is removed from the calls in flight before it is added to the totals, so that a kill cannot count it twice. */
LK_INLINE void lk_call_add_to_totals(struct lk_spool_call *call, struct lk_class_totals *totals, uint64_t ticks,
                                     uint64_t bytes)
{
    call->start = 0;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    totals->ticks += ticks;
    totals->calls++;
    totals->bytes += bytes;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    call->stack = 0;
}

/* Ends an outermost call that took `ticks`. Recording it takes `later_ticks` more. */
LK_INLINE void lk_call_count(struct lk_spool_thread *thread, struct lk_spool_call *call, enum lk_time_class time_class,
                             uint64_t ticks, uint64_t later_ticks, uint64_t end, uint64_t bytes)
{
    struct lk_class_totals *totals = &thread->totals[time_class];
    bool is_chosen = lk_call_is_chosen(&totals->sampling, ticks, bytes);
    if (LK_UNLIKELY(is_chosen) || LK_UNLIKELY(end >= thread->next_sample))
        lk_call_sample(call, end, bytes, is_chosen);
    lk_call_add_to_totals(call, totals, ticks + later_ticks, bytes);
}

/* System calls and stream calls. */

#define LK_CALL_KIND_CLASS(id, name, time_class, ...) [LK_CALL_##id] = LK_TIME_##time_class,

/* The label of a call on a file. `name` is the serial of its name, or 0 if that is not known yet. */
LK_INLINE union lk_call_label lk_file_call_label(enum lk_call_kind kind, uint32_t name, unsigned layer)
{
    static const uint8_t classes[] = {LK_CALL_KINDS(LK_CALL_KIND_CLASS)};
    return (union lk_call_label){{name, (uint8_t)layer, classes[kind], (uint8_t)kind, 0}};
}

/* The label of a call that is no I/O time: one on a pipe, a socket or an excluded file, or a wait for a child. */
LK_INLINE union lk_call_label lk_untimed_call_label(enum lk_call_kind kind, uint32_t name)
{
    return (union lk_call_label){{name, 0, LK_UNTIMED, (uint8_t)kind, 0}};
}

/*
 * `start` is from lk_now, or 0 to do nothing; it stands for the call from here on. `argument` is the descriptor, the
 * address of the path or the pid, as the kind says. The path is not read.
 */
LK_INLINE void lk_system_call_begin(union lk_call_label label, uint64_t argument, uint64_t start)
{
    struct lk_spool_call *call = start && lk_is_attached() ? lk_call_claim(lk_thread.saved, label, start) : NULL;
    if (LK_LIKELY(call)) {
        call->argument = argument;
        lk_call_publish(call, start);
    }
}

/* The same for the hot path: the thread is attached, and the label has a name. */
LK_INLINE void lk_file_call_begin(union lk_call_label label, uint64_t start)
{
    struct lk_spool_call *call = lk_call_claim(lk_thread.saved, label, start);
    if (LK_LIKELY(call))
        lk_call_publish(call, start);
}

/* Call it whether or not the call succeeded, and after recording it: the program sees that time as the call's too. */
void lk_system_call_end(uint64_t start, uint64_t bytes);

/* The same at the tick `end`. It serves any call. */
void lk_call_end_at(uint64_t start, uint64_t end, uint64_t bytes);

/* The same for the hot path, which has read the clock already and began with a label of that kind. */
LK_INLINE void lk_system_call_end_at(enum lk_call_kind kind, uint64_t start, uint64_t end, uint64_t bytes)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    if (lk_is_attached() && LK_LIKELY(thread->calls->start == start) && LK_LIKELY(thread->calls->label.kind == kind))
        lk_call_count(thread, thread->calls, lk_file_call_label(kind, 0, 0).time_class, end - start, LK_RECORDING_TICKS,
                      end, bytes);
    else
        lk_call_end_at(start, end, bytes);
}

/* Takes the innermost call out of the time of metadata, since its path has turned out to name no recorded file. */
void lk_system_call_is_untimed(void);

/* Forgets the system calls in flight, as a longjmp is about to leave them. */
void lk_system_calls_abandon(void);

/*
 * Calls that a stream's buffer serves are too short to be timed one by one. The caller times a few, and passes what it
 * estimates for those since the last. They count as one stretch of that many `ticks`, which ends at `end`.
 */
void lk_buffered_calls_end(uint64_t start, uint64_t end, uint64_t ticks, uint64_t bytes);

/* Counts an outermost one that is not timed. `name` leads to the serial of its file's name. `start` is 0 unless it has
 * been marked. */
LK_INLINE void lk_buffered_call_count(struct lk_spool_thread *thread, enum lk_call_kind kind, const uint32_t *name,
                                      uint64_t start, uint64_t bytes)
{
    struct lk_class_totals *totals = &thread->totals[lk_file_call_label(kind, 0, 0).time_class];
    if (lk_call_is_chosen(&totals->sampling, 0, bytes))
        lk_sample_buffered_call(lk_file_call_label(kind, *name, 0), bytes);
    totals->calls++;
    totals->bytes += bytes;
    if (start)
        lk_call_release(thread->calls);
}

/* The same for one that may lie within another call. */
LK_INLINE void lk_buffered_call_end(enum lk_call_kind kind, const uint32_t *name, uint64_t start, uint64_t bytes)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    if (lk_is_attached() && (start ? thread->calls->start == start : !thread->calls->stack))
        lk_buffered_call_count(thread, kind, name, start, bytes);
    else
        lk_call_end_at(start, start, bytes);
}

/* Adds work that the runtime has done after a call's end was read. Within a call, that one's time has it already. */
void lk_add_recording_time(enum lk_time_class time_class, uint64_t start, uint64_t end);

/* Calls of libraries, such as MPI and HDF5. */

/* On the wrapper's stack. */
struct lk_library_call {
    struct lk_spool_call *saved; /* NULL if the call is not kept. */
    uintptr_t canary;            /* The complement of its own address, for as long as the wrapper's frame is intact. */
    bool is_outermost;

    /* Set when the call ends, as in struct lk_spool_call. */
    uint64_t nested_ticks, system_ticks;
};

/* Unnamed fields are 0. Names are given by their serials. */
struct lk_library_call_label {
    enum lk_time_class time_class;
    uint32_t function, site;
    uint32_t name;  /* Of the file or dataset. If the call never returns, its time goes to that one's row in `layer`. */
    unsigned layer; /* One of LK_LAYERS. */
};

/* Whether no timed call encloses this one, which is in flight. */
LK_INLINE bool lk_call_is_outermost(const struct lk_spool_thread *thread, const struct lk_spool_call *call)
{
    for (const struct lk_spool_call *outer = thread->calls; outer < call; outer++)
        if (outer->label.time_class != LK_UNTIMED)
            return false;
    return true;
}

LK_INLINE void lk_library_call_begin(struct lk_library_call *call, struct lk_library_call_label what, uint64_t start)
{
    union lk_call_label label = {{what.name, (uint8_t)what.layer, (uint8_t)what.time_class, LK_LIBRARY_CALL, 0}};
    call->canary = ~(uintptr_t)&call->canary;
    call->nested_ticks = call->system_ticks = 0;
    struct lk_spool_thread *thread = lk_thread.saved;
    struct lk_spool_call *saved = call->saved = lk_is_attached() ? lk_call_claim(thread, label, start) : NULL;
    call->is_outermost = saved && lk_call_is_outermost(thread, saved);
    if (LK_UNLIKELY(!saved))
        return;
    saved->argument = (uintptr_t)&call->canary;
    saved->function = what.function;
    saved->site = what.site;
    saved->nested_ticks = saved->system_ticks = 0;
    lk_call_publish(saved, start);
}

LK_INLINE bool lk_call_belongs_to(const struct lk_spool_thread *thread, const struct lk_spool_call *call)
{
    return thread && (uintptr_t)call - (uintptr_t)thread < sizeof *thread;
}

/* The call's record, or NULL. In the child of a fork, it is the parent's and must be left alone. */
LK_INLINE struct lk_spool_call *lk_library_call_saved(const struct lk_library_call *call)
{
    bool is_ours = lk_is_attached() && lk_call_belongs_to(lk_thread.saved, call->saved);
    return LK_LIKELY(is_ours && call->saved->argument == (uintptr_t)&call->canary) ? call->saved : NULL;
}

/* Changes the class of a call in flight, as for an MPI_Wait whose request turns out to be a file's. */
LK_INLINE void lk_library_call_set_class(const struct lk_library_call *call, enum lk_time_class time_class)
{
    struct lk_spool_call *saved = lk_library_call_saved(call);
    if (LK_LIKELY(saved))
        saved->label.time_class = (uint8_t)time_class;
}

/* Adds to what a call in flight waits for. Only the first LK_MAX_WAITS are kept, and only for one call of a thread. */
LK_INLINE void lk_library_call_waits(const struct lk_library_call *call, struct lk_spool_wait wait)
{
    struct lk_spool_call *saved = lk_library_call_saved(call);
    if (LK_UNLIKELY(!saved))
        return;
    struct lk_spool_thread *thread = lk_thread.saved;
    uint64_t count = saved->label.has_waits ? thread->wait_count : 0;
    if (LK_UNLIKELY(count >= LK_MAX_WAITS))
        return;
    thread->waits[count] = wait;
    __atomic_store_n(&thread->wait_count, count + 1, __ATOMIC_RELEASE);
    __atomic_store_n(&saved->label.has_waits, 1, __ATOMIC_RELEASE);
}

/* Call it whatever the result, and before the call's time goes into any row. `bytes` are those that it moved. */
LK_INLINE void lk_library_call_end(struct lk_library_call *call, uint64_t end, uint64_t bytes)
{
    struct lk_spool_call *saved = lk_library_call_saved(call);
    if (LK_UNLIKELY(!saved || !saved->start))
        return;
    call->nested_ticks = saved->nested_ticks;
    call->system_ticks = saved->system_ticks;
    if (LK_LIKELY(saved == lk_thread.saved->calls && !saved[1].stack && saved->label.time_class != LK_UNTIMED))
        lk_call_count(lk_thread.saved, saved, saved->label.time_class, end - saved->start, LK_RECORDING_TICKS, end,
                      bytes);
    else
        lk_call_end_at(saved->start, end, bytes);
}

/* The life of a thread. */

/* Under the lock: lets the calling thread use a record that no other has. */
void lk_current_call_start_thread(struct lk_spool_thread *thread);

/* As the calling thread ends: drops the calls that it is in. */
void lk_current_call_end_thread(void);

/* Before an exit or an exec: drops the calls that the thread has left without ending them, and what no reader needs. */
void lk_current_call_tidy(void);

/* The ticks that the calling thread has spent in timed calls. */
uint64_t lk_current_call_total_ticks(void);

#endif

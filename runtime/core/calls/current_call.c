/* The less common ways of a call: within another, and after one that never ended. */
#include "core/calls/current_call.h"

#include "core/calls/thread_time.h"
#include "core/hooks.h"

#include <string.h>
#include <sys/param.h>

/* The kernel puts at least this much on the stack for a signal handler. */
enum { SIGNAL_FRAME_BYTES = 512 };

/* Whether the wrapper of a call is still among the callers of the code whose stack pointer is `stack`. */
static bool encloses(const struct lk_spool_call *call, uintptr_t stack)
{
    /* A signal has come while the level was being filled or emptied. */
    if (!call->start)
        return call->stack > stack;
    if (call->label.kind == LK_LIBRARY_CALL)
        return call->argument >= stack && *(const uintptr_t *)call->argument == ~(uintptr_t)call->argument;
    return call->stack > stack + (call->label.kind == LK_CALL_SCAN_FOLDER ? 0 : SIGNAL_FRAME_BYTES);
}

/* Frees a level and those inside it, the innermost first. */
static void release_from(struct lk_spool_thread *thread, const struct lk_spool_call *first)
{
    for (int level = LK_CALL_LEVELS - 1; level >= first - thread->calls; level--)
        lk_call_release(&thread->calls[level]);
}

struct lk_spool_call *lk_call_claim_slowly(uintptr_t stack, uint64_t start)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    struct lk_spool_call *call = thread->calls, *end = call + LK_CALL_LEVELS;
    while (call < end && call->stack && encloses(call, stack))
        call++;
    if (call == end)
        return NULL;
    if (call->stack)
        release_from(thread, call);
    call->stack = stack;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    if (call == thread->calls && start >= thread->next_reading) {
        lk_read_cpu_time(thread, start, 0);
        thread->next_sample = MIN(thread->next_sample, thread->next_reading);
    }
    return call;
}

/* The innermost call that began then, or NULL. */
static struct lk_spool_call *find(uint64_t start)
{
    struct lk_spool_call *found = NULL, *calls = start && lk_is_attached() ? lk_thread.saved->calls : NULL;
    for (int level = 0; calls && level < LK_CALL_LEVELS && calls[level].stack; level++)
        if (calls[level].start == start)
            found = &calls[level];
    return found;
}

static void end_call(struct lk_spool_call *call, uint64_t end, uint64_t bytes)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    uint64_t start = call->start, ticks = end > start ? end - start : 0;
    if (call + 1 < thread->calls + LK_CALL_LEVELS && call[1].stack)
        release_from(thread, call + 1);
    if (call->label.time_class != LK_UNTIMED && lk_call_is_outermost(call)) {
        lk_call_count(thread, call, call->label.time_class, ticks, start + ticks, bytes);
        return;
    }
    if (call->label.time_class != LK_UNTIMED) {
        call[-1].nested_ticks += ticks;
        for (struct lk_spool_call *outer = thread->calls; outer < call && call->label.kind != LK_LIBRARY_CALL; outer++)
            outer->system_ticks += ticks;
    }
    lk_call_release(call);
}

void lk_call_end_at(uint64_t start, uint64_t end, uint64_t bytes)
{
    struct lk_spool_call *call = find(start);
    if (call)
        end_call(call, end, bytes);
}

void lk_system_call_end(uint64_t start, uint64_t bytes)
{
    struct lk_spool_call *call = find(start);
    if (call)
        end_call(call, call->label.time_class == LK_UNTIMED ? start : lk_now(), bytes);
}

void lk_system_call_is_untimed(void)
{
    struct lk_spool_call *innermost = NULL, *calls = lk_is_attached() ? lk_thread.saved->calls : NULL;
    for (int level = 0; calls && level < LK_CALL_LEVELS && calls[level].stack; level++)
        innermost = &calls[level];
    if (innermost && innermost->label.kind != LK_LIBRARY_CALL && innermost->label.time_class == LK_TIME_METADATA)
        innermost->label.time_class = LK_UNTIMED;
}

void lk_system_calls_abandon(void)
{
    struct lk_spool_call *calls = lk_is_attached() ? lk_thread.saved->calls : NULL;
    for (int level = 0; calls && level < LK_CALL_LEVELS && calls[level].stack; level++)
        if (calls[level].label.kind != LK_LIBRARY_CALL)
            release_from(lk_thread.saved, &calls[level]);
}

void lk_buffered_calls_end(uint64_t start, uint64_t end, uint64_t ticks, uint64_t bytes)
{
    struct lk_spool_call *call = find(start);
    if (call) {
        call->start = end - MIN(ticks, end - MIN(lk_process.image->start.ticks, end));
        end_call(call, end, bytes);
    }
}

void lk_call_sample(struct lk_spool_call *call, uint64_t end, uint64_t bytes)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    enum lk_time_class time_class = call->label.time_class;
    if (end >= thread->next_reading)
        lk_read_cpu_time(thread, end, MAX(end - call->start, 1));
    uint64_t next = lk_samples_add(thread, time_class, call->start, end);
    LK_EACH_HOOK(module, call_ends) {
        uint64_t wanted = module->call_ends(call, end, bytes);
        next = wanted < next ? wanted : next;
    }
    thread->next_sample = MIN(next, thread->next_reading);
    lk_add_overhead(&thread->totals[time_class], lk_span_since(end).end - end);
}

void lk_current_call_start_thread(struct lk_spool_thread *thread)
{
    thread->id = lk_thread.id;
    thread->next_sample = 0;
    lk_thread.saved = thread;
    lk_thread_time_begin(thread);
}

/* Zeroes the levels from `first` on, and what else no reader needs, so that the ended process packs small. */
static void clear_unused(struct lk_spool_thread *thread, struct lk_spool_call *first)
{
    memset(first, 0, (size_t)(thread->calls + LK_CALL_LEVELS - first) * sizeof *first);
    thread->next_reading = thread->next_sample = 0;
    for (struct lk_class_totals *totals = thread->totals; totals < thread->totals + LK_TIME_CLASSES; totals++)
        totals->sample_calls = totals->sample_ticks = totals->sample_bytes = 0;
    if (first == thread->calls)
        thread->early_start = thread->early_stack = 0;
}

void lk_current_call_end_thread(void)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    release_from(thread, thread->calls);
    lk_thread_time_end(thread);
    clear_unused(thread, thread->calls);
    thread->id = 0;
}

void lk_current_call_tidy(void)
{
    struct lk_spool_call *unused = lk_is_attached() ? lk_call_claim_slowly((uintptr_t)__builtin_dwarf_cfa(), 0) : NULL;
    if (!unused)
        return;
    if (!LK_LOAD_RELAXED(lk_process.has_threads))
        lk_samples_thin(lk_thread.saved);
    clear_unused(lk_thread.saved, unused);
}

uint64_t lk_current_call_total_ticks(void)
{
    return lk_is_attached() ? lk_timed_ticks(lk_thread.saved) : 0;
}

/* The less common ways of a call: within another, and after one that never ended. */
#include "core/calls/current_call.h"

#include "base/system.h"
#include "core/calls/thread_time.h"
#include "core/hooks.h"
#include "core/system/sandbox.h"
#include "core/unwind/readable.h"

#include <signal.h>
#include <string.h>
#include <sys/param.h>

/* The kernel puts at least this much on the stack for a signal handler. */
enum { SIGNAL_FRAME_BYTES = 512 };

/* Up to this many calls of a class, over one in eight has its stack taken. */
enum { FIRST_CALLS = 4096 };

/* Whether the wrapper of a call is still among the callers of the code whose stack pointer is `stack`. */
static bool encloses(const struct lk_spool_call *call, uintptr_t stack)
{
    /* A signal has come while the level was being filled or emptied. */
    if (!call->start)
        return call->stack > stack;
    if (call->label.kind == LK_LIBRARY_CALL)
        return call->argument >= stack && lk_canary_is_intact((const uintptr_t *)call->argument);
    return call->stack > stack + (call->label.kind == LK_CALL_SCAN_FOLDER ? 0 : SIGNAL_FRAME_BYTES);
}

/* Whether this is a signal handler on an alternate stack, which may lie above that of the call that it interrupts. */
static __attribute__((noinline)) bool interrupts_from_other_stack(const struct lk_spool_call *call)
{
    stack_t alternate;
    bool were_optional = lk_sandbox_set_calls_optional(true), is_told = LK_SYS(sigaltstack, NULL, &alternate) == 0;
    lk_sandbox_set_calls_optional(were_optional);
    return is_told && (alternate.ss_flags & SS_ONSTACK) && call->stack - (uintptr_t)alternate.ss_sp > alternate.ss_size;
}

/* Frees a level and those inside it, the innermost first. */
static void release_from(struct lk_spool_thread *thread, const struct lk_spool_call *first)
{
    for (int level = LK_CALL_LEVELS - 1; level >= first - thread->calls; level--)
        lk_call_release(&thread->calls[level]);
}

struct lk_spool_call *lk_call_claim_slowly(struct lk_spool_thread *thread, uintptr_t stack, uint64_t start)
{
    struct lk_spool_call *call = thread->calls, *end = call + LK_CALL_LEVELS;
    while (call < end && call->stack && (encloses(call, stack) || interrupts_from_other_stack(call)))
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

/*
 * The calling thread's record, or NULL. Each function takes it once: if a signal handler forks, lk_thread.saved changes
 * in the child, and an address in the one record must never be compared with one in the other.
 */
static struct lk_spool_thread *own_thread(void)
{
    return lk_is_attached() ? LK_LOAD_RELAXED(lk_thread.saved) : NULL;
}

/* How many levels are taken. */
static int depth_of(const struct lk_spool_thread *thread)
{
    int depth = 0;
    while (thread && depth < LK_CALL_LEVELS && thread->calls[depth].stack)
        depth++;
    return depth;
}

/* The level of the innermost call that began then, or -1. */
static int find(const struct lk_spool_thread *thread, uint64_t start)
{
    int level = start ? depth_of(thread) - 1 : -1;
    while (level >= 0 && thread->calls[level].start != start)
        level--;
    return level;
}

static void end_call(struct lk_spool_thread *thread, int level, uint64_t end, uint64_t bytes)
{
    struct lk_spool_call *call = &thread->calls[level];
    uint64_t start = call->start, ticks = end > start ? end - start : 0;
    enum lk_time_class time_class = call->label.time_class;
    if (level + 1 < LK_CALL_LEVELS && call[1].stack)
        release_from(thread, call + 1);
    if (time_class != LK_UNTIMED && lk_call_is_outermost(thread, call)) {
        lk_call_count(thread, call, time_class, ticks, 0, start + ticks, bytes);
        return;
    }
    if (time_class != LK_UNTIMED && level) {
        call[-1].nested_ticks += ticks;
        for (int outer = 0; outer < level && call->label.kind != LK_LIBRARY_CALL; outer++)
            thread->calls[outer].system_ticks += ticks;
    }
    lk_call_release(call);
}

void lk_call_end_at(uint64_t start, uint64_t end, uint64_t bytes)
{
    struct lk_spool_thread *thread = own_thread();
    int level = find(thread, start);
    if (level >= 0)
        end_call(thread, level, end, bytes);
}

void lk_system_call_end(uint64_t start, uint64_t bytes)
{
    struct lk_spool_thread *thread = own_thread();
    int level = find(thread, start);
    if (level >= 0)
        end_call(thread, level, thread->calls[level].label.time_class == LK_UNTIMED ? start : lk_now(), bytes);
}

void lk_system_call_is_untimed(void)
{
    struct lk_spool_thread *thread = own_thread();
    int depth = depth_of(thread);
    union lk_call_label *label = depth ? &thread->calls[depth - 1].label : NULL;
    if (label && label->kind != LK_LIBRARY_CALL && label->time_class == LK_TIME_METADATA)
        label->time_class = LK_UNTIMED;
}

void lk_system_calls_abandon(void)
{
    struct lk_spool_thread *thread = own_thread();
    for (int level = depth_of(thread) - 1; level >= 0; level--)
        if (thread->calls[level].label.kind != LK_LIBRARY_CALL)
            release_from(thread, &thread->calls[level]);
}

void lk_buffered_calls_end(uint64_t start, uint64_t end, uint64_t ticks, uint64_t bytes)
{
    struct lk_spool_thread *thread = own_thread();
    int level = find(thread, start);
    if (level >= 0) {
        thread->calls[level].start = end - MIN(ticks, end - MIN(lk_process.image->start.ticks, end));
        end_call(thread, level, end, bytes);
    }
}

void lk_call_sample(struct lk_spool_call *call, uint64_t end, uint64_t bytes, bool is_chosen)
{
    struct lk_spool_thread *thread = own_thread();
    enum lk_time_class time_class = call->label.time_class;
    if (!lk_call_belongs_to(thread, call) || time_class == LK_UNTIMED)
        return;
    bool is_early = thread->early_start == call->start, reads_cpu_time = end >= thread->next_reading;
    if (reads_cpu_time)
        lk_read_cpu_time(thread, end, MAX(end - call->start, 1));
    if (is_chosen || is_early)
        LK_EACH_HOOK(module, call_is_sampled)
            module->call_is_sampled(call, end, bytes);
    uint64_t now = is_chosen || is_early || reads_cpu_time ? lk_span_since(end).end : end;
    if (now >= thread->next_sample) {
        uint64_t next_moment = lk_samples_add(thread, time_class, call->start, now);
        thread->next_sample = MIN(next_moment, thread->next_reading);
    }
    /* The stacks of first and rare calls cost far more than quick calls do, and would make any start look like I/O. */
    if (!is_early && thread->totals[time_class].calls >= FIRST_CALLS)
        thread->totals[time_class].ticks += now - end;
}

/* The samples must cover whatever the totals do, or else it counts again for each thread that overlaps it. */
void lk_add_recording_time(enum lk_time_class time_class, uint64_t start, uint64_t end)
{
    struct lk_spool_thread *thread = own_thread();
    if (!thread || thread->calls->stack)
        return;
    thread->totals[time_class].ticks += end - start;
    if (end < thread->next_sample)
        return;
    thread->calls->stack = (uintptr_t)__builtin_dwarf_cfa();
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    lk_samples_add(thread, time_class, start, end);
    lk_call_release(thread->calls);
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
        totals->sampling = (struct lk_class_sampling){0};
    if (first == thread->calls)
        thread->early_start = thread->early_stack = 0;
}

void lk_current_call_end_thread(void)
{
    struct lk_spool_thread *thread = lk_thread.saved;
    release_from(thread, thread->calls);
    lk_thread_time_end(thread);
    clear_unused(thread, thread->calls);
    thread->polls = (struct lk_spool_polls){0};
    thread->id = 0;
}

void lk_current_call_tidy(void)
{
    struct lk_spool_thread *thread = own_thread();
    struct lk_spool_call *unused = thread ? lk_call_claim_slowly(thread, (uintptr_t)__builtin_dwarf_cfa(), 0) : NULL;
    if (!unused)
        return;
    if (!LK_LOAD_RELAXED(lk_process.has_threads))
        lk_samples_thin(thread);
    clear_unused(thread, unused);
}

uint64_t lk_current_call_total_ticks(void)
{
    return lk_is_attached() ? lk_timed_ticks(lk_thread.saved) : 0;
}

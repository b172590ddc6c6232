/* The less common ways of a call: within another, and after one that never ended. */
#include "core/calls/current_call.h"

#include "core/hooks.h"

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

struct lk_spool_call *lk_call_claim_slowly(uintptr_t stack, uint64_t start __attribute__((unused)))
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
        lk_call_count(thread, call, call->label.time_class, start, start + ticks, bytes);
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

void lk_call_sample(struct lk_spool_call *call, uint64_t end, uint64_t bytes)
{
    uint64_t next = UINT64_MAX;
    LK_EACH_HOOK(module, call_ends) {
        uint64_t wanted = module->call_ends(call, end, bytes);
        next = wanted < next ? wanted : next;
    }
    lk_thread.saved->next_sample = next;
}

void lk_current_call_start_thread(struct lk_spool_thread *thread)
{
    thread->id = lk_thread.id;
    thread->next_reading = UINT64_MAX;
    thread->next_sample = 0;
    lk_thread.saved = thread;
}

void lk_current_call_end_thread(void)
{
    release_from(lk_thread.saved, lk_thread.saved->calls);
    lk_thread.saved->id = 0;
}

/* The course of a wrapped call. */
#include "core/adapters/exceptions.h"
#include "core/adapters/libraries.h"
#include "core/files/files.h"
#include "core/spool/spool.h"
#include "core/system/sandbox.h"
#include "core/unwind/readable.h"

#include <errno.h>
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

typedef int64_t wrapped_function(int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t,
                                 int64_t, int64_t, float);

#define PASS_ON(next, w, real) next(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10], real)

static __thread struct lk_adapted_call *innermost __attribute__((tls_model("initial-exec")));

LK_INLINE struct lk_adapted_call *if_intact(struct lk_adapted_call *call)
{
    return call && lk_canary_is_intact(&call->flight.canary) ? call : NULL;
}

/*
 * The innermost call whose frame is still there. A callback or a signal handler may have left one by longjmp. A handler
 * that interrupts an adapter must find that call even from another stack, as the adapter may hold its lock.
 */
LK_INLINE struct lk_adapted_call *enclosing_call(const void *stack)
{
    struct lk_adapted_call *call = if_intact(innermost);
    return call && ((uintptr_t)call >= (uintptr_t)stack || call->is_in_adapter) ? call : NULL;
}

static bool is_within(const struct lk_adapted_call *call, const struct lk_adapter *adapter)
{
    return call && (call->open_adapters >> adapter->number & 1);
}

bool lk_is_in_library(const struct lk_adapter *adapter)
{
    return is_within(enclosing_call(__builtin_dwarf_cfa()), adapter);
}

void lk_adapted_call_end(struct lk_adapted_call *call, bool is_excluded)
{
    if (call->has_ended)
        return;
    call->has_ended = true;
    if (is_excluded)
        lk_library_call_set_class(&call->flight, LK_UNTIMED);
    lk_library_call_end(&call->flight, call->time.end, call->bytes);
    if (call->outer && !is_excluded && call->label.time_class != LK_UNTIMED) {
        call->outer->nested_library_ticks += call->time.end - call->time.start - call->time.storage;
        call->outer->nested_bytes += call->bytes;
    }
}

/* What is directly inside a call is MPI, system calls and other libraries, and the last are not storage. */
LK_INLINE struct lk_call_time time_until(const struct lk_adapted_call *call, uint64_t end)
{
    const struct lk_spool_call *saved = call->flight.saved ? lk_library_call_saved(&call->flight) : NULL;
    uint64_t nested = saved ? saved->nested_ticks : 0, storage = nested - MIN(nested, call->nested_library_ticks);
    end = MAX(end, call->time.start);
    return (struct lk_call_time){call->time.start, end, MIN(storage, end - call->time.start)};
}

void lk_adapted_call_flushed(const struct lk_adapted_call *call)
{
    if (call->outer)
        call->outer->flush = time_until(call->outer, call->time.end);
}

LK_INLINE void leave(struct lk_adapted_call *call)
{
    innermost = call->outer;
    LK_STORE_RELAXED(call->flight.canary, 0);
}

/* An exception or a cancellation is leaving the call, which has failed. */
LK_PERSONALITY(end_unwound_call)
{
    struct lk_adapted_call *call = actions & _UA_CLEANUP_PHASE ? enclosing_call(__builtin_dwarf_cfa()) : NULL;
    if (call && lk_is_attached()) {
        call->outer = if_intact(call->outer);
        call->time = time_until(call, lk_now());
        lk_adapted_call_end(call, false);
    }
    if (call)
        leave(call);
    return _URC_CONTINUE_UNWIND;
}

static __attribute__((noinline)) int64_t call_library(wrapped_function *next, const int64_t *words, float real)
{
    int64_t result = PASS_ON(next, words, real);
    LK_HAS_PERSONALITY(end_unwound_call);
    return result;
}

/* A library of another kind that happens to use one of the names gets no notice. */
static __attribute__((noinline)) void warn_of_unknown_version(const struct lk_adapter *adapter,
                                                              struct lk_library *library)
{
    uint64_t epoch = lk_process.unforked->epoch;
    if (__atomic_exchange_n(&library->warned_epoch, epoch, __ATOMIC_RELAXED) == epoch ||
        !lk_symbol_in(&library->object, adapter->hooks.marker))
        return;
    int saved_errno = errno;
    char text[240];
    snprintf(text, sizeof text,
             "calls of %s %s are not counted, as lekha supports only %s; its file I/O is still recorded",
             adapter->hooks.name, *library->version ? library->version : "?", adapter->known_versions);
    lk_spool_notice("unseen", text);
    lk_run_warn(&lk_run, text);
    errno = saved_errno;
}

LK_INLINE uint32_t name_serial(const struct lk_adapted_call *call, struct lk_library_function *function,
                               const char *symbol)
{
    uint64_t epoch = (uint32_t)lk_process.unforked->epoch, name = LK_LOAD_RELAXED(function->name);
    if (LK_UNLIKELY(name >> 32 != epoch)) {
        const struct lk_file *label =
            lk_file_labelled(call->adapter->name_of ? call->adapter->name_of(call->action) : symbol, 0);
        name = epoch << 32 | (label ? label->name->serial : 0);
        LK_STORE_RELAXED(function->name, name);
    }
    return (uint32_t)name;
}

/* Whether to time and count a call, given the one that encloses it. */
LK_INLINE bool is_counted(const struct lk_adapter *adapter, struct lk_library *library, unsigned action,
                          const struct lk_adapted_call *outer)
{
    if (!library || !lk_is_recording() || !lk_is_attached() || !(lk_settings.modules & adapter->modules))
        return false;
    if (LK_UNLIKELY(!library->is_known)) {
        warn_of_unknown_version(adapter, library);
        return false;
    }
    /* Programs close files in signal handlers, and our own queries lead to calls of other libraries. */
    if (LK_UNLIKELY(outer && outer->is_in_adapter)) {
        if (adapter->moves_data(action))
            lk_lose_call();
        return false;
    }
    return adapter->counts_own_calls || !is_within(outer, adapter);
}

/* A coroutine's stack may end just above a caller that passed no arguments on it. */
LK_INLINE void take_stack_arguments(int64_t *words, uintptr_t stack)
{
#ifdef __powerpc64__
    enum { OFFSET = 32 + LK_REGISTER_WORDS * sizeof *words };
#else
    enum { OFFSET = 0 };
#endif
    uintptr_t first = stack + OFFSET, size = (LK_ENTRY_WORDS - LK_REGISTER_WORDS) * sizeof *words;
    uintptr_t last = first + size - sizeof *words;
    if (LK_LIKELY(lk_is_on_readable_stack(last, stack - 1)) || lk_sandbox_has_filters())
        memcpy(words + LK_REGISTER_WORDS, (const void *)first, size);
    else if (first < (last & -(uintptr_t)LK_SMALLEST_PAGE))
        memcpy(words + LK_REGISTER_WORDS, (const void *)first, (last & -(uintptr_t)LK_SMALLEST_PAGE) - first);
}

int64_t lk_adapter_call(struct lk_adapter *adapter, const char *symbol, unsigned entry, int64_t words[LK_ENTRY_WORDS],
                        void *caller, void *stack, float real)
{
    take_stack_arguments(words, (uintptr_t)stack);
    struct lk_library *library = lk_library_for(adapter, (uintptr_t)caller, symbol);
    struct lk_library_function *function = library ? &library->functions[entry >> LK_ACTION_BITS] : NULL;
    wrapped_function *next = function ? LK_LOAD_RELAXED(function->next) : NULL;
    if (LK_UNLIKELY(!next)) {
        if (!(next = lk_library_next(adapter, library, (uintptr_t)caller, symbol)))
            return -1;
        if (function)
            LK_STORE_RELAXED(function->next, (void *)next);
    }
    unsigned action = entry & ((1U << LK_ACTION_BITS) - 1);
    struct lk_adapted_call *outer = enclosing_call(stack);
    if (!is_counted(adapter, library, action, outer))
        return PASS_ON(next, words, real);

    struct lk_adapted_call call = {
        adapter, library, words, action, .label.time_class = LK_TIME_METADATA, .outer = outer, .is_in_adapter = true};
    call.open_adapters = (outer ? outer->open_adapters : 0) | 1U << adapter->number;
    call.flight.canary = ~(uintptr_t)&call.flight.canary;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    innermost = &call;
    int saved_errno = errno;
    bool is_wanted = adapter->prepare(&call);
    call.label.function = is_wanted ? name_serial(&call, function, symbol) : 0;
    errno = saved_errno;
    if (!is_wanted) {
        leave(&call);
        return PASS_ON(next, words, real);
    }

    call.time.start = lk_call_start();
    lk_library_call_begin(&call.flight, call.label, call.time.start);
    if (LK_LIKELY(call.flight.saved)) {
        /* The wrapper that the program called is the entry, and not this function. */
        call.flight.saved->caller = (uintptr_t)caller;
        call.flight.saved->stack = (uintptr_t)stack;
    }
    call.is_in_adapter = false;
    call.result = call_library(next, words, real);
    call.is_in_adapter = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    innermost = &call;
    /* The outer call may be another coroutine's, and may have ended while this one was suspended. */
    call.outer = if_intact(call.outer);
    /* A callback may have forked, and this may be the child. */
    if (LK_LIKELY(lk_is_attached())) {
        call.time = time_until(&call, lk_now());
        saved_errno = errno;
        adapter->count(&call);
        lk_adapted_call_end(&call, false);
        errno = saved_errno;
    }
    leave(&call);
    return call.result;
}

/* Timing calls, so that those which overlap in several threads count once. */
#ifndef LK_CORE_CALLS_BUSY_TIME_H
#define LK_CORE_CALLS_BUSY_TIME_H

#include "core/process.h"

/* The time during which at least one call of some kind was under way, and when the latest ended. */
union lk_busy {
    struct {
        uint64_t total, until;
    };
    unsigned __int128 both;
};

/* When a call ran, and the total of its `lk_busy` just before, or 0. */
struct lk_span {
    uint64_t start, end, busy_before;
};

/* core/sites/sampling.c. Returns the tick at which it was done. */
uint64_t lk_take_stack_early(uint64_t now);

/* Reads the start of a call that may block. While calls are rare, its stack is taken first, in case it never returns.
 */
LK_INLINE uint64_t lk_call_start(void)
{
    uint64_t now = lk_now();
    return LK_UNLIKELY(now >= lk_thread.next_stack) ? lk_take_stack_early(now) : now;
}

LK_INLINE struct lk_span lk_span_begin(const union lk_busy *busy)
{
    uint64_t before = LK_LOAD_RELAXED(busy->total);
    return (struct lk_span){lk_call_start(), 0, before};
}

LK_INLINE void lk_span_end(struct lk_span *span)
{
    uint64_t now = lk_now();
    span->end = now > span->start ? now : span->start;
}

LK_INLINE struct lk_span lk_span_since(uint64_t start)
{
    struct lk_span span = {.start = start};
    lk_span_end(&span);
    return span;
}

/*
 * Two lower bounds hold for the new total: the old one plus the part of the call after every earlier end, and the total
 * at the call's start plus all of the call.
 */
LK_INLINE union lk_busy lk_busy_with(union lk_busy busy, const struct lk_span *span)
{
    if (LK_LIKELY(span->start >= busy.until))
        return (union lk_busy){{busy.total + (span->end - span->start), span->end}};
    uint64_t until = span->end > busy.until ? span->end : busy.until;
    uint64_t extended = busy.total + (until - busy.until), covering = span->busy_before + (span->end - span->start);
    return (union lk_busy){{extended > covering ? extended : covering, until}};
}

/* Returns the ticks that a call adds to the total. This form is for a total that no other thread changes. */
LK_INLINE uint64_t lk_busy_add(union lk_busy *busy, const struct lk_span *span)
{
    union lk_busy old = {{LK_LOAD_RELAXED(busy->total), LK_LOAD_RELAXED(busy->until)}}, new = lk_busy_with(old, span);
    LK_STORE_RELAXED(busy->total, new.total);
    LK_STORE_RELAXED(busy->until, new.until);
    return new.total - old.total;
}

static inline uint64_t lk_busy_add_shared(union lk_busy *busy, const struct lk_span *span)
{
    union lk_busy old = {{LK_LOAD_RELAXED(busy->total), LK_LOAD_RELAXED(busy->until)}};
    for (;;) {
        union lk_busy new = lk_busy_with(old, span),
                      found = {.both = __sync_val_compare_and_swap(&busy->both, old.both, new.both)};
        if (found.both == old.both)
            return new.total - old.total;
        old = found;
    }
}

#endif

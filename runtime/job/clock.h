/* The clock of a run: the CPU's counter where the kernel itself trusts it, else CLOCK_MONOTONIC. */
#ifndef LK_JOB_CLOCK_H
#define LK_JOB_CLOCK_H

#include "format/spool.h"

#include <stdbool.h>
#include <time.h>

static inline uint64_t lk_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline uint64_t lk_clock_ticks(bool uses_tsc)
{
#ifdef __x86_64__
    if (__builtin_expect(uses_tsc, true))
        return __builtin_ia32_rdtsc();
#else
    (void)uses_tsc;
#endif
    return lk_clock_ns(CLOCK_MONOTONIC);
}

bool lk_clock_tsc_is_trusted(void);

struct lk_anchor lk_clock_anchor(bool uses_tsc);

/* Nanoseconds in a tick, by two anchors. */
static inline double lk_clock_rate(struct lk_anchor first, struct lk_anchor last)
{
    bool is_usable = last.ticks > first.ticks && last.monotonic_ns > first.monotonic_ns;
    return is_usable ? (double)(last.monotonic_ns - first.monotonic_ns) / (double)(last.ticks - first.ticks) : 1;
}

#endif

/* The clock of a run: the CPU's counter where the kernel itself trusts it, else CLOCK_MONOTONIC. */
#ifndef LK_BASE_CLOCK_H
#define LK_BASE_CLOCK_H

#include "base/time_namespace.h"
#include "format/spool.h"

#include <stdbool.h>
#include <time.h>

/* CLOCK_MONOTONIC is given as the node counts it, so that processes in different time namespaces agree. */
static inline uint64_t lk_clock_ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    uint64_t ns = (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
    return clock == CLOCK_MONOTONIC ? ns - (uint64_t)lk_time_offsets.monotonic_ns : ns;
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

/* The first node's nanoseconds in one of ours. Over a short time, the samples' errors would outweigh the drift. */
static inline double lk_clock_drift(const struct lk_spool_header *header)
{
    const struct lk_clock_sample *first = &header->clock_samples[0], *last = &header->clock_samples[1];
    double ours = (double)last->monotonic_ns - (double)first->monotonic_ns;
    double drift = ours > 1e10 ? ((double)last->realtime_ns - (double)first->realtime_ns) / ours : 1;
    return drift > 0.999 && drift < 1.001 ? drift : 1;
}

/* A reading of CLOCK_MONOTONIC as the time since 1970, by the first node's clock if that is known. */
static inline int64_t lk_clock_aligned_ns(const struct lk_spool_header *header, uint64_t monotonic_ns)
{
    struct lk_clock_sample base = header->clock_samples[0];
    if (!base.monotonic_ns)
        base = (struct lk_clock_sample){header->origin.monotonic_ns, header->origin_realtime_ns};
    uint64_t passed = monotonic_ns - base.monotonic_ns;
    int64_t gained = (int64_t)((double)(int64_t)passed * (lk_clock_drift(header) - 1));
    return (int64_t)((uint64_t)base.realtime_ns + passed + (uint64_t)gained);
}

#endif

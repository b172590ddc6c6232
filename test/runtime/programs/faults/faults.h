/*
 * The frame of the programs with faults. Each runs as `PROGRAM KIND faulty|mended SCALE`, where KIND is the finding
 * that the faulty form deserves. The mended form does the same work after the finding's remedy. Tests use a SCALE of 1,
 * and test/bench/bench_remedies.py a larger one.
 */
#ifndef LK_TEST_FAULTS_H
#define LK_TEST_FAULTS_H

#include "../cases.h"

#include <stdbool.h>
#include <time.h>

enum { KIB = 1 << 10, MIB = 1 << 20, RECORD = 64 };

static bool is_faulty;
static long scale;

/* Each program defines this: it runs the work, and prints the seconds that it took. */
static void measure(void (*work)(void));

#define FAULT(kind)                                      \
    static void fault_##kind(void);                      \
    CASE(kind)                                           \
    {                                                    \
        is_faulty = strcmp(arguments[0], "faulty") == 0; \
        scale = number_argument(1);                      \
        measure(fault_##kind);                           \
    }                                                    \
    static void fault_##kind(void)

static inline double seconds_of(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec + (double)now.tv_nsec / 1e9;
}

static inline double seconds_in(void (*work)(void))
{
    double start = seconds_of(CLOCK_MONOTONIC);
    work();
    return seconds_of(CLOCK_MONOTONIC) - start;
}

static inline void *filled(size_t size)
{
    void *memory = malloc(size);
    CHECK(memory);
    return memset(memory, 1, size);
}

#endif

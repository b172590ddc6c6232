/* Prints the nanoseconds of CPU time that one round takes: regioncost pair|counter|frame|clock|ticks ROUNDS */
#include <lekha/lekha.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define TIME(mode, round)                 \
    if (strcmp(argv[1], mode) == 0)       \
        for (long i = 0; i < rounds; i++) \
    round

static volatile unsigned long long sink;

static double ns(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static void read_clock(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
}

/* The fastest clock that the CPU has. */
static void read_ticks(void)
{
#ifdef __x86_64__
    sink = __builtin_ia32_rdtsc();
#else
    read_clock();
#endif
}

int main(int argc, char **argv)
{
    static const char *const names[] = {"assemble", "solve the pressure equation", "exchange halos", "write"};
    long rounds = argc == 3 ? strtol(argv[2], NULL, 10) : 0;
    if (rounds < 1)
        return 2;
    lekha_region_begin("main");
    double start = ns(CLOCK_THREAD_CPUTIME_ID);
    TIME("pair", (lekha_region_begin(names[i % 4]), lekha_region_end(names[i % 4])));
    TIME("counter", lekha_counter(names[i % 4], (double)i));
    TIME("frame", lekha_frame());
    TIME("clock", (read_clock(), read_clock()));
    TIME("ticks", (read_ticks(), read_ticks()));
    printf("%f\n", (ns(CLOCK_THREAD_CPUTIME_ID) - start) / (double)rounds);
    lekha_region_end("main");
}

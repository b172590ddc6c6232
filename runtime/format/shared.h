/*
 * What the processes of a run tell each other while it lasts. It lies in the spool, after the slots, and readers ignore
 * it. Each part gets storage only when it is first used, and a flag of the header then says that it may be read.
 */
#ifndef LK_FORMAT_SHARED_H
#define LK_FORMAT_SHARED_H

#include <stdint.h>

enum { LK_PUBLISHED_STACKS = 256, LK_PUBLISHED_LEVELS = 11, LK_PUBLISHED_SUSPENSIONS = 4 };

/* The open regions of a thread that has started workers. Each word is the id of a region's name, or 0. */
struct lk_published_stack {
    uint64_t innermost;
    uint64_t open[LK_PUBLISHED_LEVELS];           /* The outermost first. */
    uint64_t suspended[LK_PUBLISHED_SUSPENSIONS]; /* Those of generators and coroutines that have yielded. */
};

struct lk_published_stacks {
    uint64_t threads[LK_PUBLISHED_STACKS]; /* A hash table of the owners: the pid namespace << 32 | the thread's id. */
    struct lk_published_stack stacks[LK_PUBLISHED_STACKS];
};

enum { LK_COUNTER_PLANS = 4, LK_MAX_PAPI_COUNTERS = 8, LK_MAX_PERF_EVENTS = 16, LK_MAX_FORMULA_STEPS = 48 };

/* These fields of the kernel's perf_event_attr. `exclusions` are among its flags. */
struct lk_perf_event {
    uint32_t type, exclusions;
    uint64_t config[3];
};

/* A step of a formula in postfix order. */
struct lk_formula_step {
    char kind; /* 'N' for the count of event number `value`, '0' for that constant, or one of + - * and /. */
    uint32_t value;
};

struct lk_papi_counter {
    char name[124];
    uint32_t step_count;
    struct lk_formula_step steps[LK_MAX_FORMULA_STEPS];
};

/* How to count what one value of LEKHA_PAPI names. */
struct lk_counter_plan {
    uint64_t list; /* The hash of that value, with its lowest bit set; written last. */
    uint32_t event_count, counter_count;
    struct lk_perf_event events[LK_MAX_PERF_EVENTS];
    struct lk_papi_counter counters[LK_MAX_PAPI_COUNTERS];
    char problems[LK_MAX_PAPI_COUNTERS + 1][256]; /* Why names are left out; empty after the last. */
};

struct lk_spool_shared {
    struct lk_published_stacks regions;             /* With LK_SPOOL_HAS_PUBLISHED_STACKS. */
    struct lk_counter_plan plans[LK_COUNTER_PLANS]; /* With LK_SPOOL_HAS_COUNTER_PLAN. */
};

#endif

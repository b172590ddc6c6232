/* How regions and frames lie in a spool, beside their rows. */
#ifndef LK_FORMAT_REGIONS_H
#define LK_FORMAT_REGIONS_H

#include "format/records.h"
#include "format/shared.h"

#include <lekha/lekha.h>

struct lk_open_region {
    uint64_t row; /* The address of its row of `regions`, which lacks the time of this visit. */
    uint64_t start;
    uint64_t is_function;
};

/* The open regions of a thread. Once that has ended, another may take the stack over. */
struct lk_spool_stack {
    struct lk_spool_object object;
    uint64_t thread, depth;
    uint64_t since;       /* The latest entry or exit, up to which the innermost region has its exclusive time. */
    uint64_t interrupted; /* Annotations that were passed over, as their signal handler had cut into another. */
    struct lk_open_region open[LEKHA_DEEPEST_NESTING];
};

/* The memory of a process when a frame was due, as the launcher saw it. */
struct lk_spool_sample {
    struct lk_spool_object object;
    int64_t pid, frame, resident, peak_resident;
    struct lk_anchor when;
};

struct lk_sampled_counter {
    uint64_t id; /* Of its name; 0 if it was not read. */
    int64_t value;
};

/* A sample in a run with PAPI's counters. Its size tells it from the shorter form. */
struct lk_spool_counter_sample {
    struct lk_spool_sample sample;
    struct lk_sampled_counter counters[LK_MAX_PAPI_COUNTERS];
};

/*
 * A block of `region_events` holds entries and exits as they happen, and the reader pairs them. So what a killed or
 * running process has written is always whole. Each step is a varint of (argument << LK_STEP_BITS | step), and more.
 */
enum lk_region_step {
    LK_STEP_ENTER,    /* Of the name with that serial. Then the ticks since the thread's previous step. */
    LK_STEP_LEAVE,    /* With that enum lekha_region_ending, or LK_LEAVE_ALL before a gap. Then the ticks likewise. */
    LK_STEP_START,    /* Of that thread's steps, anew. Then its depth, its entries so far and the time in ticks. */
    LK_STEP_CONTINUE, /* That thread's steps from an earlier block. */
};

enum { LK_STEP_BITS = 2, LK_LEAVE_ALL = 3 };

#endif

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

struct lk_spool_shared {
    struct lk_published_stacks regions; /* With LK_SPOOL_HAS_PUBLISHED_STACKS. */
};

#endif

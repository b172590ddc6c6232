/* Where the processes of a killed, hung or running job stood. docs/live.md explains it. */
#ifndef LK_REPORT_SUMMARY_IN_FLIGHT_H
#define LK_REPORT_SUMMARY_IN_FLIGHT_H

#include "base/buffer.h"

/* What a call waits for. A number is -1 if it is unknown or if any will do. */
struct lk_awaited_party {
    int64_t waits_to; /* An enum lekha_wait. */
    int64_t peer, tag, communicator;
};

enum { LK_MAX_AWAITED_PARTIES = 8 };

/* Threads that are in the same call at the same site. All but the ranks and the times is that of the first. */
struct lk_call_group {
    size_t job;
    struct lk_buffer ranks; /* int64_t, rising and distinct. */
    size_t threads;
    int64_t pid;
    const char *function, *site, *file; /* Of the outermost call. The last two may be NULL. */
    const char *inner_function;         /* The innermost call, if there is one inside; else NULL. */
    struct lk_awaited_party awaited[LK_MAX_AWAITED_PARTIES];
    size_t awaited_count;
    bool has_other_files, has_other_peers, has_other_tags; /* Some thread differs from the first in that. */
    bool has_same_distance;                                /* Each one's first peer is as far from it as the first's. */
    double start, seconds;                                 /* Of the call that has lasted longest. */
};

enum lk_hang_kind {
    LK_HANG_CYCLE,      /* Each of `waiting` waits for the next, and the last for the first. */
    LK_HANG_NOT_JOINED, /* The `awaited` ranks have not begun the collective call that `waiting` are in. */
    LK_HANG_ENDED,      /* The `awaited` ranks had ended. */
    LK_HANG_BUSY,       /* They were outside MPI, and had not made the matching call. */
    LK_HANG_MISMATCH,   /* The `awaited` ranks are in another collective call on the same communicator. */
};

/* Why some ranks could not go on. The ranks are those of MPI_COMM_WORLD, as int64_t. */
struct lk_hang_cause {
    enum lk_hang_kind kind;
    size_t job;           /* Of the first waiting rank. */
    const char *function; /* That it is in. */
    struct lk_buffer waiting, awaited;
};

/* A zeroed one is empty. */
struct lk_in_flight {
    struct lk_buffer groups; /* struct lk_call_group, the longest call first. */
    struct lk_buffer causes; /* struct lk_hang_cause. */
};

#endif

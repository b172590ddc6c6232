/* Where the processes of a killed, hung or running job stood. docs/report.md explains it. */
#ifndef LK_REPORT_SUMMARY_IN_FLIGHT_H
#define LK_REPORT_SUMMARY_IN_FLIGHT_H

#include "model/catalog.h"

/* What a call waits for. A number is -1 if it is unknown or if any will do. */
struct lk_awaited_party {
    int64_t waits_to; /* An enum lekha_wait. */
    int64_t peer, tag, communicator;
    int64_t communicator_size;
};

/* The runtime keeps no more of a call's requests, so a call that has this many may wait for others too. */
enum { LK_MAX_AWAITED_PARTIES = 4 };

/* The call that one thread is in. */
struct lk_thread_call {
    size_t job;
    const struct lk_processes_row *process;
    int64_t thread;
    const char *function;       /* Of the outermost call. NULL for an MPI rank of which no thread is in a call. */
    const char *site, *file;    /* Either may be NULL. */
    const char *inner_function; /* The innermost call, if there is one inside; else NULL. */
    struct lk_awaited_party awaited[LK_MAX_AWAITED_PARTIES]; /* Ranks only, and no files. */
    size_t awaited_count;
    double start, seconds;
    int64_t polls; /* Above 0 if it stands for a loop of that many calls, none of which found anything. */
    bool is_stuck; /* Its rank is deadlocked, or waits in some cause of a hang. */
};

/* Threads that are in the same call at the same site, or ranks that are in none. */
struct lk_call_group {
    const struct lk_thread_call *first; /* That of the lowest rank. */
    struct lk_buffer ranks;             /* int64_t, rising and distinct. */
    size_t threads;
    bool has_ended;                                        /* Its ranks are in no call because they had ended. */
    bool has_other_files, has_other_peers, has_other_tags; /* Whether any thread differs from the first. */
    bool has_same_distance;                                /* All have their first peer at the same offset in ranks. */
    double start, seconds;                                 /* Of the call that has lasted longest. */
};

enum lk_hang_kind {
    LK_HANG_CYCLE,      /* Each of `waiting` waits for the next, and the last for the first. */
    LK_HANG_NOT_JOINED, /* The `awaited` ranks have not begun the collective call that `waiting` are in. */
    LK_HANG_ENDED,      /* The `awaited` ranks had ended, or were in MPI_Finalize. */
    LK_HANG_BUSY,       /* They were not waiting in MPI, and had not made the matching call. */
    LK_HANG_MISMATCH,   /* The `awaited` ranks are in another collective call on the same communicator. */
};

/* Why some ranks could not go on. The ranks are those of MPI_COMM_WORLD, as int64_t. */
struct lk_hang_cause {
    enum lk_hang_kind kind;
    size_t job;                   /* Of the first waiting rank. */
    const char *function;         /* That it is in. */
    const char *awaited_function; /* In a mismatch, the call that the awaited ranks are in. */
    struct lk_buffer waiting, awaited;
};

/* A zeroed one is empty. */
struct lk_in_flight {
    struct lk_buffer calls;  /* struct lk_thread_call, by job, rank, process and thread. */
    struct lk_buffer groups; /* struct lk_call_group, the longest call first. */
    struct lk_buffer causes; /* struct lk_hang_cause. */
    bool is_notable;         /* A rank or the command itself did not end well, or a call on a file lasted long. */
};

/* Whether the process ended by itself and without a fault. The calls that its other threads were in are of no interest.
 */
static inline bool lk_has_ended_well(const struct lk_processes_row *process)
{
    return process->ending == LEKHA_ENDING_FINALIZE ||
           (process->ending == LEKHA_ENDING_EXIT && process->ending_code <= 0);
}

void lk_in_flight_free(struct lk_in_flight *in_flight);

#endif

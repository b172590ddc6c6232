/*
 * The state of the analysis that splits MPI time into waiting and transfer. There are three methods, each in a file of
 * its own; docs/reference/measurement.md explains them. All note in summary->records.status if memory runs out.
 *
 * A world is the ranks of one MPI_COMM_WORLD, which may be several jobs. Times count from the start of one of those.
 */
#ifndef LK_REPORT_SUMMARY_WAITING_ANALYSIS_H
#define LK_REPORT_SUMMARY_WAITING_ANALYSIS_H

#include "report/summary/aggregates.h"

enum { LK_WAITING_SOURCES = LK_WAITING_FROM_TRACE + 1 };

/* The process that called MPI_Init as one rank. */
struct lk_mpi_rank {
    size_t world, job; /* In analysis->worlds, and in the summary. */
    int64_t rank, process;
    uint64_t host;
    double offset;     /* Of its job's start. */
    double start, end; /* Of its life. */
    double mpi_time;   /* Elapsed. */
    double waiting[LK_WAITING_SOURCES];
    double in_finalize; /* The part of its waiting from sums that lies in MPI_Finalize. */
    double stuck_time;  /* In a call that hangs. */
    double paired_time; /* In the calls for which the trace shows the other side. */
};

/* Its ranks are adjacent. The moments at which the samples and the trace are looked at lie `step` apart. */
struct lk_mpi_world {
    uint32_t first, count;
    bool has_several_hosts;
    bool is_cut;       /* It is cut to a window of time, for which only the samples are reliable. */
    bool lacks_events; /* Some were dropped, so the n-th send need not be that of the n-th receive. */
    double origin, step;
    uint32_t moments;
};

/* The time that a rank spent in calls that depended on one peer or group. */
struct lk_dependency {
    uint32_t waiter;
    uint32_t peer;    /* LK_NO_INDEX for a group. */
    uint64_t members; /* Of a group; 0 for the whole world. */
    uint64_t function, site;
    double collectives, seconds;
};

/* The waiting that one rank caused in one job, by one method. */
struct lk_blame {
    size_t job;
    uint32_t rank;
    enum lk_waiting_source source;
    double seconds;
    double time_sum, square_sum; /* Of the moments and their squares, weighted by the seconds. */
    double first, last;
};

struct lk_waiting_analysis {
    struct lk_summary *summary;
    struct lk_buffer ranks, worlds;
    struct lk_buffer dependencies;       /* By waiter. */
    struct lk_index by_process, by_rank; /* They number the ranks as `ranks` does. */
    struct lk_map blames;
};

static inline struct lk_mpi_rank *lk_mpi_rank_at(const struct lk_waiting_analysis *analysis, size_t index)
{
    return &LK_ITEMS(analysis->ranks, struct lk_mpi_rank)[index];
}

static inline struct lk_mpi_world *lk_world_of_rank(const struct lk_waiting_analysis *analysis, size_t index)
{
    return &LK_ITEMS(analysis->worlds, struct lk_mpi_world)[lk_mpi_rank_at(analysis, index)->world];
}

static inline bool lk_analysis_check(const struct lk_waiting_analysis *analysis, bool has_memory)
{
    return lk_records_check(&analysis->summary->records, has_memory);
}

/* The rank that owns the current row of summary->records, or LK_NO_INDEX. */
static inline uint32_t lk_mpi_rank_of_row(const struct lk_waiting_analysis *analysis)
{
    const struct lk_records *records = &analysis->summary->records;
    uint64_t key = lk_key_pair(records->job_index, lk_records_cell(records, LK_COL_PROCESS).u);
    return (uint32_t)lk_index_find(&analysis->by_process, key);
}

/* The rank with this number in the world of `member`, or LK_NO_INDEX. */
static inline uint32_t lk_mpi_peer_of(const struct lk_waiting_analysis *analysis, uint32_t member, int64_t rank)
{
    return (uint32_t)lk_index_find(&analysis->by_rank,
                                   lk_key_pair(lk_mpi_rank_at(analysis, member)->world, (uint64_t)rank));
}

/* analysis.c. Notes that `waiter` waited for `cause` around `time`, which is NAN if unknown. */
void lk_blame_rank(struct lk_waiting_analysis *analysis, enum lk_waiting_source source, uint32_t waiter, uint32_t cause,
                   double seconds, double time);

/* Gives a world its moments: multiples of `step` from `origin`, but no more than its size allows. */
void lk_choose_moments(const struct lk_waiting_analysis *analysis, struct lk_mpi_world *world, double origin,
                       double step);

/* Each sets one element of every rank's `waiting`, and blames the ranks that caused it. */
void lk_waiting_from_sums(struct lk_waiting_analysis *analysis);
void lk_waiting_from_samples(struct lk_waiting_analysis *analysis);
void lk_waiting_from_trace(struct lk_waiting_analysis *analysis);

#endif

/* What a summary says of a job's communication through MPI. docs/reference/measurement.md gives the methods. */
#ifndef LK_REPORT_SUMMARY_COMMUNICATION_H
#define LK_REPORT_SUMMARY_COMMUNICATION_H

#include "query/records/files.h"

enum { LK_MAX_LATE_RANKS = 4 };

/* What the split of MPI time rests on, from the least exact. */
enum lk_waiting_source { LK_WAITING_UNKNOWN, LK_WAITING_FROM_SUMS, LK_WAITING_FROM_SAMPLES, LK_WAITING_FROM_TRACE };

/* A rank that others waited for. */
struct lk_late_rank {
    int64_t rank;       /* In MPI_COMM_WORLD. */
    size_t job;         /* Its own job in the summary: another one if the components of one launch are coupled. */
    double seconds;     /* The part of `waiting` that it caused. */
    double from, until; /* When it caused the bulk of that, in the waiting job's time; LK_UNKNOWN if only sums tell. */
};

enum lk_size_kind { LK_POINT_TO_POINT, LK_COLLECTIVE_PARTS, LK_MESSAGE_KINDS };

struct lk_communication {
    /*
     * Means over the job's ranks, which add up to their time in MPI. A rank waits while a rank that it depends on has
     * not reached its own call. Whatever is not known to be waiting is transfer. Both are 0 if the source is unknown.
     */
    enum lk_waiting_source source;
    double waiting, transfer;
    double deadlocked; /* The part of `waiting` that no late rank caused, since the awaited ranks were stuck too. */

    struct lk_late_rank late[LK_MAX_LATE_RANKS]; /* By falling `seconds`. */
    size_t late_count;
    int64_t main_late_ranks; /* The fewest ranks that together caused three quarters of the waiting. */

    bool has_sizes;
    double sizes[LK_MESSAGE_KINDS][LK_SIZE_BINS]; /* Messages sent, and collective calls; summed over the ranks. */
};

struct lk_summary;

/*
 * communication.c. Fills each job's `communication`, the summary's `in_flight`, and the messages of its flows. It comes
 * after the components and the flows of files. Like all that follows, it notes failure in summary->records.status.
 */
void lk_read_communication(struct lk_summary *summary);

/* Its parts, in waiting/analysis.c and in_flight.c. `worlds` is from lk_world_of_each_job. */
void lk_split_mpi_time(struct lk_summary *summary, const size_t *worlds);
void lk_read_in_flight(struct lk_summary *summary, const size_t *worlds);

#endif

/* What the files that account for elapsed time share. docs/reference/measurement.md gives the method. */
#ifndef LK_REPORT_SUMMARY_ELAPSED_H
#define LK_REPORT_SUMMARY_ELAPSED_H

#include "report/summary/aggregates.h"

enum { LK_CALL_CLASSES = LK_TIME_MPI + 1 }; /* The classes of recorded calls, which `activity` has samples of. */

/* An item of summary->process_times: a process of which the log has a lifetime or elapsed time. */
struct lk_process_time {
    size_t job;
    const struct lk_processes_row *row;
    double start, end; /* Within the job's window; both are 0 if unknown. */
    bool has_elapsed, has_children;
    struct lk_elapsed elapsed;
    double summed_io_time;
    size_t last_samples; /* A number in summary->samples plus 1, or 0. */
};

/* The processes whose time counts as one: a rank with its children, a job's helpers, or all of a job without ranks. */
struct lk_process_group {
    const struct lk_process_time *members;
    size_t count;
};

/* Work of so many seconds, which was done at some time between `start` and `end`. */
struct lk_work_interval {
    double start, end, seconds;
};

/*
 * overlap.c. The longest time during which any of the work can have gone on. That is the sum of the seconds unless the
 * intervals force some work to overlap. Frees the buffer of struct lk_work_interval.
 */
double lk_longest_busy_time(struct lk_summary *summary, struct lk_buffer *work);

/* How long any of the processes ran; the job's run time if that is not known. */
double lk_group_lifetime(struct lk_summary *summary, const struct lk_job_summary *job, struct lk_process_group group);

/* samples.c. Keeps the samples of the processes that share their group with others. */
void lk_read_samples(struct lk_summary *summary, bool (*is_in_group)(const struct lk_job_summary *, int64_t rank));

/* For each class of calls, the part of the members' summed time in it during which it was the class of the group. */
void lk_sampled_shares(struct lk_summary *summary, struct lk_process_group group, double shares[LK_CALL_CLASSES]);

/* estimate.c. By how much the I/O calls of these ranks must have overlapped, going by the timestamps of their files. */
double lk_overlap_of_files(struct lk_summary *summary, size_t job, int64_t first_rank, int64_t last_rank);

/* Sets a rank's classes from its sums, with at most `io_time` in I/O. Its lifetime must be set. */
void lk_estimate_rank(struct lk_job_summary *job, struct lk_rank_load *rank, double io_time);

#endif

/* How a job ended. */
#ifndef LK_REPORT_SUMMARY_OUTCOME_H
#define LK_REPORT_SUMMARY_OUTCOME_H

#include "model/log.h"

/* Each process may be NULL. */
struct lk_outcome {
    /* The one whose ending is the job's: the command or launcher, or else a rank. One that failed comes first. */
    const struct lk_processes_row *main;

    /*
     * The rank that failed first, or without ranks the process where the failure of `main` began, or one that crashed.
     * One that exited with an error or crashed comes before those that were stopped from outside. An exit with
     * status 0 is a failure if it came before MPI_Finalize, and before the other ranks were stopped.
     */
    const struct lk_processes_row *first_failed;
    int64_t failed_ranks;
    struct lk_processes_row launcher; /* Stands for mpirun, which has no row. Only its ending is known. */

    /* Of the processes that did not exit: workers that a parent stopped before it ended well, and all others. */
    size_t stopped_workers, cut_short;
};

/* Whether it exited or reached MPI_Finalize. If not, it was killed, still runs, or ended in an unknown way. */
static inline bool lk_has_finished(const struct lk_processes_row *process)
{
    return process->ending == LEKHA_ENDING_EXIT || process->ending == LEKHA_ENDING_FINALIZE;
}

static inline bool lk_has_failed(const struct lk_processes_row *process)
{
    return process && (process->ending == LEKHA_ENDING_SIGNAL ||
                       (process->ending == LEKHA_ENDING_EXIT && process->ending_code > 0));
}

static inline bool lk_job_has_failed(const struct lk_outcome *outcome)
{
    return lk_has_failed(outcome->main) || outcome->first_failed;
}

struct lk_summary;

void lk_find_outcomes(struct lk_summary *summary);

/* Whether the job's only processes that did not exit are such workers, so that it did all its work. */
static inline bool lk_has_only_stopped_workers(const struct lk_outcome *outcome)
{
    return outcome->stopped_workers && !outcome->cut_short;
}

#endif

/* Records as Darshan keeps them: one for each rank and file, or one of rank -1 for a file that every rank has. */
#ifndef LK_QUERY_VIEWS_REDUCE_H
#define LK_QUERY_VIEWS_REDUCE_H

#include "model/log.h"

/* In each case, the processes that share a rank in a job of ours combine into that rank's record. */
enum lk_reduction {
    LK_REDUCE_PER_RANK, /* No more than that. */
    LK_REDUCE_MPI,      /* In our own MPI jobs, a record that every rank has becomes one of rank -1,
                           unless the job's metadata has shared_reduction=off. */
    LK_REDUCE_ALL,      /* So it does in every job, as darshan-merge --shared-redux has it. */
};

/*
 * Makes the view, as query/views/view.h describes. New rows of rank -1 come first; others keep their order.
 * Only Darshan's modules are reduced over ranks, and of those not HEATMAP, APMPI and APXC. Events stay as they are.
 */
enum lekha_status lk_reduce(struct lekha_log **log, enum lk_reduction reduction);

#endif

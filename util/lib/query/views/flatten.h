/*
 * A log of several jobs seen as one, job 0, as Darshan's text and format need it.
 *
 * The job starts with the earliest and ends with the latest, and times count from that start. The ranks and processes
 * of each job follow those of the jobs before it; rank -1 stays. Heatmaps are re-binned to at most 200 bins of
 * one width. The command and the ids are those of the first job.
 */
#ifndef LK_QUERY_VIEWS_FLATTEN_H
#define LK_QUERY_VIEWS_FLATTEN_H

#include "model/log.h"

/* Makes the view, as query/views/view.h describes. Reduce and select first, as both need the jobs. */
enum lekha_status lk_flatten(struct lekha_log **log);

/* What is added to a job's ranks, process numbers and times. */
struct lk_placement {
    int64_t first_rank, first_process;
    double delay;
};

/* For a job of the log that `flat` was made from. Zeros if lk_flatten left that log as it was. */
struct lk_placement lk_flatten_placement(const struct lekha_log *flat, int64_t job);

/* Without a view: sets `first_rank` and `delay` for each job of a catalog that has some, and returns the one job. */
struct lk_jobs_row lk_place_jobs(const struct lk_catalog *from, struct lk_placement *placements);

#endif

#ifndef LK_REPORT_CHARTS_PARTS_H
#define LK_REPORT_CHARTS_PARTS_H

#include "report/charts.h"

enum { LK_CHART_CELLS = 256 }; /* Along an axis of time or ranks. */

/* Where a job lies on the shared axes. Starts zeroed. */
struct lk_seat {
    const struct lk_jobs_row *job; /* NULL if the catalog lacks it. */
    double first_rank, delay;
    int64_t ranks;
    double latest; /* No time of the job can be later. */
};

void lk_seat_find(const struct lk_charts *charts, int64_t job, struct lk_seat *seat);

/* Moves to the job of a row, and tells whether that has such a rank. */
static inline bool lk_seat_take(const struct lk_charts *charts, int64_t job, int64_t rank, struct lk_seat *seat)
{
    if (!seat->job || seat->job->job != job)
        lk_seat_find(charts, job, seat);
    return rank >= 0 && rank < seat->ranks;
}

static inline struct lk_stretch lk_rank_at(const struct lk_seat *seat, int64_t rank)
{
    return (struct lk_stretch){seat->first_rank + (double)rank, seat->first_rank + (double)rank};
}

/* Hands each batch of a table to `add`, which gives false if memory ran out. */
enum lekha_status lk_charts_scan(struct lk_charts *charts, const struct lekha_table *table,
                                 bool (*add)(struct lk_charts *, const struct lekha_batch *, void *), void *context);

enum lekha_status lk_chart_heatmaps(struct lk_charts *charts);
enum lekha_status lk_chart_trace(struct lk_charts *charts, const uint64_t *files, size_t file_count);
enum lekha_status lk_chart_spans(struct lk_charts *charts, const uint64_t *files, size_t file_count);
enum lekha_status lk_chart_messages(struct lk_charts *charts);
enum lekha_status lk_chart_frames(struct lk_charts *charts);

#endif

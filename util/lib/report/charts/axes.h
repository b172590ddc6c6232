/* What the files of the charts share. A lack of memory is noted in charts->records. */
#ifndef LK_REPORT_CHARTS_AXES_H
#define LK_REPORT_CHARTS_AXES_H

#include "report/charts.h"

#define LK_FINEST_BIN 1e-8 /* Seconds. */

/* Those of the job of the row that charts->records is at. */
static inline const struct lk_job_axes *lk_current_axes(const struct lk_charts *charts)
{
    return &charts->jobs[charts->records.job_index];
}

static inline bool lk_axes_have_rank(const struct lk_job_axes *axes, int64_t rank)
{
    return rank >= 0 && rank < axes->ranks;
}

/* rank_runs.c. The first takes the ranks of a selection's note, and returns false if memory ran out. */
bool lk_close_rank_gaps(struct lk_job_axes *axes, const struct lk_buffer *ranges, struct lk_buffer *runs);
int64_t lk_row_among_runs(const struct lk_job_axes *axes, int64_t rank);

/* Where a rank lies in the grids of some maps. */
static inline struct lk_stretch lk_row_in(const struct lk_time_maps *maps, const struct lk_job_axes *axes, int64_t rank)
{
    double row = (double)(axes->first_rank + (axes->runs ? lk_row_among_runs(axes, rank) : rank)) - maps->first_rank;
    return (struct lk_stretch){row, row};
}

/* Goes through the maps that a job is drawn in. */
#define LK_EACH_MAPS(name, axes) \
    for (struct lk_time_maps *const *name##_at = (axes)->maps, *name; (name = *name##_at); name##_at++)

/* From the start of its first cell to the end of its last. */
static inline struct lk_stretch lk_axis_extent(const struct lk_axis *axis)
{
    return (struct lk_stretch){(double)axis->first * axis->step, (double)axis->end * axis->step};
}

/* Opens a grid of at most `cells` over the shown times and ranks, as fine as that allows. `unit` is in seconds. */
bool lk_open_rank_map(const struct lk_time_maps *maps, struct lk_grid *grid, double unit, int64_t cells);

/* Numbers the first files of the summary that moved bytes, up to `count`; only those of `among`, unless it is empty. */
void lk_choose_files(struct lk_charts *charts, size_t count, const struct lk_index *among, struct lk_index *chosen);

/* Sets `jobs`, `ranks`, `seconds` and `has_own_times`, and gives the jobs their maps. */
void lk_place_jobs_on_axes(struct lk_charts *charts);

void lk_chart_ranks(struct lk_charts *charts);
void lk_chart_io(struct lk_charts *charts);
void lk_chart_activity(struct lk_charts *charts);
void lk_chart_spans(struct lk_charts *charts);
void lk_chart_messages(struct lk_charts *charts);
void lk_chart_frames(struct lk_charts *charts);

#endif

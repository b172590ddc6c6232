/* What the processes were doing over time, from the samples that every run has. */
#include "report/charts/axes.h"

#include <math.h>

#define NUDGE 1e-3 /* In steps. Moments often lie on the edges of cells, where rounding would scatter them. */

/* A sample stands for one step around its moment. Samples as fine as the chart's unit stay whole, so cells are even. */
static bool add_sample(struct lk_charts *charts, struct lk_time_maps *maps, int class, double moment, double step)
{
    const struct lk_job_axes *axes = lk_current_axes(charts);
    struct lk_activity_chart *chart = &maps->activity;
    if (moment < axes->window.from || moment >= axes->window.to)
        return true;
    maps->data_end = fmax(maps->data_end, axes->delay + moment + step);
    double delay = axes->delay - maps->first_second;
    struct lk_stretch time = {fmax(moment - step / 2, axes->window.from), fmin(moment + step / 2, axes->window.to)};
    time = (struct lk_stretch){(delay + time.from) / chart->seconds, (delay + time.to) / chart->seconds};
    if (fabs(step / chart->seconds - 1) < NUDGE)
        time.from = time.to = (delay + moment) / chart->seconds + NUDGE;
    return lk_grid_add(&chart->grids[class / 2], time, lk_row_in(maps, axes, charts->records.rank), class % 2,
                       step * LK_ACTIVITY_UNITS);
}

static bool add_samples(struct lk_charts *charts, struct lk_time_maps *maps, double start, double step)
{
    static const int columns[LK_ACTIVITY_CLASSES] = {[LK_TIME_READING] = LK_COL(activity, reading),
                                                     [LK_TIME_WRITING] = LK_COL(activity, writing),
                                                     [LK_TIME_SYNCING] = LK_COL(activity, syncing),
                                                     [LK_TIME_METADATA] = LK_COL(activity, metadata),
                                                     [LK_TIME_MPI] = LK_COL(activity, mpi)};
    struct lk_activity_chart *chart = &maps->activity;
    chart->seconds = chart->seconds ?: step;
    for (struct lk_grid *grid = chart->grids; grid < chart->grids + LK_COUNT_OF(chart->grids); grid++)
        if (!grid->cells && !lk_open_rank_map(maps, grid, chart->seconds, maps->cells / 2))
            return false;
    for (int class = 0; class < LK_ACTIVITY_CLASSES; class ++) {
        int64_t cell = lk_records_cell(&charts->records, columns[class]).i;
        for (uint32_t mask = cell > 0 ? (uint32_t)cell : 0; mask; mask &= mask - 1)
            if (!add_sample(charts, maps, class, start + __builtin_ctz(mask) * step, step))
                return false;
    }
    return true;
}

static bool add_row(struct lk_charts *charts, struct lk_records *records)
{
    const struct lk_job_axes *axes = lk_current_axes(charts);
    double start = LK_CELL(records, activity, start).f, step = LK_CELL(records, activity, step).f;
    if (!lk_axes_have_rank(axes, records->rank) || !(step >= LK_FINEST_BIN && step < axes->latest) ||
        !(fabs(start) < axes->latest)) {
        charts->impossible_rows += !lk_is_helper(&charts->summary->jobs[records->job_index], records->rank);
        return true;
    }
    LK_EACH_MAPS(maps, axes)
        if (!add_samples(charts, maps, start, step))
            return false;
    return true;
}

void lk_chart_activity(struct lk_charts *charts)
{
    struct lk_records *records = &charts->records;
    for (lk_records_start(records, LK_TABLE(activity)); lk_records_next(records);)
        lk_records_check(records, add_row(charts, records));

    /* Samples past the run's end may have grown some of the grids, and all must have the same cells. */
    for (struct lk_time_maps *maps = charts->maps; maps < charts->maps + charts->map_count; maps++) {
        struct lk_grid *grids = maps->activity.grids, *end = grids + LK_COUNT_OF(maps->activity.grids);
        for (struct lk_grid *grid = grids; !records->status && grids->cells && grid < end; grid++)
            for (const struct lk_grid *other = grids; other < end; other++)
                lk_records_check(records,
                                 lk_grid_add(grid, lk_axis_extent(&other->x), lk_axis_extent(&other->y), 0, 0));
    }
}

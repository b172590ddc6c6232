/* The part of the axes that the charts show, and the reading of all charts. */
#include "query/views/selection_note.h"
#include "report/charts/axes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MIN_MAP_COLUMNS = 256, MAX_MAP_COLUMNS = 2048 };

static void widen(struct lk_stretch *whole, struct lk_stretch part, double offset)
{
    if (part.from < part.to)
        *whole = (struct lk_stretch){fmin(whole->from, offset + part.from), fmax(whole->to, offset + part.to)};
}

static struct lk_stretch selected_ranks(const struct lk_selection_note *note, int64_t ranks)
{
    struct lk_stretch hull = {note->has_ranks ? INFINITY : 0, note->has_ranks ? 0 : (double)ranks};
    LK_EACH(const struct lk_rank_range, range, note->ranks)
        widen(&hull, (struct lk_stretch){fmax((double)range->first, 0), (double)MIN(range->last, ranks - 1) + 1}, 0);
    return hull;
}

static void fit_maps_to_job(struct lk_time_maps *maps, const struct lk_job_axes *axes, double end)
{
    widen(&maps->shown_time, (struct lk_stretch){axes->window.from, fmin(axes->window.to, end)}, axes->delay);
    maps->latest_shown = fmax(maps->latest_shown, axes->delay + axes->window.to);
    widen(&maps->shown_ranks, axes->rows, (double)axes->first_rank);
}

/* A selection that leaves nothing keeps the whole axes. */
static void fit_axes(struct lk_charts *charts)
{
    const struct lk_catalog *catalog = &charts->summary->log->catalog;
    struct lk_selection_note *notes = lk_selection_notes_read(catalog);
    for (struct lk_time_maps *maps = charts->maps; maps < charts->maps + charts->map_count; maps++)
        maps->shown_time = maps->shown_ranks = (struct lk_stretch){INFINITY, 0};
    for (size_t i = 0; lk_records_check(&charts->records, notes) && i < charts->summary->job_count; i++) {
        const struct lk_job_summary *job = &charts->summary->jobs[i];
        struct lk_job_axes *axes = &charts->jobs[i];
        double end = job->row->run_time > 0 ? job->row->run_time : isfinite(job->window.until) ? INFINITY : 0;
        axes->window = (struct lk_stretch){fmax(job->window.from, 0), fmin(job->window.until, axes->latest)};
        axes->rows = axes->selected_ranks = selected_ranks(&notes[i], MIN(axes->ranks, INT32_MAX));
        if (charts->summary->job_count == 1 && axes->rows.from < axes->rows.to)
            lk_records_check(&charts->records, lk_close_rank_gaps(axes, &notes[i].ranks, &charts->rank_runs));
        fit_maps_to_job(charts->maps, axes, end);
        LK_EACH_MAPS(maps, axes)
            fit_maps_to_job(maps, axes, end);
    }
    lk_selection_notes_free(notes, catalog);
    for (struct lk_time_maps *maps = charts->maps; maps < charts->maps + charts->map_count; maps++) {
        if (!maps->shown_time.to)
            maps->shown_time = (struct lk_stretch){0, maps == charts->maps ? charts->seconds : 0};
        if (!maps->shown_ranks.to)
            maps->shown_ranks = (struct lk_stretch){0, (double)MIN(MAX(charts->ranks, 1), INT32_MAX)};
    }
}

bool lk_open_rank_map(const struct lk_time_maps *maps, struct lk_grid *grid, double unit, int64_t cells)
{
    int64_t rows = 1;
    while ((double)rows < maps->shown_ranks.to - maps->shown_ranks.from && rows * MIN_MAP_COLUMNS < cells)
        rows *= 2;
    struct lk_stretch time = {fmax(maps->shown_time.from - maps->first_second, 0) / unit,
                              fmax(maps->shown_time.to - maps->first_second, 0) / unit};
    struct lk_stretch ranks = {fmax(maps->shown_ranks.from - maps->first_rank, 0),
                               fmax(maps->shown_ranks.to - maps->first_rank, 0)};
    return lk_grid_open(grid, MIN(cells / rows, MAX_MAP_COLUMNS), rows) && lk_grid_add(grid, time, ranks, 0, 0);
}

void lk_choose_files(struct lk_charts *charts, size_t count, const struct lk_index *among, struct lk_index *chosen)
{
    LK_EACH(const struct lk_item, file, charts->summary->items[LK_FILES])
        if (chosen->count < count && lk_both_directions(file->bytes) > 0 &&
            (!among->count || lk_index_find(among, file->id) >= 0))
            lk_records_check(&charts->records, lk_index_add(chosen, file->id) >= 0);
}

enum lekha_status lk_charts_read(const struct lk_summary *summary, struct lk_charts *charts)
{
    struct lekha_log *log = summary->log;
    *charts = (struct lk_charts){.summary = summary, .records.log = log, .map_count = 1};
    if (!summary->job_count)
        return LEKHA_OK;
    charts->jobs = calloc(summary->job_count, sizeof *charts->jobs);
    if (lk_records_check(&charts->records, charts->jobs)) {
        lk_place_jobs_on_axes(charts);
        fit_axes(charts);
        lk_chart_ranks(charts);
        lk_chart_activity(charts);
        lk_chart_io(charts);
        if (!lekha_has_rows(log, LK_TABLE(heatmap)) && !lekha_has_rows(log, LK_TABLE(trace)))
            lk_chart_spans(charts);
        lk_chart_messages(charts);
        lk_chart_frames(charts);
    }
    charts->impossible_rows += (int64_t)charts->records.orphans;
    return charts->records.status;
}

void lk_charts_free(struct lk_charts *charts)
{
    for (struct lk_time_maps *maps = charts->maps; maps < charts->maps + charts->map_count; maps++) {
        for (size_t i = 0; i < LK_MAX_HEATMAPS; i++)
            lk_grid_free(&maps->heatmaps[i].grid);
        for (size_t i = 0; i < LK_COUNT_OF(maps->activity.grids); i++)
            lk_grid_free(&maps->activity.grids[i]);
        free(maps->rank_bars);
        maps->rank_bars = NULL;
    }
    for (size_t file = 0; file < LK_MAX_PLOTTED_FILES; file++)
        for (size_t i = 0; i < LK_INTERFACE_COUNT; i++)
            lk_grid_free(&charts->offsets[file][i].grid);
    lk_grid_free(&charts->messages);
    lk_map_free(&charts->series);
    lk_buffer_free(&charts->rank_runs);
    free(charts->jobs);
    charts->jobs = NULL;
}

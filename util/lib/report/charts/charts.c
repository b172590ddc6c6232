/* The part of the axes that the charts show, and the bars of time by rank. */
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
    widen(&maps->shown_ranks, axes->selected_ranks, (double)axes->first_rank);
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
        axes->selected_ranks = selected_ranks(&notes[i], MIN(axes->ranks, INT32_MAX));
        fit_maps_to_job(charts->maps, axes, end);
        if (axes->maps)
            fit_maps_to_job(axes->maps, axes, end);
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
    return lk_grid_open(grid, MIN(cells / rows, MAX_MAP_COLUMNS), rows) &&
           lk_grid_add(grid, (struct lk_stretch){maps->shown_time.from / unit, maps->shown_time.to / unit},
                       maps->shown_ranks, 0, 0);
}

static void offer_rank(struct lk_rank_bar *bar, const struct lk_job_summary *job, const struct lk_rank_load *rank)
{
    double lead = bar->job ? lk_io_time(&rank->load) - lk_io_time(&bar->shown->load) : 1;
    if (lead > 0 || (lead == 0 && rank->load.mpi > bar->shown->load.mpi))
        *bar = (struct lk_rank_bar){job, rank};
}

/* Otherwise a rank that is not listed may be one that the selection left out. */
static bool has_all_shown_ranks(const struct lk_charts *charts, const struct lk_job_summary *job)
{
    return job->ranks == job->rank_limit ||
           (charts->summary->job_count == 1 &&
            (double)job->ranks == charts->maps->shown_ranks.to - charts->maps->shown_ranks.from);
}

/* `first_bar_rank` is the job's own number for the first rank of bar 0. */
static void offer_ranks(struct lk_charts *charts, const struct lk_job_summary *job, int64_t first_bar_rank)
{
    size_t next = 0;
    while (next < job->listed_count && job->listed[next].rank < first_bar_rank)
        next++;
    for (int64_t rank = MAX(first_bar_rank, 0), bar;
         rank < job->rank_limit && (bar = (rank - first_bar_rank) / charts->ranks_per_bar) < LK_RANK_BARS;) {
        int64_t end = MIN(job->rank_limit, (bar + 1) * charts->ranks_per_bar + first_bar_rank), unlisted = end - rank;
        for (; next < job->listed_count && job->listed[next].rank < end; next++, unlisted--)
            offer_rank(&charts->rank_bars[bar], job, &job->listed[next]);
        if (unlisted > 0 && has_all_shown_ranks(charts, job))
            offer_rank(&charts->rank_bars[bar], job, &job->unlisted);
        rank = end;
    }
}

static void chart_ranks(struct lk_charts *charts)
{
    while ((double)(charts->ranks_per_bar * LK_RANK_BARS) <
           charts->maps->shown_ranks.to - charts->maps->shown_ranks.from)
        charts->ranks_per_bar *= 2;
    for (size_t i = 0; i < charts->summary->job_count; i++) {
        const struct lk_job_summary *job = &charts->summary->jobs[i];
        if ((job->has_io_time || job->has_mpi) && charts->jobs[i].ranks)
            offer_ranks(charts, job, (int64_t)charts->maps->shown_ranks.from - charts->jobs[i].first_rank);
    }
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
    *charts = (struct lk_charts){.summary = summary, .records.log = log, .ranks_per_bar = 1, .map_count = 1};
    if (!summary->job_count)
        return LEKHA_OK;
    charts->jobs = calloc(summary->job_count, sizeof *charts->jobs);
    if (lk_records_check(&charts->records, charts->jobs)) {
        lk_place_jobs_on_axes(charts);
        fit_axes(charts);
        chart_ranks(charts);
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
    }
    for (size_t file = 0; file < LK_MAX_PLOTTED_FILES; file++)
        for (size_t i = 0; i < LK_INTERFACE_COUNT; i++)
            lk_grid_free(&charts->offsets[file][i].grid);
    lk_grid_free(&charts->messages);
    lk_map_free(&charts->series);
    free(charts->jobs);
    charts->jobs = NULL;
}

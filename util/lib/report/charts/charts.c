/* The axes that all charts share. */
#include "report/charts/parts.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define MAX_SECONDS 1e10 /* More is no time, and would not fit a grid. */

void lk_seat_find(const struct lk_charts *charts, int64_t job, struct lk_seat *seat)
{
    const struct lk_catalog *catalog = &charts->log->catalog;
    *seat = (struct lk_seat){.job = lk_catalog_job(catalog, job)};
    if (!seat->job)
        return;
    const struct lk_placement *placement = &charts->placements[seat->job - LK_CATALOG_ROWS(catalog, jobs)];
    if (placement->first_rank < 0 || placement->first_rank > INT32_MAX ||
        !(placement->delay >= 0 && placement->delay < MAX_SECONDS))
        return;
    seat->first_rank = (double)placement->first_rank;
    seat->delay = placement->delay;
    seat->ranks = MIN(MAX(seat->job->nprocs, 1), INT32_MAX);
    /* Run times may be in whole seconds, and the last bin of a heatmap may reach past the end. */
    seat->latest = seat->job->run_time > 0 ? fmin(2 * seat->job->run_time + 60, MAX_SECONDS) : MAX_SECONDS;
}

enum lekha_status lk_charts_scan(struct lk_charts *charts, const struct lekha_table *table,
                                 bool (*add)(struct lk_charts *, const struct lekha_batch *, void *), void *context)
{
    struct lekha_scan *scan = lekha_scan_open(charts->log, table);
    bool added = true;
    for (const struct lekha_batch *batch; added && (batch = lekha_scan_next(scan));)
        added = add(charts, batch, context);
    return lekha_scan_close(scan) ?: added ? LEKHA_OK : lk_no_memory(&charts->log->error);
}

enum lekha_status lk_charts_read(struct lekha_log *log, const uint64_t *files, size_t file_count,
                                 struct lk_charts *charts)
{
    size_t jobs = LK_CATALOG_COUNT(&log->catalog, jobs);
    *charts = (struct lk_charts){.log = log};
    if (!jobs)
        return LEKHA_OK;
    if (!(charts->placements = calloc(jobs, sizeof *charts->placements)))
        return lk_no_memory(&log->error);
    struct lk_jobs_row whole = lk_place_jobs(&log->catalog, charts->placements);
    charts->ranks = whole.nprocs;
    charts->seconds = whole.run_time < MAX_SECONDS ? whole.run_time : 0;
    enum lekha_status status = lk_chart_heatmaps(charts) ?: lk_chart_trace(charts, files, file_count);
    if (!lekha_has_rows(log, LK_TABLE(heatmap)) && !lekha_has_rows(log, LK_TABLE(trace)))
        status = status ?: lk_chart_spans(charts, files, file_count);
    return status ?: lk_chart_messages(charts) ?: lk_chart_frames(charts);
}

void lk_charts_free(struct lk_charts *charts)
{
    for (size_t i = 0; i < LK_MAX_HEATMAPS; i++)
        lk_grid_free(&charts->heatmaps[i].grid);
    for (size_t layer = 0; layer < LK_LAYER_COUNT; layer++) {
        lk_grid_free(&charts->traced[layer].grid);
        for (size_t file = 0; file < LK_MAX_PLOTTED_FILES; file++)
            lk_grid_free(&charts->offsets[file][layer].grid);
    }
    lk_grid_free(&charts->messages);
    lk_map_free(&charts->series);
    free(charts->placements);
    charts->placements = NULL;
}

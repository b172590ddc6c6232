/* The axes that all charts share, and the bars of time by rank. */
#include "report/charts/axes.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

static void offer_rank(struct lk_rank_bar *bar, const struct lk_job_summary *job, const struct lk_rank_load *rank)
{
    double lead = bar->job ? lk_io_time(&rank->load) - lk_io_time(&bar->shown->load) : 1;
    if (lead > 0 || (lead == 0 && rank->load.mpi > bar->shown->load.mpi))
        *bar = (struct lk_rank_bar){job, rank};
}

static void offer_ranks(struct lk_charts *charts, const struct lk_job_summary *job, int64_t first_rank)
{
    size_t next = 0;
    for (int64_t rank = 0, bar;
         rank < job->rank_limit && (bar = (first_rank + rank) / charts->ranks_per_bar) < LK_RANK_BARS;) {
        int64_t end = MIN(job->rank_limit, (bar + 1) * charts->ranks_per_bar - first_rank), unlisted = end - rank;
        for (; next < job->listed_count && job->listed[next].rank < end; next++, unlisted--)
            offer_rank(&charts->rank_bars[bar], job, &job->listed[next]);
        if (unlisted > 0 && job->ranks == job->rank_limit)
            offer_rank(&charts->rank_bars[bar], job, &job->unlisted);
        rank = end;
    }
}

static void chart_ranks(struct lk_charts *charts)
{
    while (charts->ranks_per_bar * LK_RANK_BARS < MIN(charts->ranks, INT32_MAX))
        charts->ranks_per_bar *= 2;
    for (size_t i = 0; i < charts->summary->job_count; i++) {
        const struct lk_job_summary *job = &charts->summary->jobs[i];
        if ((job->has_io_time || job->has_mpi) && charts->jobs[i].ranks)
            offer_ranks(charts, job, charts->jobs[i].first_rank);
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
    *charts = (struct lk_charts){.summary = summary, .records.log = log, .ranks_per_bar = 1};
    if (!summary->job_count)
        return LEKHA_OK;
    charts->jobs = calloc(summary->job_count, sizeof *charts->jobs);
    if (lk_records_check(&charts->records, charts->jobs)) {
        lk_place_jobs_on_axes(charts);
        chart_ranks(charts);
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
    for (size_t i = 0; i < LK_MAX_HEATMAPS; i++)
        lk_grid_free(&charts->heatmaps[i].grid);
    for (size_t file = 0; file < LK_MAX_PLOTTED_FILES; file++)
        for (size_t i = 0; i < LK_INTERFACE_COUNT; i++)
            lk_grid_free(&charts->offsets[file][i].grid);
    lk_grid_free(&charts->messages);
    lk_map_free(&charts->series);
    free(charts->jobs);
    charts->jobs = NULL;
}

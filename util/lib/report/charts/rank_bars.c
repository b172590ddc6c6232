/* The bars of time by rank. */
#include "report/charts/axes.h"

#include <stdlib.h>
#include <sys/param.h>

static void offer_rank(struct lk_rank_bar *bar, const struct lk_job_summary *job, const struct lk_rank_load *rank)
{
    double lead = bar->job ? lk_io_time(&rank->load) - lk_io_time(&bar->shown->load) : 1;
    if (lead > 0 || (lead == 0 && rank->load.mpi > bar->shown->load.mpi))
        *bar = (struct lk_rank_bar){job, rank};
}

/* Otherwise a rank that is not listed may be one that the selection left out. */
static bool has_all_shown_ranks(const struct lk_job_summary *job, const struct lk_job_axes *axes)
{
    return job->ranks == job->rank_limit || (double)job->ranks == axes->rows.to - axes->rows.from;
}

static void offer_run(struct lk_time_maps *maps, const struct lk_job_summary *job, const struct lk_job_axes *axes,
                      struct lk_rank_run run, size_t *next_listed)
{
    /* The job's number for the rank that would be first in bar 0, if the run reached back so far. */
    int64_t first_bar_rank = (int64_t)maps->shown_ranks.from - axes->first_rank + run.first - run.row;
    int64_t limit = MIN(job->rank_limit, run.end), rank = run.first, bar;
    size_t next = *next_listed;
    while (next < job->listed_count && job->listed[next].rank < rank)
        next++;
    while (rank < limit && (bar = (rank - first_bar_rank) / maps->ranks_per_bar) < maps->bar_count) {
        int64_t end = MIN(limit, (bar + 1) * maps->ranks_per_bar + first_bar_rank), unlisted = end - rank;
        for (; next < job->listed_count && job->listed[next].rank < end; next++, unlisted--)
            offer_rank(&maps->rank_bars[bar], job, &job->listed[next]);
        if (unlisted > 0 && has_all_shown_ranks(job, axes))
            offer_rank(&maps->rank_bars[bar], job, &job->unlisted);
        rank = end;
    }
    *next_listed = next;
}

static void offer_ranks(struct lk_time_maps *maps, const struct lk_job_summary *job, const struct lk_job_axes *axes)
{
    struct lk_stretch rows = axes->rows;
    size_t next = 0;
    for (size_t i = 0; i < axes->run_count; i++)
        offer_run(maps, job, axes, axes->runs[i], &next);
    if (!axes->runs && rows.from < rows.to)
        offer_run(maps, job, axes, (struct lk_rank_run){(int64_t)rows.from, (int64_t)rows.to, (int64_t)rows.from},
                  &next);
}

static bool open_rank_bars(struct lk_time_maps *maps, int64_t most)
{
    int64_t ranks = (int64_t)(maps->shown_ranks.to - maps->shown_ranks.from);
    for (maps->ranks_per_bar = 1; maps->ranks_per_bar * most < ranks;)
        maps->ranks_per_bar *= 2;
    maps->rank_bars = calloc((size_t)most, sizeof *maps->rank_bars);
    maps->bar_count = maps->rank_bars ? howmany(ranks, maps->ranks_per_bar) : 0;
    return maps->rank_bars;
}

void lk_chart_ranks(struct lk_charts *charts)
{
    for (size_t i = charts->has_own_times; i < charts->map_count; i++)
        if (!lk_records_check(&charts->records, open_rank_bars(&charts->maps[i], i ? LK_OWN_RANK_BARS : LK_RANK_BARS)))
            return;
    for (size_t i = 0; i < charts->summary->job_count; i++) {
        const struct lk_job_summary *job = &charts->summary->jobs[i];
        if (job->has_io_time || job->has_mpi)
            LK_EACH_MAPS(maps, &charts->jobs[i])
                offer_ranks(maps, job, &charts->jobs[i]);
    }
}

/* Jobs, components, who fed whom, and the time of the ranks. */
#include "base/order.h"
#include "export/html/data.h"
#include "report/recorded.h"

#include <stdlib.h>
#include <sys/param.h>

enum { RANK_BARS = 256, FILES_OF_A_FLOW = 3 };

static void put_load(struct lk_json *json, const char *key, const struct lk_job_summary *job, struct lk_rank_load rank)
{
    lk_json_object(json, key);
    lk_html_amount(json, "rank", (double)rank.rank);
    lk_json_array(json, "parts");
    for (enum lk_time_part part = 0; part < LK_TIME_PARTS; part++)
        lk_html_amount(json, NULL, lk_recorded_time(job, &rank.load, part));
    lk_json_end_array(json);
    lk_json_end_object(json);
}

static void put_job(struct lk_json *json, const struct lk_job_summary *job, const struct lk_placement *placement)
{
    const struct lk_jobs_row *row = job->row;
    lk_json_object(json, NULL);
    lk_json_i64(json, "component", (int64_t)job->component);
    lk_html_text(json, "command", row->command);
    lk_html_text(json, "source", row->source);
    lk_html_amount(json, "id", (double)row->job_id);
    lk_html_amount(json, "start", row->start_sec > 0 ? (double)row->start_sec : LK_UNKNOWN);
    lk_json_real(json, "delay", placement->delay);
    lk_html_amount(json, "runTime", job->run_time);
    lk_json_i64(json, "firstRank", placement->first_rank);
    lk_html_amount(json, "ranks", (double)job->ranks);
    lk_html_amount(json, "activeRanks", (double)lk_recorded_active_ranks(job));
    lk_json_bool(json, "isEstimate", job->is_estimate);
    lk_html_amounts(json, "bytes", lk_recorded_bytes(job, &job->total), LK_SIDES);
    put_load(json, "slowestIo", job, job->slowest_io);
    put_load(json, "slowestMpi", job, job->slowest_mpi);
    put_load(json, "mean", job, (struct lk_rank_load){LK_UNKNOWN, lk_mean_load(job)});
    lk_json_end_object(json);
}

static void put_component(struct lk_json *json, const char *key, const struct lk_component_summary *component)
{
    lk_json_object(json, key);
    lk_html_text(json, "name", component->name);
    lk_json_i64(json, "jobs", (int64_t)component->jobs);
    lk_html_amount(json, "ranks", (double)component->ranks);
    lk_html_amount(json, "runTime", component->run_time);
    lk_html_amount(json, "ioTime", component->io_time);
    lk_html_amount(json, "mpiTime", component->mpi_time);
    lk_html_amounts(json, "bytes", component->bytes, LK_SIDES);
    lk_json_end_object(json);
}

static void put_flow(struct lk_json *json, const struct lk_flow *flow)
{
    size_t files = LK_ITEM_COUNT(flow->files, const char *);
    lk_json_object(json, NULL);
    lk_json_i64(json, "producer", (int64_t)flow->producer);
    lk_json_i64(json, "consumer", (int64_t)flow->consumer);
    lk_html_amount(json, "bytes", flow->read.bytes);
    lk_json_i64(json, "fileCount", (int64_t)files);
    lk_json_array(json, "files");
    for (size_t i = 0; i < MIN(files, FILES_OF_A_FLOW); i++)
        lk_html_text(json, NULL, LK_ITEMS(flow->files, const char *)[i]);
    lk_json_end_array(json);
    lk_json_end_object(json);
}

/* A bar stands for `step` ranks, and shows the one with the most I/O time, so that no straggler is averaged away. */
struct rank_bars {
    int64_t step;
    struct bar {
        const struct lk_job_summary *job;
        struct lk_rank_load shown;
    } bars[RANK_BARS];
};

static void offer_rank(struct bar *bar, const struct lk_job_summary *job, struct lk_rank_load rank)
{
    double lead = lk_io_time(&rank.load) - lk_io_time(&bar->shown.load);
    if (!bar->job || lead > 0 || (lead == 0 && rank.load.mpi > bar->shown.load.mpi))
        *bar = (struct bar){job, rank};
}

static void offer_job(struct rank_bars *all, const struct lk_job_summary *job, int64_t first_rank)
{
    size_t next = 0;
    for (int64_t rank = 0; rank < job->ranks;) {
        int64_t number = (first_rank + rank) / all->step;
        if (number >= RANK_BARS)
            return;
        int64_t end = MIN(job->ranks, (number + 1) * all->step - first_rank), unlisted = end - rank;
        for (; next < job->listed_count && job->listed[next].rank < end; next++, unlisted--)
            offer_rank(&all->bars[number], job, job->listed[next]);
        if (unlisted > 0)
            offer_rank(&all->bars[number], job, (struct lk_rank_load){LK_UNKNOWN, job->other});
        rank = end;
    }
}

static void put_rank_bars(struct lk_json *json, const struct lk_summary *summary, const struct lk_charts *charts)
{
    struct rank_bars all = {.step = 1};
    while (all.step * RANK_BARS < MIN(charts->ranks, INT32_MAX))
        all.step *= 2;
    for (size_t i = 0; i < summary->job_count; i++)
        if ((summary->jobs[i].has_io_time || summary->jobs[i].has_mpi) && charts->placements[i].first_rank >= 0)
            offer_job(&all, &summary->jobs[i], charts->placements[i].first_rank);
    lk_json_i64(json, "ranksPerBar", all.step);
    lk_json_array(json, "rankBars");
    for (int64_t i = 0; i < RANK_BARS && i * all.step < charts->ranks; i++) {
        if (all.bars[i].job)
            put_load(json, NULL, all.bars[i].job, all.bars[i].shown);
        else
            lk_json_string(json, NULL, NULL);
    }
    lk_json_end_array(json);
}

static int by_falling_run_time(const void *left, const void *right, void *jobs)
{
    size_t i = *(const size_t *)left, j = *(const size_t *)right;
    double a = ((struct lk_job_summary *)jobs)[i].run_time, b = ((struct lk_job_summary *)jobs)[j].run_time;
    return LK_COMPARE(b, a) ?: LK_COMPARE(i, j);
}

/* The longest jobs of the first `components`. */
static bool put_jobs(struct lk_json *json, const struct lk_summary *summary, const struct lk_charts *charts,
                     size_t components)
{
    size_t *order = calloc(summary->job_count + 1, sizeof *order);
    if (!order)
        return false;
    for (size_t i = 0; i < summary->job_count; i++)
        order[i] = i;
    qsort_r(order, summary->job_count, sizeof *order, by_falling_run_time, summary->jobs);
    uint64_t limit = lk_html_size(json) + LK_HTML_LIST_BYTES;
    lk_json_array(json, "jobs");
    for (size_t i = 0; i < summary->job_count && lk_html_size(json) < limit; i++)
        if (summary->jobs[order[i]].component < components)
            put_job(json, &summary->jobs[order[i]], &charts->placements[order[i]]);
    lk_json_end_array(json);
    free(order);
    return true;
}

bool lk_html_jobs(struct lk_json *json, const struct lk_summary *summary, const struct lk_charts *charts)
{
    put_component(json, "total", &summary->total);
    lk_json_i64(json, "componentCount", (int64_t)summary->component_count);
    lk_json_i64(json, "flowCount", (int64_t)LK_ITEM_COUNT(summary->flows, struct lk_flow));

    uint64_t limit = lk_html_size(json) + LK_HTML_LIST_BYTES;
    size_t components = 0;
    lk_json_array(json, "components");
    while (components < summary->component_count && lk_html_size(json) < limit)
        put_component(json, NULL, &summary->components[components++]);
    lk_json_end_array(json);

    limit = lk_html_size(json) + LK_HTML_LIST_BYTES;
    lk_json_array(json, "flows");
    for (size_t i = 0; i < LK_ITEM_COUNT(summary->flows, struct lk_flow) && lk_html_size(json) < limit; i++) {
        const struct lk_flow *flow = &LK_ITEMS(summary->flows, struct lk_flow)[i];
        if (flow->producer < components && flow->consumer < components)
            put_flow(json, flow);
    }
    lk_json_end_array(json);
    put_rank_bars(json, summary, charts);
    return put_jobs(json, summary, charts, components);
}

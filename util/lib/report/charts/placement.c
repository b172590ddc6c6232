/* Where each job lies on the axes that all charts share. */
#include "base/leaders.h"
#include "base/order.h"
#include "query/views.h"
#include "report/charts/axes.h"

#include <math.h>
#include <sys/param.h>

#define MAX_SECONDS 1e10 /* A greater time is not believed, and would not fit a grid. */
#define LEAST_BUSY_SHARE 0.25

enum { JOB_MEASURES = 3 };
enum { TOO_SMALL_RATIO = 8, MAX_SINGLE_ROWS = 256 };

static int by_start(const void *left, const void *right)
{
    return LK_COMPARE(((const struct lk_period *)left)->start, ((const struct lk_period *)right)->start);
}

/*
 * Whether no job runs for most of the time from the first start to the last end. A shared axis would then spend its
 * cells on the pauses, and a cell's rate would be far below that of any job.
 */
static bool do_jobs_lie_apart(struct lk_charts *charts)
{
    const struct lk_summary *summary = charts->summary;
    struct lk_buffer periods = {0};
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++)
        if (job->period.start > 0 && job->period.end >= job->period.start)
            lk_buffer_add(&periods, &job->period, sizeof job->period);
    LK_SORT(periods, struct lk_period, by_start);
    int64_t first = periods.size ? LK_ITEMS(periods, struct lk_period)->start : 0, end = first, busy = 0;
    LK_EACH(const struct lk_period, period, periods) {
        busy += MAX(period->end, end) - MAX(period->start, end);
        end = MAX(period->end, end);
    }
    bool lie_apart =
        lk_records_check(&charts->records, !periods.failed) && (double)busy < LEAST_BUSY_SHARE * (double)(end - first);
    lk_buffer_free(&periods);
    return lie_apart;
}

static double measure_of_job(const void *item, int measure)
{
    const struct lk_job_summary *job = item;
    return (const double[JOB_MEASURES]){lk_both_directions(job->total.bytes), job->io_time, job->mpi_time}[measure];
}

/* Whether the job takes so little of a shared axis that its cells would be far coarser than it needs. */
static bool is_too_small_for_axes(const struct lk_charts *charts, size_t job)
{
    const struct lk_job_summary *summary = &charts->summary->jobs[job];
    return summary->row->run_time * TOO_SMALL_RATIO < charts->seconds || summary->lacks_ranks ||
           (charts->ranks > MAX_SINGLE_ROWS && charts->jobs[job].ranks < charts->ranks / TOO_SMALL_RATIO);
}

/* The more jobs have maps, the fewer cells each gets. */
static void give_own_maps(struct lk_charts *charts)
{
    const struct lk_summary *summary = charts->summary;
    size_t *order =
        lk_order_leaders(summary->jobs, summary->job_count, sizeof *summary->jobs, measure_of_job, JOB_MEASURES);
    int64_t cells = LK_MAP_CELLS / (summary->job_count <= 2 ? 2 : summary->job_count <= 4 ? 4 : 8);
    size_t count = lk_records_check(&charts->records, order) ? summary->job_count : 0;
    for (size_t i = 0; i < count && charts->map_count < LK_COUNT_OF(charts->maps); i++) {
        if (summary->jobs[order[i]].is_empty || !charts->jobs[order[i]].ranks ||
            !(charts->has_own_times || is_too_small_for_axes(charts, order[i])))
            continue;
        struct lk_time_maps *maps = &charts->maps[charts->map_count++];
        charts->jobs[order[i]].maps[charts->has_own_times ? 0 : 1] = maps;
        maps->job = order[i];
        maps->first_second = charts->jobs[order[i]].delay;
        maps->first_rank = (double)charts->jobs[order[i]].first_rank;
        maps->cells = cells;
    }
    free(order);
}

void lk_place_jobs_on_axes(struct lk_charts *charts)
{
    struct lk_placement *placements = calloc(charts->summary->job_count, sizeof *placements);
    if (!lk_records_check(&charts->records, placements))
        return;
    struct lk_jobs_row whole = lk_place_jobs(&charts->summary->log->catalog, placements);
    charts->ranks = whole.nprocs;
    charts->has_own_times = do_jobs_lie_apart(charts);
    charts->seconds = whole.run_time < MAX_SECONDS && !charts->has_own_times ? whole.run_time : 0;
    charts->maps->cells = LK_MAP_CELLS;
    for (size_t i = 0; i < charts->summary->job_count; i++) {
        const struct lk_jobs_row *job = charts->summary->jobs[i].row;
        struct lk_placement at = placements[i];
        if (charts->has_own_times) {
            at.delay = 0;
            charts->seconds = job->run_time < MAX_SECONDS ? fmax(charts->seconds, job->run_time) : charts->seconds;
        }
        /* Run times may be in whole seconds, and the last bin of a heatmap may reach past the end. */
        double latest = job->run_time > 0 ? fmin(2 * job->run_time + 60, MAX_SECONDS) : MAX_SECONDS;
        if (at.first_rank >= 0 && at.first_rank <= INT32_MAX && at.delay >= 0 && at.delay < MAX_SECONDS)
            charts->jobs[i] = (struct lk_job_axes){at.first_rank, lk_job_ranks(job), at.delay, .latest = latest};
        charts->jobs[i].maps[0] = charts->has_own_times ? NULL : charts->maps;
    }
    if (charts->summary->job_count > 1)
        give_own_maps(charts);
    free(placements);
}

/* Where each job lies on the axes that all charts share. */
#include "report/charts/placement.h"

#include "base/order.h"
#include "query/views.h"
#include "report/charts/axes.h"

#include <math.h>
#include <sys/param.h>

#define MAX_SECONDS 1e10 /* A greater time is not believed, and would not fit a grid. */
#define LEAST_BUSY_SHARE 0.25

static int by_start(const void *left, const void *right)
{
    return LK_COMPARE(((const struct lk_period *)left)->start, ((const struct lk_period *)right)->start);
}

bool lk_jobs_lie_apart(const struct lk_summary *summary)
{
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
    bool lie_apart = !periods.failed && (double)busy < LEAST_BUSY_SHARE * (double)(end - first);
    lk_buffer_free(&periods);
    return lie_apart;
}

void lk_place_jobs_on_axes(struct lk_charts *charts)
{
    struct lk_placement *placements = calloc(charts->summary->job_count, sizeof *placements);
    if (!lk_records_check(&charts->records, placements))
        return;
    struct lk_jobs_row whole = lk_place_jobs(&charts->summary->log->catalog, placements);
    charts->ranks = whole.nprocs;
    charts->seconds = whole.run_time < MAX_SECONDS ? whole.run_time : 0;
    for (size_t i = 0; i < charts->summary->job_count; i++) {
        const struct lk_jobs_row *job = charts->summary->jobs[i].row;
        struct lk_placement at = placements[i];
        /* Run times may be in whole seconds, and the last bin of a heatmap may reach past the end. */
        double latest = job->run_time > 0 ? fmin(2 * job->run_time + 60, MAX_SECONDS) : MAX_SECONDS;
        if (at.first_rank >= 0 && at.first_rank <= INT32_MAX && at.delay >= 0 && at.delay < MAX_SECONDS)
            charts->jobs[i] = (struct lk_job_axes){at.first_rank, lk_job_ranks(job), at.delay, .latest = latest};
    }
    free(placements);
}

/*
 * Divides the time of a host among the jobs of one script that ran on it, so that their node hours add up to the time
 * for which they held it. Jobs that run at once have equal parts, and the script has only the time between its stages.
 */
#include "base/order.h"
#include "format/hash.h"
#include "query/catalog.h"
#include "report/summary/aggregates.h"

/* One job on one host. */
struct host_use {
    struct lk_job_summary *job;
    bool is_script;
    double lost_at_start; /* The value of its kind's running total when it started. */
};

struct use_boundary {
    uint64_t host; /* Hashed with the script. */
    int64_t time;
    bool is_start;
    size_t use;
};

static int by_host_and_time(const void *left, const void *right)
{
    const struct use_boundary *a = left, *b = right;
    return LK_COMPARE(a->host, b->host) ?: LK_COMPARE(a->time, b->time) ?: LK_COMPARE(a->use, b->use);
}

static bool is_divisible(const struct lk_job_summary *job)
{
    return job && job->script && job->period.start >= 0 && job->period.end > job->period.start;
}

/* Fills a map from each script to its first job. */
static void find_first_jobs(const struct lk_summary *summary, struct lk_map *first_jobs)
{
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        const struct lk_job_summary **first =
            is_divisible(job) ? lk_map_entry(first_jobs, job->script, &job, sizeof(void *)) : NULL;
        if (first && job->period.start < (*first)->period.start)
            *first = job;
    }
}

static void list_uses(struct lk_summary *summary, struct lk_map *uses, struct lk_buffer *boundaries)
{
    struct lk_map first_jobs = {0};
    find_first_jobs(summary, &first_jobs);
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        struct lk_job_summary *job = lk_summary_job(summary, process->job);
        if (!lk_records_check(&summary->records, !first_jobs.items.failed) || !is_divisible(job) || !process->host ||
            !*process->host)
            continue;
        uint64_t host = lk_key_pair(job->script, lk_name_id(process->host));
        struct host_use use = {job, .is_script = !job->has_ranks &&
                                                 *LK_MAP_FIND(first_jobs, struct lk_job_summary *, job->script) == job};
        size_t number = uses->keys.count;
        if (!lk_map_entry(uses, lk_key_pair(host, (uint64_t)process->job), &use, sizeof use) ||
            uses->keys.count == number)
            continue;
        const struct use_boundary ends[] = {{host, job->period.start, true, number},
                                            {host, job->period.end, false, number}};
        lk_buffer_add(boundaries, ends, sizeof ends);
    }
    lk_map_free(&first_jobs);
}

/* Each running total is the time that a stage, or a script, would have lost to others had it run from the start. */
static void divide_hosts(struct host_use *uses, const struct lk_buffer *boundaries)
{
    double lost[2] = {0};
    int running[2] = {0};
    int64_t now = 0;
    LK_EACH(const struct use_boundary, boundary, *boundaries) {
        if (running[false]) {
            double passed = (double)(boundary->time - now);
            lost[false] += passed - passed / running[false];
            lost[true] += passed;
        }
        now = boundary->time;
        struct host_use *use = &uses[boundary->use];
        struct lk_job_summary *job = use->job;
        running[use->is_script] += boundary->is_start ? 1 : -1;
        if (boundary->is_start)
            use->lost_at_start = lost[use->is_script];
        else
            job->node_share = fmax(0, job->node_share - (lost[use->is_script] - use->lost_at_start) /
                                                            (double)(now - job->period.start) / (double)job->hosts);
    }
}

void lk_share_nodes(struct lk_summary *summary)
{
    if (summary->job_count < 2)
        return;
    struct lk_map uses = {0};
    struct lk_buffer boundaries = {0};
    list_uses(summary, &uses, &boundaries);
    if (lk_records_check(&summary->records, !uses.items.failed && !boundaries.failed)) {
        LK_SORT(boundaries, struct use_boundary, by_host_and_time);
        divide_hosts(LK_MAP_ITEMS(uses, struct host_use), &boundaries);
    }
    lk_map_free(&uses);
    lk_buffer_free(&boundaries);
}

/* What the catalog says of each job, and the components that the jobs make up. */
#include "base/order.h"
#include "dataset/merge.h"
#include "format/hash.h"
#include "query/catalog.h"
#include "report/summary/aggregates.h"

#include <string.h>
#include <sys/param.h>

#define MILLION INT64_C(1000000)
#define MAX_SECONDS 1e11 /* A greater time is not believed, and could overflow as microseconds. */

struct lk_job_summary *lk_summary_job(const struct lk_summary *summary, int64_t number)
{
    ssize_t index = lk_index_find(&summary->log->catalog.jobs, (uint64_t)number);
    return index < 0 ? NULL : &summary->jobs[index];
}

static bool is_timed(const struct lk_processes_row *process)
{
    return process->start != -1 && process->end >= process->start && process->start > -MAX_SECONDS &&
           process->end < MAX_SECONDS;
}

static int64_t run_microseconds(const struct lk_jobs_row *row)
{
    return row->run_time >= 0 && row->run_time < MAX_SECONDS ? llround(row->run_time * MILLION) : LK_UNKNOWN;
}

static bool is_new(struct lk_summary *summary, struct lk_index *seen, int64_t job, uint64_t value)
{
    size_t known = seen->count;
    lk_records_check(&summary->records, lk_index_add(seen, lk_key_pair((uint64_t)job, value)) >= 0);
    return seen->count > known;
}

static void count_processes(struct lk_summary *summary)
{
    struct lk_index ranks = {0}, hosts = {0};
    summary->excluded = (struct lk_excluded){LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN}};
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        struct lk_job_summary *job = lk_summary_job(summary, process->job);
        if (!job)
            continue;
        bool is_new_rank = is_new(summary, &ranks, process->job, (uint64_t)process->rank);
        job->seen_ranks += is_new_rank;
        job->has_shared_ranks |= !is_new_rank;
        job->has_unfinished_process |= process->ending != LEKHA_ENDING_EXIT && process->ending != LEKHA_ENDING_FINALIZE;
        if (process->host && *process->host)
            job->hosts += is_new(summary, &hosts, process->job, lk_name_id(process->host));
        if (!job->first_process || (uint64_t)process->rank < (uint64_t)job->first_process->rank)
            job->first_process = process;
        lk_add_known(&summary->excluded.calls, (double)process->excluded_calls);
        lk_add_known(&summary->excluded.bytes[LEKHA_READ], (double)process->excluded_bytes_read);
        lk_add_known(&summary->excluded.bytes[LEKHA_WRITE], (double)process->excluded_bytes_written);
        if (is_timed(process)) {
            job->timed_ranks += is_new_rank;
            job->lifetimes += (process->end - process->start) * MILLION;
        }
    }
    lk_index_free(&ranks);
    lk_index_free(&hosts);
}

/* Each piece of a merged job tells how many ranks it knew of, and the greatest number holds. */
static void read_metadata(struct lk_summary *summary, const struct lk_metadata_row *row)
{
    struct lk_job_summary *job = lk_summary_job(summary, row->job);
    if (!job || !row->key || !row->value)
        return;
    int64_t most = MIN(lk_catalog_job(&summary->log->catalog, row->job)->nprocs, INT32_MAX);
    int64_t ranks = strcmp(row->key, LEKHA_RANKS_KEY) == 0 ? strtoll(row->value, NULL, 10) : 0;
    if (ranks > (job->has_known_ranks ? job->ranks : 0) && ranks <= most) {
        job->ranks = ranks;
        job->has_known_ranks = true;
    }
    if (strcmp(row->key, LK_ORIGIN_KEY) == 0)
        job->origin = row->value;
}

void lk_describe_jobs(struct lk_summary *summary)
{
    struct lk_catalog *catalog = &summary->log->catalog;
    /* Damage may have taken the job's row and spared its records. */
    if (!LK_CATALOG_COUNT(catalog, jobs) && lekha_damage(summary->log, 0)) {
        struct lk_jobs_row unknown;
        lk_row_clear(LK_TABLE(jobs), &unknown);
        unknown.job = 0;
        lk_records_check(&summary->records, lk_catalog_add(catalog, LK_TABLE(jobs), &unknown));
    }
    summary->jobs = calloc(LK_CATALOG_COUNT(catalog, jobs) + 1, sizeof *summary->jobs);
    summary->components = calloc(LK_CATALOG_COUNT(catalog, jobs) + 1, sizeof *summary->components);
    if (!lk_records_check(&summary->records, summary->jobs && summary->components))
        return;
    LK_EACH_ROW(catalog, jobs, row)
        summary->jobs[summary->job_count++] =
            (struct lk_job_summary){.row = row,
                                    .origin = summary->log->path,
                                    .ranks = lk_job_ranks(row),
                                    .run_time = lk_job_run_time(row),
                                    .has_ranks = row->ranking != LEKHA_RANKED_BY_START};
    LK_EACH_ROW(catalog, metadata, row)
        read_metadata(summary, row);
    LK_EACH_ROW(catalog, modules, row)
        if (row->incomplete > 0 && strcmp(row->module ?: "", "POSIX") == 0 && lk_summary_job(summary, row->job))
            lk_summary_job(summary, row->job)->lacks_system_calls = true;
    count_processes(summary);
}

static int64_t microseconds_since_1970(int64_t seconds, int64_t nanoseconds)
{
    if (seconds <= 0 || seconds > (int64_t)MAX_SECONDS)
        return LK_UNKNOWN;
    return seconds * MILLION + (nanoseconds > 0 && nanoseconds < 1000 * MILLION ? nanoseconds / 1000 : 0);
}

static struct lk_period period_of(const struct lk_job_summary *job)
{
    const struct lk_jobs_row *row = job->row;
    int64_t start = microseconds_since_1970(row->start_sec, row->start_nsec);
    int64_t end = microseconds_since_1970(row->end_sec, row->end_nsec), run_time = run_microseconds(row);
    if (job->has_timers && start >= 0 && job->first_process && is_timed(job->first_process)) {
        end = start + llround(job->first_process->end * MILLION);
        start += llround(job->first_process->start * MILLION);
    }
    /* An end in whole seconds stands for the whole of that second, which the run time includes. */
    if (start >= 0 && (end < start || (!job->has_timers && row->end_nsec <= 0 && run_time > end - start)))
        end = run_time >= 0 ? start + run_time : LK_UNKNOWN;
    return (struct lk_period){start, end, start >= 0 && end >= 0 ? end - start : run_time};
}

/* TAU times everything. In other jobs, `other_time` is what the recorded calls leave of the processes' lives. */
static void finish_job(struct lk_job_summary *job)
{
    struct lk_activity_totals *activity = &job->activity;
    job->period = period_of(job);
    /* Darshan's logs list only the ranks that have records of their own. */
    if (!job->seen_ranks || lk_job_is_from(job->row, "darshan"))
        job->seen_ranks = MAX(job->seen_ranks, lk_job_ranks(job->row));
    double untimed = (double)(job->seen_ranks - job->timed_ranks) * (double)MAX(run_microseconds(job->row), 0);
    if (!job->has_timers)
        activity->other_time =
            fmax(0, job->lifetimes + untimed - activity->mpi_time - activity->adios_time - activity->io_time);
}

/* Jobs come in order of start. */
static void add_job(struct lk_component_summary *total, const struct lk_job_summary *job)
{
    if (!total->jobs++) {
        total->first_job = job;
        total->period.start = job->period.start;
    }
    total->ranks += job->ranks;
    total->seen_ranks += job->seen_ranks;
    total->next_rank += MIN(MAX(job->row->nprocs, job->seen_ranks), INT32_MAX);
    lk_add_known(&total->run_time, job->run_time);
    lk_add_known(&total->io_time, job->io_time);
    lk_add_known(&total->mpi_time, job->mpi_time);
    for (int direction = 0; direction < LK_DIRECTIONS && job->has_bytes; direction++)
        lk_add_known(&total->bytes[direction], job->total.bytes[direction]);
    for (size_t field = 0; field < sizeof job->activity / sizeof(double); field++)
        ((union lk_cell *)&total->activity)[field].f += ((const union lk_cell *)&job->activity)[field].f;

    struct lk_period *period = &total->period;
    period->end = MAX(period->end, job->period.end);
    period->elapsed = MAX(period->elapsed, job->period.elapsed);
    if (period->start >= 0 && period->end >= period->start)
        period->elapsed = period->end - period->start;
}

/* An unknown start comes last. */
static int by_start(const void *left, const void *right)
{
    const struct lk_job_summary *a = *(struct lk_job_summary *const *)left, *b = *(struct lk_job_summary *const *)right;
    return LK_COMPARE((uint64_t)a->period.start, (uint64_t)b->period.start) ?: LK_COMPARE(a, b);
}

void lk_form_components(struct lk_summary *summary)
{
    static const struct lk_component_summary empty = {
        .run_time = LK_UNKNOWN, LK_UNKNOWN, LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN},
        .period = {LK_UNKNOWN, LK_UNKNOWN, LK_UNKNOWN}};
    struct lk_buffer order = {0};
    struct lk_index names = {0};
    for (struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        finish_job(job);
        lk_records_check(&summary->records, lk_buffer_add(&order, &job, sizeof(void *)));
    }
    LK_SORT(order, void *, by_start);
    summary->total = empty;
    for (size_t i = 0; i < LK_ITEM_COUNT(order, void *); i++) {
        struct lk_job_summary *job = LK_ITEMS(order, struct lk_job_summary *)[i];
        ssize_t number = lk_index_add(&names, lk_name_id(lk_component_of(job->row)));
        if (!lk_records_check(&summary->records, number >= 0))
            break;
        struct lk_component_summary *component = &summary->components[number];
        if (!component->jobs)
            *component = empty;
        component->name = lk_component_of(job->row);
        job->component = (size_t)number;
        job->first_rank = component->next_rank;
        add_job(component, job);
        add_job(&summary->total, job);
    }
    summary->component_count = names.count;
    /* A component whose start is unknown may have lasted longer than all the others together. */
    for (size_t i = 0; i < summary->component_count; i++)
        summary->total.period.elapsed = MAX(summary->total.period.elapsed, summary->components[i].period.elapsed);
    lk_index_free(&names);
    lk_buffer_free(&order);
}

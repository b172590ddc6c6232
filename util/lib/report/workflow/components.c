/* The jobs' clocks and processes, and the components that the jobs make up. */
#include "query/catalog/components.h"
#include "base/order.h"
#include "format/hash.h"
#include "query/catalog/modules.h"
#include "report/workflow/activity.h"

#include <math.h>
#include <stdlib.h>
#include <sys/param.h>

#define MILLION INT64_C(1000000)
#define MAX_SECONDS 1e11 /* More is no time, and could overflow. */

/* What the catalog says of a job's processes. */
struct census {
    int64_t timed_ranks;
    double lifetime;
};

struct lk_workflow_job *lk_workflow_job(const struct lk_workflow *workflow, int64_t job)
{
    const struct lk_catalog *catalog = &workflow->log->catalog;
    const struct lk_jobs_row *row = lk_catalog_job(catalog, job);
    return row ? &workflow->jobs[row - LK_CATALOG_ROWS(catalog, jobs)] : NULL;
}

static bool is_timed(const struct lk_processes_row *process)
{
    return process->start != -1 && process->end >= process->start && process->start > -MAX_SECONDS &&
           process->end < MAX_SECONDS;
}

static bool count_processes(struct lk_workflow *workflow, struct census *censuses)
{
    const struct lk_catalog *catalog = &workflow->log->catalog;
    struct lk_index ranks = {0};
    ssize_t number = 0;
    for (size_t i = 0; number >= 0 && i < LK_CATALOG_COUNT(catalog, processes); i++) {
        const struct lk_processes_row *process = &LK_CATALOG_ROWS(catalog, processes)[i];
        struct lk_workflow_job *job = lk_workflow_job(workflow, process->job);
        if (!job)
            continue;
        size_t known = ranks.count;
        number = lk_index_add(&ranks, lk_key_pair((uint64_t)process->job, (uint64_t)process->rank));
        job->processes += number == (ssize_t)known;
        if (!job->lead || (uint64_t)process->rank < (uint64_t)job->lead->rank)
            job->lead = process;
        if (is_timed(process)) {
            censuses[job - workflow->jobs].timed_ranks += number == (ssize_t)known;
            censuses[job - workflow->jobs].lifetime += (process->end - process->start) * MILLION;
        }
    }
    lk_index_free(&ranks);
    return number >= 0;
}

static int64_t moment(int64_t seconds, int64_t nanoseconds)
{
    if (seconds <= 0 || seconds > (int64_t)MAX_SECONDS)
        return -1;
    return seconds * MILLION + (nanoseconds > 0 && nanoseconds < 1000 * MILLION ? nanoseconds / 1000 : 0);
}

static void settle_job(struct lk_workflow_job *job, const struct census *census)
{
    const struct lk_jobs_row *row = job->row;
    int64_t run_time = row->run_time >= 0 && row->run_time < MAX_SECONDS ? llround(row->run_time * MILLION) : -1;
    job->start = moment(row->start_sec, row->start_nsec);
    job->end = moment(row->end_sec, row->end_nsec);
    if (job->has_timers && job->start >= 0 && job->lead && is_timed(job->lead)) {
        job->end = job->start + llround(job->lead->end * MILLION);
        job->start += llround(job->lead->start * MILLION);
    }
    /* An end in whole seconds stands for the whole of that second, which the run time includes. */
    if (job->start >= 0 &&
        (job->end < job->start || (!job->has_timers && row->end_nsec <= 0 && run_time > job->end - job->start)))
        job->end = run_time >= 0 ? job->start + run_time : -1;
    job->elapsed = job->start >= 0 && job->end >= 0 ? job->end - job->start : run_time;
    /* Darshan's logs list only the ranks that have records of their own. */
    if (!job->processes || lk_job_is_from(row, "darshan"))
        job->processes = MAX(job->processes, MIN(MAX(row->nprocs, 1), INT32_MAX));
    if (job->has_timers)
        return;
    struct lk_activity *activity = &job->activity;
    double lifetime = census->lifetime + (double)(job->processes - census->timed_ranks) * (double)MAX(run_time, 0);
    activity->other_time = fmax(0, lifetime - activity->mpi_time - activity->adios_time - activity->io_time);
}

static void add_activity(struct lk_activity *total, const struct lk_activity *part)
{
    total->mpi_time += part->mpi_time;
    total->adios_time += part->adios_time;
    total->io_time += part->io_time;
    total->other_time += part->other_time;
    total->mpi_calls += part->mpi_calls;
    total->collective_bytes += part->collective_bytes;
    total->sent_bytes += part->sent_bytes;
    total->received_bytes += part->received_bytes;
    total->adios_steps += part->adios_steps;
    total->adios_bytes += part->adios_bytes;
    total->bytes_read += part->bytes_read;
    total->bytes_written += part->bytes_written;
}

/* Jobs come in order of start. */
static void add_job(struct lk_component *component, struct lk_workflow_job *job)
{
    job->first_rank = component->ranks;
    component->jobs++;
    component->processes += job->processes;
    component->ranks += MIN(MAX(job->row->nprocs, job->processes), INT32_MAX);
    component->end = MAX(component->end, job->end);
    component->elapsed = MAX(component->elapsed, job->elapsed);
    if (component->start >= 0 && component->end >= component->start)
        component->elapsed = component->end - component->start;
    component->has_mpi |= job->has_mpi;
    component->has_io |= job->has_io;
    add_activity(&component->activity, &job->activity);
}

/* An unknown start comes last. */
static int by_start(const void *left, const void *right, void *jobs)
{
    size_t i = *(const size_t *)left, j = *(const size_t *)right;
    uint64_t a = (uint64_t)((struct lk_workflow_job *)jobs)[i].start,
             b = (uint64_t)((struct lk_workflow_job *)jobs)[j].start;
    return LK_COMPARE(a, b) ?: LK_COMPARE(i, j);
}

static bool form_components(struct lk_workflow *workflow, size_t *order)
{
    for (size_t i = 0; i < workflow->job_count; i++)
        order[i] = i;
    qsort_r(order, workflow->job_count, sizeof *order, by_start, workflow->jobs);
    struct lk_index names = {0};
    ssize_t number = 0;
    int64_t end = -1;
    for (size_t i = 0; i < workflow->job_count; i++) {
        struct lk_workflow_job *job = &workflow->jobs[order[i]];
        if ((number = lk_index_add(&names, lk_name_id(lk_component_of(job->row)))) < 0)
            break;
        job->component = (size_t)number;
        if (job->component == workflow->component_count)
            workflow->components[workflow->component_count++] = (struct lk_component){
                .name = lk_component_of(job->row), .first_job = job, .start = job->start, .end = -1, .elapsed = -1};
        add_job(&workflow->components[number], job);
        end = MAX(end, job->end);
        workflow->elapsed = MAX(workflow->elapsed, workflow->components[number].elapsed);
        if (workflow->components[0].start >= 0)
            workflow->elapsed = MAX(workflow->elapsed, end - workflow->components[0].start);
    }
    lk_index_free(&names);
    return number >= 0;
}

static enum lekha_status summarize(struct lk_workflow *workflow, struct census *censuses, size_t *order)
{
    struct lekha_log *log = workflow->log;
    for (size_t i = 0; i < workflow->job_count; i++)
        workflow->jobs[i].row = &LK_CATALOG_ROWS(&log->catalog, jobs)[i];
    if (!count_processes(workflow, censuses))
        return lk_no_memory(&log->error);
    enum lekha_status status = lk_measure_activity(workflow);
    if (status != LEKHA_OK)
        return status;
    for (size_t i = 0; i < workflow->job_count; i++)
        settle_job(&workflow->jobs[i], &censuses[i]);
    return form_components(workflow, order) ? LEKHA_OK : lk_no_memory(&log->error);
}

enum lekha_status lk_workflow_read(struct lekha_log *log, struct lk_workflow *workflow)
{
    size_t count = LK_CATALOG_COUNT(&log->catalog, jobs);
    *workflow = (struct lk_workflow){.log = log, .job_count = count, .elapsed = -1};
    workflow->jobs = calloc(count + 1, sizeof *workflow->jobs);
    workflow->components = calloc(count + 1, sizeof *workflow->components);
    struct census *censuses = calloc(count + 1, sizeof *censuses);
    size_t *order = calloc(count + 1, sizeof *order);
    bool has_room = workflow->jobs && workflow->components && censuses && order;
    enum lekha_status status = has_room ? summarize(workflow, censuses, order) : lk_no_memory(&log->error);
    free(censuses);
    free(order);
    return status;
}

void lk_workflow_free(struct lk_workflow *workflow)
{
    free(workflow->jobs);
    free(workflow->components);
    lk_file_uses_free(&workflow->files);
    *workflow = (struct lk_workflow){0};
}

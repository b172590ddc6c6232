/* Which jobs of a workflow the page lists, and where they lie on its axes. page/workflow.d.ts has the shape. */
#include "base/leaders.h"
#include "export/html/command_text.h"
#include "export/html/contents.h"

#include <stdlib.h>
#include <sys/param.h>

#define LAYERS_SHARE 0.06 /* Of what is left of the page. */

enum { MAX_PLACEMENTS = 1000 }; /* More jobs or components than that never fit the abridged report. */
enum { MAX_LIST_BYTES = 400000 };
enum job_measure { RUN_TIME, IO_TIME, WRITTEN, READ, MPI_TIME, RANKS, FAILURE, JOB_MEASURES };

static double measure_of_job(const void *item, int measure)
{
    const struct lk_job_summary *job = item;
    return (const double[JOB_MEASURES]){[RUN_TIME] = job->run_time,
                                        [IO_TIME] = job->io_time,
                                        [WRITTEN] = job->total.bytes[LEKHA_WRITE],
                                        [READ] = job->total.bytes[LEKHA_READ],
                                        [MPI_TIME] = job->mpi_time,
                                        [RANKS] = (double)job->ranks - 1,
                                        [FAILURE] = lk_job_has_failed(&job->outcome)}[measure];
}

/* The components follow their leading jobs. */
static bool order_components(struct lk_page_contents *contents)
{
    const struct lk_summary *summary = contents->summary;
    bool *is_placed = calloc(summary->component_count + 1, sizeof *is_placed);
    size_t *order = contents->component_order = calloc(summary->component_count + 1, sizeof *order), count = 0;
    bool has_memory = is_placed && order;
    for (size_t i = 0; has_memory && i < summary->job_count; i++) {
        size_t component = summary->jobs[contents->job_order[i]].component;
        if (!is_placed[component])
            order[count++] = component;
        is_placed[component] = true;
    }
    free(is_placed);
    return has_memory;
}

bool lk_page_order_jobs(struct lk_page_contents *contents)
{
    const struct lk_summary *summary = contents->summary;
    contents->job_order =
        lk_order_leaders(summary->jobs, summary->job_count, sizeof *summary->jobs, measure_of_job, JOB_MEASURES);
    return contents->job_order && order_components(contents);
}

static void put_job(struct lk_json *json, const struct lk_summary *summary, size_t number, bool has_whole_command)
{
    const struct lk_job_summary *job = &summary->jobs[number];
    const struct lk_processes_row *main_process = job->outcome.main;
    int64_t start = job->period.start;
    lk_json_object(json, NULL);
    lk_json_short_string(json, "component", summary->components[job->component].name);
    lk_json_short_string(json, "log", job->origin);
    lk_json_command(json, job->row->command, has_whole_command);
    lk_json_i64(json, "job_id", job->row->job_id);
    lk_json_amount(json, "start", start > 0 ? (double)start / 1e6 : LK_UNKNOWN);
    lk_json_i64(json, "ranks", job->is_empty ? 0 : job->ranks);
    lk_json_amount(json, "run_seconds", job->run_time);
    lk_json_amount(json, "io_seconds", job->io_time);
    lk_json_amount(json, "mpi_seconds", job->mpi_time);
    lk_json_bytes(json, job->has_bytes ? job->total.bytes : (const double[]){LK_UNKNOWN, LK_UNKNOWN});
    if (lk_job_has_failed(&job->outcome)) {
        const struct lk_processes_row *failed = job->outcome.first_failed ?: main_process;
        lk_json_i64(json, failed->ending == LEKHA_ENDING_SIGNAL ? "signal" : "exit_status", failed->ending_code);
    }
    lk_json_end_object(json);
}

/*
 * The jobs that recorded a measure, and their run time, by which its share is to be divided. As in the total, the
 * coupled jobs of one launch count as one run.
 */
static void put_divisor(struct lk_json *json, const struct lk_summary *summary, enum job_measure measure,
                        const char *jobs_key, const char *seconds_key)
{
    struct lk_map launches = {0}; /* The longest run time in each. */
    double jobs = 0, seconds = 0;
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        if (job->is_empty || measure_of_job(job, (int)measure) < 0)
            continue;
        double none = 0, *counted = (job->world ? LK_MAP_ENTRY(launches, double, job->world) : NULL) ?: &none;
        seconds += fmax(job->run_time - *counted, 0);
        *counted = fmax(job->run_time, *counted);
        jobs++;
    }
    if (launches.items.failed)
        json->text.status = lk_no_memory(json->text.output->error);
    lk_map_free(&launches);
    lk_json_amount(json, jobs_key, jobs);
    lk_json_amount(json, seconds_key, jobs == (double)summary->job_count ? summary->total.run_time : seconds);
}

/* The moment, in seconds since 1970, from which the shared axis of time counts. */
static double origin_of(const struct lk_summary *summary)
{
    double origin = INFINITY;
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++)
        if (job->row->start_sec > 0)
            origin = fmin(origin, (double)job->row->start_sec + lk_or_zero((double)job->row->start_nsec) / 1e9);
    return isfinite(origin) ? origin : 0;
}

static void put_workflow(struct lk_json *json, const struct lk_charts *charts, const size_t *order)
{
    const struct lk_summary *summary = charts->summary;
    size_t command_bytes = 0;
    for (size_t i = 0; i < summary->job_count; i++)
        command_bytes += strlen(summary->jobs[i].row->command ?: "");
    lk_json_object(json, "workflow");
    lk_json_bool(json, "liesApart", charts->has_own_times);
    lk_json_amount(json, "origin", origin_of(summary));
    put_divisor(json, summary, IO_TIME, "ioJobs", "ioRunSeconds");
    put_divisor(json, summary, MPI_TIME, "mpiJobs", "mpiRunSeconds");
    lk_json_array(json, "jobs");
    uint64_t end = lk_json_size(json) + MAX_LIST_BYTES;
    for (size_t i = 0; i < summary->job_count && lk_json_size(json) < end; i++)
        put_job(json, summary, order[i], i < LK_LEADERS_WITH_WHOLE_COMMANDS || command_bytes < MAX_LIST_BYTES / 2);
    lk_json_end_array(json);
    lk_json_end_object(json);
}

void lk_json_jobs_of_page(struct lk_json *json, const struct lk_page_contents *contents, const struct lk_charts *charts)
{
    const size_t *order = contents->job_order;
    uint64_t layers_end = lk_page_limit(json, LAYERS_SHARE);
    lk_json_array(json, "placements");
    for (size_t i = 0; i < MIN(charts->summary->job_count, MAX_PLACEMENTS); i++) {
        lk_json_object(json, NULL);
        lk_json_i64(json, "number", (int64_t)order[i]);
        lk_json_real(json, "delay", charts->jobs[order[i]].delay);
        lk_json_i64(json, "firstRank", charts->jobs[order[i]].first_rank);
        if (i < LK_DETAILED_JOBS && lk_json_size(json) < layers_end)
            lk_json_layers(json, "layers", &contents->breakdowns, lk_job_subject(order[i]));
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
    lk_json_array(json, "componentNumbers");
    for (size_t i = 0; i < MIN(charts->summary->component_count, MAX_PLACEMENTS); i++)
        lk_json_i64(json, NULL, (int64_t)contents->component_order[i]);
    lk_json_end_array(json);
    if (charts->summary->job_count > 1)
        put_workflow(json, charts, order);
}

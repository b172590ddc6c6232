/* The total, the components and the jobs in the JSON report. */
#include "export/report/json.h"

static void put_load_bytes(struct lk_json *json, const struct lk_job_summary *job, const struct lk_load *load)
{
    lk_json_bytes(json, job->has_bytes ? load->bytes : (const double[]){LK_UNKNOWN, LK_UNKNOWN});
}

void lk_json_rank_load(struct lk_json *json, const char *key, const struct lk_job_summary *job,
                       const struct lk_rank_load *rank)
{
    const double *seconds = rank->elapsed.seconds;
    lk_json_object(json, key);
    lk_json_i64(json, "rank", rank->rank);
    lk_json_amount(json, "io_seconds", lk_elapsed_io(&rank->elapsed));
    lk_json_amount(json, "read_seconds", seconds[LK_TIME_READING]);
    lk_json_amount(json, "write_seconds", lk_elapsed_sum(&rank->elapsed, LK_TIME_WRITING, LK_TIME_SYNCING));
    lk_json_amount(json, "metadata_seconds", seconds[LK_TIME_METADATA]);
    lk_json_amount(json, "mpi_seconds", seconds[LK_TIME_MPI]);
    lk_json_amount(json, "rest_seconds", lk_elapsed_sum(&rank->elapsed, LK_TIME_STARTUP, LK_TIME_OTHER));
    put_load_bytes(json, job, &rank->load);
    lk_json_end_object(json);
}

static void put_job(const struct lk_report_json *report, const struct lk_job_summary *job)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_text(report, "log", job->origin);
    lk_json_component_name(report, "component", job->component);
    lk_json_text(report, "command", job->row->command);
    lk_json_text(report, "source", job->row->source);
    lk_json_i64(json, "job_id", job->row->job_id);
    lk_json_i64(json, "start", job->row->start_sec);
    lk_json_amount(json, "run_seconds", job->run_time);
    lk_json_i64(json, "ranks", job->ranks);
    lk_json_i64(json, "active_ranks", job->active_ranks);
    put_load_bytes(json, job, &job->total);
    lk_json_rank_load(json, "most_io", job, &job->slowest_io);
    lk_json_rank_load(json, "most_mpi", job, &job->slowest_mpi);
    lk_json_rank_load(json, "mean", job, &job->mean);
    lk_json_end_object(json);
}

static void put_component(const struct lk_report_json *report, const char *key,
                          const struct lk_component_summary *component)
{
    struct lk_json *json = report->json;
    lk_json_object(json, key);
    if (component->name)
        lk_json_text(report, "name", component->name);
    lk_json_i64(json, "jobs", (int64_t)component->jobs);
    lk_json_i64(json, "ranks", component->ranks);
    lk_json_amount(json, "run_seconds", component->run_time);
    lk_json_amount(json, "io_seconds", component->io_time);
    lk_json_amount(json, "mpi_seconds", component->mpi_time);
    lk_json_bytes(json, component->bytes);
    lk_json_end_object(json);
}

static void put_job_counts(struct lk_json *json, const struct lk_summary *summary)
{
    struct lk_job_counts counts = lk_count_jobs(summary);
    lk_json_object(json, "job_counts");
    lk_json_i64(json, "shared_files", (int64_t)counts.with_shared_files);
    lk_json_i64(json, "own_files", (int64_t)counts.with_own_files);
    for (int i = 0; i < LK_INTERFACE_COUNT; i++)
        lk_json_i64(json, lk_interfaces[i].name, (int64_t)counts.with_interface[i]);
    lk_json_array(json, "by_io_share");
    for (int i = 0; i < LK_FIFTHS; i++)
        lk_json_i64(json, NULL, (int64_t)counts.by_io_share[i]);
    lk_json_end_array(json);
    lk_json_i64(json, "without_io_share", (int64_t)counts.without_io_share);
    lk_json_end_object(json);
}

void lk_json_total(struct lk_report_json *report)
{
    put_component(report, "total", &report->summary->total);
}

void lk_json_components(struct lk_report_json *report)
{
    size_t count = report->summary->component_count;
    if (report->is_abridged)
        lk_json_i64(report->json, "component_count", (int64_t)count);
    lk_json_begin_list(report, "components", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, count); i++)
        put_component(report, NULL, &report->summary->components[i]);
}

void lk_json_jobs(struct lk_report_json *report)
{
    put_job_counts(report->json, report->summary);
    size_t count = report->summary->job_count;
    lk_json_begin_list(report, "jobs", 2 * LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, count); i++)
        put_job(report, &report->summary->jobs[report->job_order ? report->job_order[i] : i]);
}

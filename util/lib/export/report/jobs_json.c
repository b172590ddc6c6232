/* The total, the components and the jobs in the JSON report. */
#include "export/report/json.h"

static void put_load_bytes(struct lk_json *json, const struct lk_job_summary *job, const struct lk_load *load)
{
    lk_json_bytes(json, job->has_bytes ? load->bytes : (const double[]){LK_UNKNOWN, LK_UNKNOWN});
}

void lk_json_elapsed(struct lk_json *json, const struct lk_elapsed *elapsed)
{
    static const char *const keys[LK_TIME_CLASSES] = {"read",    "write", "sync",     "metadata", "mpi",
                                                      "startup", "cpu",   "cpu_wait", "other"};
    lk_json_object(json, "elapsed");
    for (int i = 0; i < LK_TIME_CLASSES; i++)
        lk_json_amount(json, keys[i], elapsed->seconds[i]);
    lk_json_end_object(json);
}

static void put_sums(struct lk_json *json, const struct lk_job_summary *job, const struct lk_load *load)
{
    lk_json_amount(json, "summed_io_seconds", job->has_io_time ? lk_io_time(load) : LK_UNKNOWN);
    lk_json_amount(json, "summed_mpi_seconds", job->has_mpi ? load->mpi : LK_UNKNOWN);
}

static void put_ending(struct lk_json *json, const struct lk_processes_row *process)
{
    int64_t ending = process ? process->ending : LEKHA_ENDING_UNKNOWN;
    lk_json_i64(json, "exit_status", ending == LEKHA_ENDING_EXIT ? process->ending_code : LK_UNKNOWN);
    lk_json_i64(json, "signal", ending == LEKHA_ENDING_SIGNAL ? process->ending_code : LK_UNKNOWN);
}

static void put_outcome(const struct lk_report_json *report, const struct lk_job_summary *job)
{
    static const char *const endings[] = {"unknown", "exited", "killed", "running", "finalized"};
    struct lk_json *json = report->json;
    const struct lk_processes_row *main_process = job->outcome.main, *first = job->outcome.first_failed;
    lk_json_string(
        json, "ending",
        endings[main_process && (uint64_t)main_process->ending < LK_COUNT_OF(endings) ? main_process->ending : 0]);
    put_ending(json, main_process);
    lk_json_i64(json, "failed_ranks", main_process && job->has_ranks ? job->outcome.failed_ranks : LK_UNKNOWN);
    if (!first) {
        lk_json_string(json, "first_failed", NULL);
        return;
    }
    lk_json_object(json, "first_failed");
    lk_json_i64(json, "rank", first->rank);
    lk_json_i64(json, "pid", first->pid);
    lk_json_text(report, "host", first->host);
    lk_json_text(report, "command", first->command);
    put_ending(json, first);
    lk_json_amount(json, "end", first->end);
    lk_json_end_object(json);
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
    lk_json_elapsed(json, &rank->elapsed);
    put_sums(json, job, &rank->load);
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
    lk_json_amount(json, "io_seconds", job->io_time);
    lk_json_amount(json, "mpi_seconds", job->mpi_time);
    put_sums(json, job, &job->total);
    lk_json_bool(json, "time_is_estimated", job->is_time_estimated);
    lk_json_bool(json, "covers_whole_run", job->covers_whole_run);
    put_outcome(report, job);
    lk_json_bool(json, "has_ranks", job->has_ranks);
    lk_json_i64(json, "ranks", job->is_empty ? 0 : job->ranks);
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
    lk_json_elapsed(json, &component->elapsed);
    lk_json_amount(json, "summed_io_seconds", component->summed_io_time);
    lk_json_amount(json, "summed_mpi_seconds", component->summed_mpi_time);
    lk_json_bool(json, "time_is_estimated", component->is_time_estimated);
    lk_json_bool(json, "covers_whole_run", component->covers_whole_run);
    lk_json_bytes(json, component->bytes);
    lk_json_end_object(json);
}

void lk_json_job_counts(struct lk_json *json, const struct lk_job_counts *counts)
{
    lk_json_object(json, "job_counts");
    lk_json_i64(json, "shared_files", (int64_t)counts->with_shared_files);
    lk_json_i64(json, "own_files", (int64_t)counts->with_own_files);
    for (int i = 0; i < LK_INTERFACE_COUNT; i++)
        lk_json_i64(json, lk_interfaces[i].name, (int64_t)counts->with_interface[i]);
    lk_json_array(json, "by_io_share");
    for (int i = 0; i < LK_FIFTHS; i++)
        lk_json_i64(json, NULL, (int64_t)counts->by_io_share[i]);
    lk_json_end_array(json);
    lk_json_i64(json, "without_io_share", (int64_t)counts->without_io_share);
    lk_json_end_object(json);
}

void lk_json_total(struct lk_report_json *report)
{
    lk_json_text(report, "selection", report->summary->selection);
    put_component(report, "total", &report->summary->total);
}

void lk_json_components(struct lk_report_json *report)
{
    size_t count = report->summary->component_count;
    if (report->is_abridged)
        lk_json_i64(report->json, "component_count", (int64_t)count);
    lk_json_begin_list(report, "components", LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, count); i++)
        put_component(report, NULL,
                      &report->summary->components[report->component_order ? report->component_order[i] : i]);
}

void lk_json_jobs(struct lk_report_json *report)
{
    struct lk_job_counts counts = lk_count_jobs(report->summary);
    lk_json_job_counts(report->json, &counts);
    size_t count = report->summary->job_count;
    lk_json_begin_list(report, "jobs", 2 * LK_ABRIDGED_LIST_BYTES);
    for (size_t i = 0; lk_json_list_goes_on(report, i, count); i++)
        put_job(report, &report->summary->jobs[report->job_order ? report->job_order[i] : i]);
}

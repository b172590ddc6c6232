#include "export/live.h"
#include "export/report/in_flight.h"

#include <sys/param.h>

enum { FORMAT_VERSION = 1 };

static const char *const measure_keys[LK_LIVE_MEASURES] = {"bytes_read", "bytes_written", "reads",      "writes",
                                                           "bytes_sent", "mpi_calls",     "io_seconds", "mpi_seconds"};

static void put_measures(struct lk_json *json, const char *key, const double *values, int count)
{
    lk_json_object(json, key);
    for (int i = 0; i < count; i++)
        lk_json_amount(json, measure_keys[i], values[i]);
    lk_json_end_object(json);
}

static void put_figures(struct lk_json *json, const double *totals, const double *rates, int count)
{
    put_measures(json, "total", totals, count);
    put_measures(json, "per_second", rates, count);
}

static void put_process(const struct lk_report_json *report, const struct lk_live_process *process)
{
    struct lk_json *json = report->json;
    lk_json_object(json, NULL);
    lk_json_i64(json, "rank", lk_live_rank(process));
    lk_json_i64(json, "pid", process->row->pid);
    lk_json_i64(json, "job_id", process->job->row->job_id);
    lk_json_component_name(report, "component", process->job->component);
    lk_json_string(json, "command", process->row->command);
    put_figures(json, process->figures.totals, process->figures.rates, LK_LIVE_MEASURES);
    lk_json_array(json, "threads");
    for (const struct lk_live_thread_view *thread = process->threads; thread < process->threads + process->thread_count;
         thread++) {
        lk_json_object(json, NULL);
        lk_json_i64(json, "thread", thread->id);
        lk_json_thread_call(report, thread->call ?: &(struct lk_thread_call){0});
        put_figures(json, thread->figures.totals, thread->figures.rates, LK_LIVE_THREAD_MEASURES);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
    lk_json_end_object(json);
}

static void put_run(struct lk_json *json, const struct lk_live_run *run, size_t most_files)
{
    struct lk_report_json report = {.json = json, run->summary};
    lk_json_object(json, NULL);
    lk_json_string(json, "log", run->spool->log_path);
    lk_json_string(json, "spool", run->spool->path);
    lk_json_amount(json, "run_seconds", run->age);
    lk_json_amount(json, "interval_seconds", run->interval);
    put_figures(json, run->figures.totals, run->figures.rates, LK_LIVE_MEASURES);
    lk_json_array(json, "processes");
    LK_EACH(const struct lk_live_process, process, run->processes)
        put_process(&report, process);
    lk_json_end_array(json);
    lk_json_array(json, "files");
    for (size_t i = 0; i < MIN(most_files, LK_ITEM_COUNT(run->files, struct lk_live_file)); i++) {
        const struct lk_live_file *file = &LK_ITEMS(run->files, struct lk_live_file)[i];
        lk_json_object(json, NULL);
        lk_json_string(json, "name", file->name);
        put_figures(json, file->bytes, file->rates, LK_DIRECTIONS);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
    lk_json_hangs(&report);
    lk_json_end_object(json);
}

enum lekha_status lk_write_live_json(const struct lk_live_view *view, struct lk_live_limits limits,
                                     struct lk_output *output)
{
    struct lk_json json = {.text.output = output};
    lk_json_object(&json, NULL);
    lk_json_i64(&json, "lekha_top", FORMAT_VERSION);
    lk_json_array(&json, "runs");
    LK_EACH(const struct lk_live_run, run, view->runs)
        put_run(&json, run, limits.files);
    lk_json_end_array(&json);
    lk_json_end_line(&json);
    return lk_text_flush(&json.text);
}

/* Prometheus's text format, version 0.0.4. All samples of a metric must stand together, under its one head. */
#include "export/live.h"
#include "export/report/in_flight.h"

#include <inttypes.h>
#include <sys/param.h>

struct exposition {
    struct lk_text text;
    struct lk_arena texts;
    const struct lk_live_view *view;
    const char *metric;
    bool lacks_memory;
};

static void begin_metric(struct exposition *out, const char *name, const char *type, const char *help)
{
    out->metric = name;
    lk_text_format(&out->text, "# HELP lekha_%s %s\n# TYPE lekha_%s %s\n", name, help, name, type);
}

/* A value must be UTF-8. Control characters and stray bytes read \xNN, as on the terminal. */
static void put_label(struct exposition *out, const char *name, const char *value)
{
    const char *text =
        lk_escape(&out->texts, value ?: "", LK_ESCAPE_CONTROLS | LK_ESCAPE_WIDE_CONTROLS | LK_ESCAPE_STRAY_BYTES);
    out->lacks_memory |= !text;
    lk_text_format(&out->text, ",%s=\"", name);
    for (; text && *text; text++) {
        if (*text == '"' || *text == '\\')
            lk_text_char(&out->text, '\\');
        lk_text_char(&out->text, *text);
    }
    lk_text_char(&out->text, '"');
}

/* Two runs may have one log, so the label `run` keeps their series apart. */
static void begin_sample(struct exposition *out, const struct lk_live_run *run)
{
    lk_text_format(&out->text, "lekha_%s{run=\"%016" PRIx64 "\"", out->metric, run->spool->id);
    put_label(out, "log", run->spool->log_path);
}

static void put_process_labels(struct exposition *out, const struct lk_live_run *run,
                               const struct lk_live_process *process)
{
    lk_text_format(&out->text, ",uid=\"%" PRId64 "\",job_id=\"%" PRId64 "\"", process->job->row->uid,
                   process->job->row->job_id);
    put_label(out, "component", run->summary->components[process->job->component].name);
    if (lk_live_rank(process) >= 0)
        lk_text_format(&out->text, ",rank=\"%" PRId64 "\"", lk_live_rank(process));
    lk_text_format(&out->text, ",pid=\"%" PRId64 "\"", process->row->pid);
    put_label(out, "program", basename(process->row->executable ?: ""));
}

static void end_sample(struct exposition *out, double value)
{
    lk_text_format(&out->text, "} %.15g\n", value);
}

static void put_runs(struct exposition *out)
{
    begin_metric(out, "runs", "gauge", "Runs that are being recorded on this node.");
    lk_text_format(&out->text, "lekha_runs %zu\n", LK_ITEM_COUNT(out->view->runs, struct lk_live_run));
    begin_metric(out, "run_start_time_seconds", "gauge", "When the run began, since 1970.");
    LK_EACH(const struct lk_live_run, run, out->view->runs) {
        begin_sample(out, run);
        end_sample(out, (double)run->spool->start_ns / 1e9);
    }
    begin_metric(out, "deadlocked_ranks", "gauge", "Ranks that wait for each other in a cycle.");
    LK_EACH(const struct lk_live_run, run, out->view->runs) {
        size_t ranks = 0;
        LK_EACH(const struct lk_hang_cause, cause, run->summary->in_flight.causes)
            ranks += cause->kind == LK_HANG_CYCLE ? LK_ITEM_COUNT(cause->waiting, int64_t) : 0;
        begin_sample(out, run);
        end_sample(out, (double)ranks);
    }
}

static void put_counters(struct exposition *out)
{
    static const char *const counters[LK_LIVE_MEASURES][2] = {
        {"read_bytes_total", "Bytes that the process has read from files."},
        {"written_bytes_total", "Bytes that the process has written to files."},
        {"reads_total", "Calls that read from files."},
        {"writes_total", "Calls that wrote to files."},
        {"mpi_sent_bytes_total", "Bytes in messages and in the process's parts of collectives."},
        {"mpi_calls_total", "MPI calls."},
        {"io_seconds_total", "Time during which a thread of the process was in I/O."},
        {"mpi_seconds_total", "Time during which a thread of the process was in MPI."},
    };
    for (int measure = 0; measure < LK_LIVE_MEASURES; measure++) {
        begin_metric(out, counters[measure][0], "counter", counters[measure][1]);
        LK_EACH(const struct lk_live_run, run, out->view->runs)
            LK_EACH(const struct lk_live_process, process, run->processes) {
                begin_sample(out, run);
                put_process_labels(out, run, process);
                end_sample(out, process->figures.totals[measure]);
            }
    }
}

static void put_call(struct exposition *out, const struct lk_live_run *run, const struct lk_live_process *process,
                     const struct lk_thread_call *call)
{
    begin_sample(out, run);
    put_process_labels(out, run, process);
    lk_text_format(&out->text, ",thread=\"%" PRId64 "\"", call->thread);
    put_label(out, "function", call->function);
    put_label(out, "site", call->site);
    put_label(out, "target", lk_describe_target(&out->texts, call));
    end_sample(out, call->seconds);
}

static void put_calls(struct exposition *out)
{
    begin_metric(out, "call_in_flight_seconds", "gauge", "How long a thread has been in its current call.");
    LK_EACH(const struct lk_live_run, run, out->view->runs)
        LK_EACH(const struct lk_live_process, process, run->processes)
            for (size_t i = 0; i < process->thread_count; i++)
                if (process->threads[i].call)
                    put_call(out, run, process, process->threads[i].call);
}

/* These are gauges, since a file's bytes fall when one of the processes that used it ends. */
static void put_files(struct exposition *out, size_t most)
{
    static const char *const gauges[LK_DIRECTIONS][2] = {
        {"file_read_bytes", "Bytes that the running processes have read from one of the largest files in use."},
        {"file_written_bytes", "Bytes that the running processes have written to one of the largest files in use."}};
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        begin_metric(out, gauges[direction][0], "gauge", gauges[direction][1]);
        LK_EACH(const struct lk_live_run, run, out->view->runs)
            for (size_t i = 0; i < MIN(most, LK_ITEM_COUNT(run->files, struct lk_live_file)); i++) {
                const struct lk_live_file *file = &LK_ITEMS(run->files, struct lk_live_file)[i];
                begin_sample(out, run);
                put_label(out, "file", file->name);
                end_sample(out, file->bytes[direction]);
            }
    }
}

enum lekha_status lk_write_live_prometheus(const struct lk_live_view *view, struct lk_live_limits limits,
                                           struct lk_output *output)
{
    struct exposition out = {.text.output = output, .view = view};
    put_runs(&out);
    put_counters(&out);
    put_calls(&out);
    put_files(&out, limits.files);
    lk_arena_free(&out.texts);
    return out.lacks_memory ? lk_no_memory(output->error) : lk_text_flush(&out.text);
}

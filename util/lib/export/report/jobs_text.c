/* The part of the text report that only several jobs have. */
#include "export/report/text.h"

#include <sys/param.h>
#include <time.h>

struct lk_quantity lk_as_date(int64_t seconds)
{
    struct lk_quantity date = lk_as_count(LK_UNKNOWN);
    struct tm parts;
    if (seconds > 0 && gmtime_r(&(time_t){seconds}, &parts))
        strftime(date.text, sizeof date.text, "%Y-%m-%d %H:%M:%S", &parts);
    return date;
}

struct lk_job_counts lk_count_jobs(const struct lk_summary *summary)
{
    struct lk_job_counts counts = {0};
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        counts.with_shared_files += job->has_shared_files;
        counts.with_own_files += job->has_own_files;
        for (int i = 0; i < LK_INTERFACE_COUNT; i++)
            counts.with_interface[i] += job->uses[i];
        lk_count_io_share(&counts, job->has_io_time ? job->io_time : LK_UNKNOWN, job->run_time);
    }
    return counts;
}

/* In a folder, the name below it is enough. */
static const char *short_origin(const struct lk_summary *summary, const struct lk_job_summary *job)
{
    size_t length = strlen(summary->log->path);
    const char *rest = strncmp(job->origin, summary->log->path, length) == 0 ? job->origin + length : "";
    return *rest == '/' || (*rest && length && rest[-1] == '/') ? rest + (*rest == '/') : job->origin;
}

static void show_lines(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    size_t count = report->lists_jobs ? summary->job_count : MIN(summary->job_count, report->top);
    bool has_mpi = summary->total.mpi_time >= 0;
    lk_terminal_heading(terminal, "Jobs");
    LK_ROW(terminal, "job id", "start (UTC)", "ranks", "run time", "I/O", "MPI", "read", "written", "component", "log");
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + count; job++) {
        LK_ROW(terminal, job->row->job_id < 0 ? "-" : lk_phrase("%jd", (intmax_t)job->row->job_id).text,
               lk_as_date(job->row->start_sec).text, lk_as_count(job->is_empty ? 0 : (double)job->ranks).text,
               lk_as_seconds(job->run_time).text, lk_as_share_of_run(job->io_time, job->run_time).text,
               lk_as_share_of_run(job->mpi_time, job->run_time).text,
               lk_as_bytes(job->has_bytes ? job->total.bytes[LEKHA_READ] : LK_UNKNOWN).text,
               lk_as_bytes(job->has_bytes ? job->total.bytes[LEKHA_WRITE] : LK_UNKNOWN).text,
               summary->components[job->component].name, short_origin(summary, job));
    }
    lk_terminal_table(terminal, has_mpi ? "rlrrrrrrll" : "rlrrr-rrll");
    if (count < summary->job_count)
        lk_terminal_line(terminal, LK_DIM, 2, "and %zu more; --jobs lists all", summary->job_count - count);
}

void lk_show_job_counts(struct lk_terminal *terminal, const struct lk_job_counts *counts)
{
    char uses[LK_INTERFACE_COUNT * 40] = "", *end = uses;
    for (int i = 0; i < LK_INTERFACE_COUNT; i++)
        if (counts->with_interface[i] || i == LK_INTERFACE_MPIIO || i == LK_INTERFACE_HDF5 || i == LK_INTERFACE_PNETCDF)
            end += sprintf(end, ", %s %zu", lk_interfaces[i].name, counts->with_interface[i]);
    const size_t *fifths = counts->by_io_share;
    lk_terminal_line(terminal, LK_PLAIN, 2, "Jobs that use shared files %zu, files of one rank %zu%s",
                     counts->with_shared_files, counts->with_own_files, uses);
    lk_terminal_line(
        terminal, LK_PLAIN, 2,
        "Jobs by share of I/O: 0-20%% %zu, 20-40%% %zu, 40-60%% %zu, 60-80%% %zu, 80-100%% %zu, not recorded %zu",
        fifths[0], fifths[1], fifths[2], fifths[3], fifths[4], counts->without_io_share);
}

static void add_component(struct lk_terminal *terminal, const struct lk_component_summary *component,
                          const char *no_mpi)
{
    LK_ROW(terminal, lk_as_count((double)component->jobs).text, lk_as_count((double)component->ranks).text,
           lk_as_seconds(component->run_time).text, lk_as_seconds(component->io_time).text,
           component->mpi_time < 0 ? no_mpi : lk_as_seconds(component->mpi_time).text,
           lk_as_bytes(component->bytes[LEKHA_READ]).text, lk_as_bytes(component->bytes[LEKHA_WRITE]).text,
           component->name ?: "(total)");
}

static void show_flows(struct lk_terminal *terminal, const struct lk_summary *summary)
{
    if (summary->flows.size)
        lk_terminal_heading(terminal, "Who fed whom");
    LK_EACH(const struct lk_flow, flow, summary->flows) {
        if (flow->messages.calls > 0)
            lk_terminal_line(terminal, LK_PLAIN, 2, "%s -> %s: %s in %s MPI message%s",
                             summary->components[flow->producer].name, summary->components[flow->consumer].name,
                             lk_as_bytes(flow->messages.bytes).text, lk_as_count(flow->messages.calls).text,
                             LK_PLURAL(flow->messages.calls));
        if (!flow->files.size)
            continue;
        size_t others = LK_ITEM_COUNT(flow->files, struct lk_flow_file) - 1;
        struct lk_sentence more = lk_phrase(" and %zu more file%s", others, LK_PLURAL(others));
        struct lk_sentence volume = flow->mapped_bytes
                                        ? lk_phrase("%s read and %s mapped", lk_as_bytes(flow->read.bytes).text,
                                                    lk_as_bytes(flow->mapped_bytes).text)
                                        : lk_phrase("%s", lk_as_bytes(flow->read.bytes).text);
        lk_terminal_line(terminal, LK_PLAIN, 2, "%s -> %s: %s through %s%s", summary->components[flow->producer].name,
                         summary->components[flow->consumer].name, volume.text,
                         LK_ITEMS(flow->files, struct lk_flow_file)->name, others ? more.text : "");
    }
}

void lk_show_jobs(struct lk_terminal *terminal, const struct lk_report *report)
{
    const struct lk_summary *summary = &report->summary;
    if (summary->job_count < 2 && !report->lists_jobs)
        return;
    /* Where each component is one job of a single log, the table of components says it all. */
    if (report->lists_jobs || summary->job_count > summary->component_count) {
        show_lines(terminal, report);
        lk_show_job_counts(terminal, (struct lk_job_counts[]){lk_count_jobs(summary)});
    }
    const char *no_mpi = lk_reason_for_absence(summary);
    lk_terminal_heading(terminal, "Components, in order of start (times are those of each job's slowest rank)");
    LK_ROW(terminal, "jobs", "ranks", "run time", "I/O", "MPI", "read", "written", "component");
    for (size_t i = 0; i < summary->component_count; i++)
        add_component(terminal, &summary->components[i], no_mpi);
    add_component(terminal, &summary->total, no_mpi);
    lk_terminal_table(terminal, summary->total.mpi_time >= 0 ? "rrrrrrrl" : "rrrr-rrl");
    show_flows(terminal, summary);
}

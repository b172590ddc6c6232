/* What limits a report: lost data, impossible values, the log's own notices, and estimates. */
#include "base/order.h"
#include "base/quantity.h"
#include "query/catalog.h"
#include "report/summary/elapsed.h"

#include <string.h>

#define NOTABLE_BYTES 0x1p20
#define NOTABLE_SHARE 0.1
#define NOTABLE_SHARE_OF_RUN 0.01
#define NOTABLE_RECORDING_SHARE 0.25
#define NOTABLE_RECORDING_SECONDS 0.1

int lk_compare_caveats(const void *left, const void *right)
{
    const struct lk_caveat *a = left, *b = right;
    return LK_COMPARE(lk_notice_rank(a->kind), lk_notice_rank(b->kind)) ?: strcmp(a->kind, b->kind);
}

static struct lk_caveat *find_caveat(const struct lk_summary *summary, const char *kind)
{
    LK_EACH(struct lk_caveat, caveat, summary->caveats)
        if (strcmp(caveat->kind, kind) == 0)
            return caveat;
    return NULL;
}

void lk_add_caveat(struct lk_summary *summary, const char *kind, size_t count, const char *format, ...)
{
    struct lk_caveat *known = find_caveat(summary, kind);
    if (known) {
        known->count += count;
        return;
    }
    va_list arguments;
    va_start(arguments, format);
    struct lk_caveat first = {kind, lk_arena_vformat(&summary->texts, format, arguments), count};
    va_end(arguments);
    lk_records_check(&summary->records, first.text && lk_buffer_add(&summary->caveats, &first, sizeof first));
}

static void list_damage(struct lk_summary *summary)
{
    const struct lekha_log *log = summary->log;
    const struct lk_records *records = &summary->records;
    for (size_t i = 0; lekha_damage(log, i); i++)
        lk_add_caveat(summary, "damaged", 1, "the input is damaged, and only its intact part is reported: %s",
                      lk_log_without_path(log, lekha_damage(log, i)));
    if (records->orphans)
        lk_add_caveat(summary, "orphaned", 1, "%zu row%s left out, as the log lacks the job", records->orphans,
                      records->orphans == 1 ? " is" : "s are");
    if (records->impossible.count)
        lk_add_caveat(summary, "impossible", records->impossible.count,
                      "impossible values are left out of the totals, such as %g in %s.%s", records->impossible.value,
                      records->impossible.table->name, records->impossible.column);
}

static void list_incomplete_modules(struct lk_summary *summary)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    LK_EACH_ROW(catalog, modules, row) {
        bool is_darshan = lk_job_is_from(lk_catalog_job(catalog, row->job), "darshan");
        if (row->incomplete > 0)
            lk_add_caveat(summary, "incomplete", 1, "%s is incomplete%s, so its figures are lower bounds",
                          row->module ?: "a module", is_darshan ? " (Darshan ran out of room for records)" : "");
    }
}

/*
 * Every program reads libraries and settings from excluded paths, so only writing shows that data went there. What an
 * MPI library writes to set up its shared memory is not data.
 */
static void list_excluded(struct lk_summary *summary)
{
    double written = summary->excluded.bytes[LEKHA_WRITE] - summary->excluded.scratch_bytes;
    if (written > NOTABLE_BYTES && written > NOTABLE_SHARE * summary->total.bytes[LEKHA_WRITE])
        lk_add_caveat(summary, "excluded", 1,
                      "%s written to excluded paths is not counted; to record it, set LEKHA_EXCLUDE_DIRS=none",
                      lk_as_bytes(written).text);
}

/* The files' times run from the start of each real call to its end, and elapsed time from the wrapper's to its end. */
static void list_recording_time(struct lk_summary *summary)
{
    const struct lk_job_summary *job = summary->jobs;
    if (summary->job_count != 1 || summary->lacks_files || job->lacks_ranks || job->is_cut || job->covers_whole_run ||
        job->is_time_estimated || job->row->finalized == 0)
        return;
    double summed = 0;
    LK_EACH(const struct lk_process_time, process, summary->process_times.items)
        summed += process->summed_io_time;
    double share = summed > 0 ? 1 - lk_io_time(&job->total) / summed : 0;
    double seconds = share * lk_elapsed_io(&job->mean.elapsed);
    if (share > NOTABLE_RECORDING_SHARE && seconds > fmax(NOTABLE_RECORDING_SECONDS, NOTABLE_SHARE * job->run_time))
        lk_add_caveat(summary, "recording", 1,
                      "only %s of the I/O time is in the files' times and the findings; the rest was spent around "
                      "many quick calls, %sin recording them%s",
                      lk_as_share(1 - share, 1).text,
                      summary->interfaces[LK_INTERFACE_STDIO].is_used ? "in streams' buffers or " : "",
                      job->mean.elapsed.seconds[LK_TIME_CPU_WAIT] > NOTABLE_SHARE * job->run_time
                          ? ", and includes waiting for a CPU"
                          : "");
}

static void list_job_caveats(struct lk_summary *summary, const struct lk_job_summary *job)
{
    /* A job that lost data is not finalized either, though all its processes may have ended well. */
    if (job->row->finalized == 0 && !lk_has_only_stopped_workers(&job->outcome) &&
        (job->has_unfinished_process || !find_caveat(summary, "lost")))
        lk_add_caveat(summary, "unfinished", 1, "a process was killed or still runs; its work so far is counted");
    if (job->has_overlap && job->is_time_estimated)
        lk_add_caveat(summary, "overlap", 1,
                      "calls overlapped, as in threads, and the log has only the sum of their times; elapsed times are "
                      "estimated, and may be too high");
    if (job->helper_count && lk_io_time(&job->helpers) >= NOTABLE_SHARE_OF_RUN * job->run_time)
        lk_add_caveat(summary, "helpers", 1,
                      "%s of I/O by %zu process%s outside the ranks, such as mpirun, counts for the files, but not for "
                      "the ranks' times",
                      lk_as_seconds(lk_io_time(&job->helpers)).text, job->helper_count,
                      job->helper_count == 1 ? "" : "es");
    if (job->covers_whole_run)
        lk_add_caveat(summary, "whole_run", 1,
                      "without a trace, --time only leaves out the files that were not in use; all times, calls, "
                      "bytes and findings cover the whole run");
    if (job->is_estimate)
        lk_add_caveat(summary, "estimated", 1,
                      "for files shared by all ranks, the log has only the total and the slowest rank; the other ranks "
                      "are assumed to be equal");
}

bool lk_summary_list_caveats(struct lk_summary *summary)
{
    summary->caveats.size = 0;
    list_damage(summary);
    LK_EACH_ROW(&summary->log->catalog, notices, row) {
        /* A merge has its inputs' damage both as notices and as damage of its own, which is listed above. */
        const char *kind = row->kind ?: "notice";
        if (strcmp(kind, "damaged") != 0 || !lekha_damage(summary->log, 0))
            lk_add_caveat(summary, kind, 1, "%s", row->text ?: "");
    }
    list_incomplete_modules(summary);
    list_excluded(summary);
    list_recording_time(summary);
    if (summary->tau_adios_bytes > 0)
        lk_add_caveat(summary, "adios", 1, "%s went to ADIOS; the totals have only the bytes that TAU saw reach files",
                      lk_as_bytes(summary->tau_adios_bytes).text);
    for (size_t i = 0; i < summary->job_count; i++)
        list_job_caveats(summary, &summary->jobs[i]);
    LK_SORT(summary->caveats, struct lk_caveat, lk_compare_caveats);
    return summary->records.status == LEKHA_OK;
}

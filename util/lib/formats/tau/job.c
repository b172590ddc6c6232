/* The job and the processes of a run, from what the metadata of its threads says. */
#include "base/order.h"
#include "formats/tau/run.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MILLION = 1000000, CLOCK_SKEW = 2 * MILLION };

/* In microseconds since 1970; both are -1 if unknown. */
struct period {
    int64_t start, end;
};

static struct period period_of(const struct lk_tau_thread *thread)
{
    int64_t lifetime = thread->clock_quality && thread->lifetime < 1e17 ? llround(thread->lifetime) : 0;
    if (thread->start >= 0)
        return (struct period){thread->start, thread->end >= 0 ? thread->end : thread->start + lifetime};
    return (struct period){thread->end >= 0 ? MAX(thread->end - lifetime, 0) : -1, thread->end};
}

static int64_t rank_of(const struct lk_tau_thread *thread)
{
    return MAX(thread->place.node, 0);
}

static int compare_threads(const void *a, const void *b, void *run)
{
    return lk_tau_compare_places(&lk_tau_thread_at(run, *(const size_t *)a)->place,
                                 &lk_tau_thread_at(run, *(const size_t *)b)->place);
}

static int compare_spans(const void *left, const void *right, void *run)
{
    const struct lk_tau_span *a = left, *b = right;
    return compare_threads(&a->thread, &b->thread, run) ?: LK_COMPARE(a->first, b->first);
}

static void sort_spans(struct lk_tau_run *run)
{
    struct lk_tau_span *spans = LK_ITEMS(run->spans, struct lk_tau_span);
    size_t kept = 0;
    for (size_t i = 0; i < LK_ITEM_COUNT(run->spans, struct lk_tau_span); i++)
        if (i >= lk_tau_thread_at(run, spans[i].thread)->first_span)
            spans[kept++] = spans[i];
    run->spans.size = kept * sizeof *spans;
    if (kept)
        qsort_r(spans, kept, sizeof *spans, compare_spans, run);
}

/* The microseconds between a thread's life and the first thread's, if clocks that differ cannot explain them. */
static int64_t gap_between(struct period own, struct period lead)
{
    int64_t gap = own.start < 0 || lead.start < 0 ? 0 : MAX(lead.start - own.end, own.start - lead.end);
    return gap > CLOCK_SKEW ? gap : 0;
}

static void warn(struct lk_tau_run *run, int64_t process, const char *kind, const char *text)
{
    lk_log_remark(run->log, "%s", text);
    lk_tau_check(run, lk_catalog_notice(&run->log->catalog, 0, process, kind, "%s", text));
}

static void warn_of_leftover(struct lk_tau_run *run, const struct lk_tau_thread *thread,
                             const struct lk_tau_thread *lead)
{
    struct period own = period_of(thread), first = period_of(lead);
    double seconds = (double)gap_between(own, first) / MILLION;
    bool in_days = seconds >= 2 * 86400;
    char text[256];
    snprintf(text, sizeof text,
             "profile.%" PRId64 ".%" PRId64 ".%" PRId64 " seems left over from another run: it ran %.0f %s %s rank "
             "%" PRId64 "; it is counted all the same",
             thread->place.node, thread->place.context, thread->place.thread, in_days ? seconds / 86400 : seconds,
             in_days ? "days" : "seconds", own.start < first.start ? "before" : "after", rank_of(lead));
    warn(run, thread->process, "leftover", text);
}

/* Numbers the processes, and returns the period of the run without its leftovers. */
static struct period survey(struct lk_tau_run *run, const size_t *order, size_t count, int64_t *ranks)
{
    const struct lk_tau_thread *lead = lk_tau_thread_at(run, order[0]), *before = NULL;
    struct period whole = {-1, -1};
    for (size_t i = 0; i < count; i++) {
        struct lk_tau_thread *thread = lk_tau_thread_at(run, order[i]);
        bool same_node = before && before->place.node == thread->place.node;
        thread->process = before ? before->process + !(same_node && before->place.context == thread->place.context) : 0;
        *ranks += !same_node && (thread->place.node >= 0 || rank_of(lead) > 0 || !before);
        before = thread;
        struct period own = period_of(thread);
        if (gap_between(own, period_of(lead)))
            warn_of_leftover(run, thread, lead);
        else if (own.start >= 0)
            whole = (struct period){whole.start < 0 ? own.start : MIN(whole.start, own.start), MAX(whole.end, own.end)};
    }
    return whole;
}

/* Ranks may list only the metadata in which they differ from the first. */
static void add_process(struct lk_tau_run *run, const struct lk_tau_thread *thread, const struct lk_tau_thread *lead,
                        int64_t job_start)
{
    struct period own = period_of(thread);
    const struct lk_tau_thread *usual = gap_between(own, period_of(lead)) ? thread : lead;
    struct lk_processes_row row;
    lk_row_clear(LK_TABLE(processes), &row);
    row.job = 0;
    row.process = thread->process;
    row.rank = rank_of(thread);
    row.host = thread->host ?: usual->host;
    row.pid = thread->pid;
    row.executable = thread->executable ?: usual->executable;
    row.command = thread->command ?: usual->command;
    row.ending = LEKHA_ENDING_EXIT;
    if (own.start >= 0) {
        row.start = (double)(own.start - job_start) / MILLION;
        row.end = (double)(own.end - job_start) / MILLION;
    }
    lk_tau_check(run, lk_catalog_add(&run->log->catalog, LK_TABLE(processes), &row));
}

static void add_job(struct lk_tau_run *run, const struct lk_tau_thread *lead, struct period whole, int64_t nprocs)
{
    struct lk_jobs_row row;
    lk_row_clear(LK_TABLE(jobs), &row);
    row.job = 0;
    row.run = run->fingerprint;
    row.component = lead->executable && *basename(lead->executable) ? basename(lead->executable) : run->log->path;
    row.command = lead->command ?: lead->executable;
    row.job_id = lead->pid;
    if (whole.start >= 0) {
        row.start_sec = whole.start / MILLION;
        row.start_nsec = whole.start % MILLION * 1000;
        row.end_sec = whole.end / MILLION;
        row.end_nsec = whole.end % MILLION * 1000;
        row.run_time = (double)(whole.end - whole.start) / MILLION;
    } else if (lead->clock_quality) {
        row.run_time = lead->lifetime / MILLION;
    }
    row.nprocs = nprocs;
    row.ranking = LEKHA_RANKED_BY_MPI;
    row.finalized = 1;
    row.source = "tau";
    row.source_version = lead->version;
    snprintf(run->log->storage.version, sizeof run->log->storage.version, "%s", lead->version ?: "");
    lk_tau_check(run, lk_catalog_add(&run->log->catalog, LK_TABLE(jobs), &row));
}

static void describe(struct lk_tau_run *run, const size_t *order, size_t count)
{
    const struct lk_tau_thread *lead = lk_tau_thread_at(run, order[0]);
    int64_t ranks = 0, nprocs = 0;
    struct period whole = survey(run, order, count, &ranks);
    for (size_t i = 0; i < count; i++) {
        const struct lk_tau_thread *thread = lk_tau_thread_at(run, order[i]);
        nprocs = MAX(nprocs, rank_of(thread) + 1);
        if (!i || thread->process != lk_tau_thread_at(run, order[i - 1])->process)
            add_process(run, thread, lead, whole.start);
    }
    add_job(run, lead, whole, nprocs);
    if (ranks < nprocs && (run->log->is_folder || count > 1)) {
        char text[128];
        snprintf(text, sizeof text, "no profile for %" PRId64 " of the ranks 0 to %" PRId64, nprocs - ranks,
                 nprocs - 1);
        warn(run, -1, "missing", text);
    }
}

void lk_tau_finish(struct lk_tau_run *run)
{
    size_t count = run->threads.keys.count, *order = calloc(count, sizeof *order);
    if (lk_tau_check(run, order)) {
        for (size_t i = 0; i < count; i++)
            order[i] = i;
        qsort_r(order, count, sizeof *order, compare_threads, run);
        describe(run, order, count);
        sort_spans(run);
        struct lk_metadata_row *rows = LK_CATALOG_ROWS(&run->log->catalog, metadata);
        for (size_t i = 0; i < LK_CATALOG_COUNT(&run->log->catalog, metadata); i++)
            rows[i].process = lk_tau_thread_at(run, (size_t)rows[i].process)->process;
        struct lk_metadata_row origin = {0, -1, -1, LEKHA_TAU_INPUT_KEY, run->log->path};
        lk_tau_check(run, lk_catalog_add(&run->log->catalog, LK_TABLE(metadata), &origin));
    }
    free(order);
}

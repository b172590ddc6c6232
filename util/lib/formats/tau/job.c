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
    return MAX(thread->tid.node, 0);
}

static int compare_threads(const void *a, const void *b, void *run)
{
    return lk_tau_compare_ids(&lk_tau_thread_at(run, *(const size_t *)a)->tid,
                              &lk_tau_thread_at(run, *(const size_t *)b)->tid);
}

static int compare_ranges(const void *left, const void *right, void *run)
{
    const struct lk_tau_line_range *a = left, *b = right;
    return compare_threads(&a->thread, &b->thread, run) ?: LK_COMPARE(a->first, b->first);
}

static void sort_ranges(struct lk_tau_run *run)
{
    struct lk_tau_line_range *ranges = LK_ITEMS(run->ranges, struct lk_tau_line_range);
    size_t kept = 0;
    for (size_t i = 0; i < LK_ITEM_COUNT(run->ranges, struct lk_tau_line_range); i++)
        if (i >= lk_tau_thread_at(run, ranges[i].thread)->first_range)
            ranges[kept++] = ranges[i];
    run->ranges.size = kept * sizeof *ranges;
    if (kept)
        qsort_r(ranges, kept, sizeof *ranges, compare_ranges, run);
}

/* The microseconds between two periods; 0 if they overlap, or if clock skew could explain the gap. */
static int64_t gap_between(struct period own, struct period main_thread)
{
    int64_t gap =
        own.start < 0 || main_thread.start < 0 ? 0 : MAX(main_thread.start - own.end, own.start - main_thread.end);
    return gap > CLOCK_SKEW ? gap : 0;
}

static void warn(struct lk_tau_run *run, int64_t process, const char *kind, const char *text)
{
    lk_log_remark(run->log, "%s", text);
    lk_catalog_notice(&run->log->catalog, 0, process, kind, "%s", text);
}

static void warn_of_stale_profile(struct lk_tau_run *run, const struct lk_tau_thread *thread,
                                  const struct lk_tau_thread *main_thread)
{
    struct period own = period_of(thread), first = period_of(main_thread);
    double seconds = (double)gap_between(own, first) / MILLION;
    bool in_days = seconds >= 2 * 86400;
    char text[256];
    snprintf(text, sizeof text,
             "profile.%" PRId64 ".%" PRId64 ".%" PRId64 " seems left over from another run: it ran %.0f %s %s rank "
             "%" PRId64 "; it is counted all the same",
             thread->tid.node, thread->tid.context, thread->tid.thread, in_days ? seconds / 86400 : seconds,
             in_days ? "days" : "seconds", own.start < first.start ? "before" : "after", rank_of(main_thread));
    warn(run, thread->process, "leftover", text);
}

/* Numbers the processes and counts the ranks. Returns the period of the run, ignoring profiles of other runs. */
static struct period number_processes(struct lk_tau_run *run, const size_t *order, size_t count, int64_t *ranks)
{
    const struct lk_tau_thread *main_thread = lk_tau_thread_at(run, order[0]), *before = NULL;
    struct period whole = {-1, -1};
    for (size_t i = 0; i < count; i++) {
        struct lk_tau_thread *thread = lk_tau_thread_at(run, order[i]);
        bool same_node = before && before->tid.node == thread->tid.node;
        thread->process = before ? before->process + !(same_node && before->tid.context == thread->tid.context) : 0;
        *ranks += !same_node && (thread->tid.node >= 0 || rank_of(main_thread) > 0 || !before);
        before = thread;
        struct period own = period_of(thread);
        if (gap_between(own, period_of(main_thread)))
            warn_of_stale_profile(run, thread, main_thread);
        else if (own.start >= 0)
            whole = (struct period){whole.start < 0 ? own.start : MIN(whole.start, own.start), MAX(whole.end, own.end)};
    }
    return whole;
}

/* Ranks may list only the metadata in which they differ from the first. */
static void add_process(struct lk_tau_run *run, const struct lk_tau_thread *thread,
                        const struct lk_tau_thread *main_thread, int64_t job_start)
{
    struct period own = period_of(thread);
    const struct lk_tau_thread *usual = gap_between(own, period_of(main_thread)) ? thread : main_thread;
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
    lk_catalog_add(&run->log->catalog, LK_TABLE(processes), &row);
}

static void add_job(struct lk_tau_run *run, const struct lk_tau_thread *main_thread, struct period whole,
                    int64_t nprocs)
{
    struct lk_jobs_row row;
    lk_row_clear(LK_TABLE(jobs), &row);
    row.job = 0;
    row.run = run->fingerprint;
    row.component = main_thread->executable && *basename(main_thread->executable) ? basename(main_thread->executable)
                                                                                  : run->log->path;
    row.command = main_thread->command ?: main_thread->executable;
    row.job_id = main_thread->pid;
    if (whole.start >= 0) {
        row.start_sec = whole.start / MILLION;
        row.start_nsec = whole.start % MILLION * 1000;
        row.end_sec = whole.end / MILLION;
        row.end_nsec = whole.end % MILLION * 1000;
        row.run_time = (double)(whole.end - whole.start) / MILLION;
    } else if (main_thread->clock_quality) {
        row.run_time = main_thread->lifetime / MILLION;
    }
    row.nprocs = nprocs;
    row.ranking = LEKHA_RANKED_BY_MPI;
    row.finalized = 1;
    row.source = "tau";
    row.source_version = main_thread->version;
    snprintf(run->log->storage.version, sizeof run->log->storage.version, "%s", main_thread->version ?: "");
    lk_catalog_add(&run->log->catalog, LK_TABLE(jobs), &row);
}

static void add_job_and_processes(struct lk_tau_run *run, const size_t *order, size_t count)
{
    const struct lk_tau_thread *main_thread = lk_tau_thread_at(run, order[0]);
    int64_t ranks = 0, nprocs = 0;
    struct period whole = number_processes(run, order, count, &ranks);
    for (size_t i = 0; i < count; i++) {
        const struct lk_tau_thread *thread = lk_tau_thread_at(run, order[i]);
        nprocs = MAX(nprocs, rank_of(thread) + 1);
        if (!i || thread->process != lk_tau_thread_at(run, order[i - 1])->process)
            add_process(run, thread, main_thread, whole.start);
    }
    add_job(run, main_thread, whole, nprocs);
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
        add_job_and_processes(run, order, count);
        sort_ranges(run);
        LK_EACH(struct lk_metadata_row, row, run->log->catalog.rows[LK_TABLE_INDEX_metadata])
            row->process = lk_tau_thread_at(run, (size_t)row->process)->process;
        lk_catalog_add_metadata(&run->log->catalog, 0, LEKHA_TAU_INPUT_KEY, run->log->path);
        lk_tau_check(run, !run->log->catalog.failed);
    }
    free(order);
}

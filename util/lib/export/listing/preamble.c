/* The comments that describe the job. Only Darshan's keys may look like data: "# key: value". */
#include "export/listing/common.h"

#include "base/order.h"
#include "model/combine.h"
#include "query/catalog.h"
#include "query/views.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static void print_storage(struct lk_listing *listing)
{
    const struct lk_storage *storage = &listing->log->storage;
    lk_listing_comment(listing, "%s log version: %s", storage->format, storage->version);
    lk_text_string(&listing->text, "# compression method: ");
    for (const char *letter = storage->codec; *letter; letter++)
        lk_text_char(&listing->text, (char)toupper(*letter));
    lk_text_char(&listing->text, '\n');
}

static void print_time(struct lk_listing *listing, const char *key, int64_t seconds)
{
    char date[64];
    struct tm parts;
    bool is_date = seconds != -1 && localtime_r(&(time_t){seconds}, &parts) &&
                   strftime(date, sizeof date, "%a %b %e %T %Y", &parts);
    lk_listing_comment(listing, "%s: %" PRId64, key, seconds);
    lk_listing_comment(listing, "%s_asci: %s", key, is_date ? date : "unknown");
}

static void print_job(struct lk_listing *listing, const struct lk_jobs_row *job)
{
    lk_listing_comment(listing, "exe: %s", job->command ?: "");
    lk_listing_comment(listing, "uid: %" PRId64, job->uid);
    lk_listing_comment(listing, "jobid: %" PRId64, job->job_id);
    print_time(listing, "start_time", job->start_sec);
    print_time(listing, "end_time", job->end_sec);
    lk_listing_comment(listing, "nprocs: %" PRId64, job->nprocs);
    lk_listing_comment(listing, "run time: %.4f", job->run_time);
}

static void print_metadata(struct lk_listing *listing)
{
    const struct lk_catalog *catalog = &listing->log->catalog;
    LK_EACH_ROW(catalog, metadata, entry) {
        if (entry->process < 0)
            lk_listing_comment(listing, "metadata: %s = %s", entry->key ?: "", entry->value ?: "");
    }
}

static void print_members(struct lk_listing *listing)
{
    const struct lk_catalog *catalog = &listing->jobs->catalog;
    const struct lk_jobs_row *jobs = LK_CATALOG_ROWS(catalog, jobs);
    size_t count = LK_CATALOG_COUNT(catalog, jobs);
    if (count == 1 && jobs->component && *jobs->component)
        lk_listing_comment(listing, "component: %s", jobs->component);
    if (count > 1)
        lk_listing_comment(listing, "jobs: %zu, shown as one, with consecutive ranks and times from the earliest start",
                           count);
    for (size_t i = 0; count > 1 && i < count; i++) {
        struct lk_placement placement = lk_flatten_placement(listing->log, jobs[i].job);
        lk_listing_comment(listing,
                           "job %" PRId64 ": component %s, jobid %" PRId64 ", %" PRId64 " ranks from %" PRId64
                           ", start %.4f, run time %.4f%s, command %s",
                           jobs[i].job, jobs[i].component && *jobs[i].component ? jobs[i].component : "(none)",
                           jobs[i].job_id, jobs[i].nprocs, placement.first_rank, placement.delay, jobs[i].run_time,
                           jobs[i].finalized ? "" : ", not finalized", jobs[i].command ?: "");
    }
}

static void print_ending(struct lk_listing *listing, const struct lk_processes_row *process)
{
    char ending[64];
    if (process->ending == LEKHA_ENDING_FINALIZE || (process->ending == LEKHA_ENDING_EXIT && process->ending_code <= 0))
        return;
    if (process->ending == LEKHA_ENDING_EXIT)
        snprintf(ending, sizeof ending, "exited with status %" PRId64, process->ending_code);
    else if (process->ending == LEKHA_ENDING_SIGNAL)
        snprintf(ending, sizeof ending, "was killed by signal %" PRId64, process->ending_code);
    else
        snprintf(ending, sizeof ending,
                 process->ending == LEKHA_ENDING_RUNNING ? "was still running" : "was not seen to exit");
    lk_listing_comment(listing, "ending: process %" PRId64 " (rank %" PRId64 ", pid %" PRId64 ", %s) %s",
                       process->process, process->rank, process->pid, process->executable ?: "unknown program", ending);
}

/* Darshan and TAU record no endings. */
static void print_processes(struct lk_listing *listing)
{
    const struct lk_catalog *catalog = &listing->log->catalog;
    struct lk_processes_row total;
    lk_row_clear(LK_TABLE(processes), &total);
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, processes); i++) {
        const struct lk_processes_row *process = &LK_CATALOG_ROWS(catalog, processes)[i];
        int64_t job = LK_CATALOG_ROWS(&listing->jobs->catalog, processes)[i].job;
        if (lk_job_is_from(lk_catalog_job(&listing->jobs->catalog, job), "lekha"))
            print_ending(listing, process);
        if (process->excluded_calls >= 0)
            lk_combine(LK_TABLE(processes), &total, process);
    }
    if (total.excluded_calls >= 0)
        lk_listing_comment(listing,
                           "excluded paths: %" PRId64 " calls, %" PRId64 " bytes read, %" PRId64 " bytes written",
                           total.excluded_calls, total.excluded_bytes_read, total.excluded_bytes_written);
}

static void print_notices(struct lk_listing *listing)
{
    const struct lk_catalog *catalog = &listing->log->catalog;
    LK_EACH_ROW(catalog, notices, notice) {
        if (notice->process < 0)
            lk_listing_comment(listing, "notice: %s: %s", notice->kind ?: "", notice->text ?: "");
        else
            lk_listing_comment(listing, "notice: %s: process %" PRId64 ": %s", notice->kind ?: "", notice->process,
                               notice->text ?: "");
    }
}

static void print_module_sizes(struct lk_listing *listing)
{
    const struct lk_catalog *catalog = &listing->log->catalog;
    for (size_t i = 0; listing->log == listing->jobs && i < LK_CATALOG_COUNT(catalog, modules); i++) {
        const struct lk_modules_row *module = &LK_CATALOG_ROWS(catalog, modules)[i];
        if (module->stored_size >= 0 && module->module)
            lk_listing_comment(listing, "%s module: %" PRId64 " bytes (compressed), ver=%" PRId64, module->module,
                               module->stored_size, module->version);
    }
}

static int compare_mounts(const void *left, const void *right)
{
    const struct lk_mounts_row *a = *(const struct lk_mounts_row *const *)left,
                               *b = *(const struct lk_mounts_row *const *)right;
    size_t a_length = strlen(a->path ?: ""), b_length = strlen(b->path ?: "");
    return LK_COMPARE(b_length, a_length) ?: LK_COMPARE(a, b);
}

static void print_mounts(struct lk_listing *listing)
{
    struct lk_buffer mounts = {0};
    LK_EACH_ROW(&listing->log->catalog, mounts, mount)
        lk_buffer_add(&mounts, &mount, sizeof(void *));
    if (mounts.failed)
        listing->text.status = lk_no_memory(&listing->log->error);
    LK_SORT(mounts, void *, compare_mounts);
    if (mounts.size)
        lk_text_string(&listing->text, "\n# The file systems that the job could see, by mount point and type:\n");
    LK_EACH(typeof(const struct lk_mounts_row *), mount, mounts) {
        lk_text_string(&listing->text, "# mount entry:\t");
        lk_text_escaped(&listing->text, (*mount)->path ?: "");
        lk_text_char(&listing->text, '\t');
        lk_text_escaped(&listing->text, (*mount)->type ?: "");
        lk_text_char(&listing->text, '\n');
    }
    lk_buffer_free(&mounts);
}

void lk_listing_preamble(struct lk_listing *listing)
{
    const struct lk_catalog *catalog = &listing->log->catalog;
    const struct lk_jobs_row *job = LK_CATALOG_COUNT(catalog, jobs) ? LK_CATALOG_ROWS(catalog, jobs) : NULL;
    print_storage(listing);
    if (job)
        print_job(listing, job);
    else
        lk_listing_comment(listing, "There is no description of the job.");
    print_metadata(listing);
    print_members(listing);
    if (job && (job->finalized == 0 || (job->finalized > 0 && lk_job_is_from(job, "lekha"))))
        lk_listing_comment(listing, "finalized: %s", job->finalized ? "yes" : "no");
    print_processes(listing);
    print_notices(listing);
    print_module_sizes(listing);
    print_mounts(listing);
}

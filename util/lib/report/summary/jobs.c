/* What the catalog says of each job. */
#include "dataset/merge.h"
#include "format/hash.h"
#include "query/catalog.h"
#include "query/views/selection_note.h"
#include "report/summary/aggregates.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MILLION INT64_C(1000000)
#define MAX_SECONDS 1e11 /* A greater time is not believed, and could overflow as microseconds. */

struct lk_job_summary *lk_summary_job(const struct lk_summary *summary, int64_t number)
{
    ssize_t index = lk_index_find(&summary->log->catalog.jobs, (uint64_t)number);
    return index < 0 ? NULL : &summary->jobs[index];
}

bool lk_process_is_timed(const struct lk_processes_row *process)
{
    return process->start != -1 && process->end >= process->start && process->start > -MAX_SECONDS &&
           process->end < MAX_SECONDS;
}

static int64_t run_microseconds(const struct lk_jobs_row *row)
{
    return row->run_time >= 0 && row->run_time < MAX_SECONDS ? llround(row->run_time * MILLION) : LK_UNKNOWN;
}

static bool is_new(struct lk_summary *summary, struct lk_index *seen, int64_t job, uint64_t value)
{
    size_t known = seen->count;
    lk_records_check(&summary->records, lk_index_add(seen, lk_key_pair((uint64_t)job, value)) >= 0);
    return seen->count > known;
}

static void count_processes(struct lk_summary *summary)
{
    struct lk_index ranks = {0}, hosts = {0};
    summary->excluded = (struct lk_excluded){LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN}, 0};
    LK_EACH_ROW(&summary->log->catalog, processes, process) {
        struct lk_job_summary *job = lk_summary_job(summary, process->job);
        if (!job)
            continue;
        bool is_new_rank = is_new(summary, &ranks, process->job, (uint64_t)process->rank);
        job->seen_ranks += is_new_rank;
        job->present_ranks += is_new_rank && process->rank >= 0 && !lk_is_helper(job, process->rank);
        job->has_shared_ranks |= !is_new_rank && process->rank >= 0;
        job->has_unfinished_process |= !lk_has_finished(process);
        if (process->host && *process->host)
            job->hosts += is_new(summary, &hosts, process->job, lk_name_id(process->host));
        if (!job->first_process || (uint64_t)process->rank < (uint64_t)job->first_process->rank)
            job->first_process = process;
        /* The command of a job with ranks may be that of a script, while its component is named after their program. */
        if (job->row->ranking == LEKHA_RANKED_BY_MPI && !lk_is_helper(job, process->rank) &&
            !lk_runs_program(job->program_command, lk_component_of(job->row)) &&
            lk_runs_program(process->command, lk_component_of(job->row)))
            job->program_command = process->command;
        lk_add_known(&summary->excluded.calls, (double)process->excluded_calls);
        lk_add_known(&summary->excluded.bytes[LEKHA_READ], (double)process->excluded_bytes_read);
        lk_add_known(&summary->excluded.bytes[LEKHA_WRITE], (double)process->excluded_bytes_written);
        lk_add_known(&summary->excluded.scratch_bytes, (double)process->scratch_bytes_written);
    }
    lk_index_free(&ranks);
    lk_index_free(&hosts);
}

/* Each piece of a merged job tells how many ranks it knew of, and the greatest number holds. */
static void read_metadata(struct lk_summary *summary, const struct lk_metadata_row *row)
{
    struct lk_job_summary *job = lk_summary_job(summary, row->job);
    if (!job || !row->key || !row->value)
        return;
    int64_t most = MIN(lk_catalog_job(&summary->log->catalog, row->job)->nprocs, INT32_MAX);
    int64_t ranks = strcmp(row->key, LEKHA_RANKS_KEY) == 0 ? strtoll(row->value, NULL, 10) : 0;
    if (ranks > (job->has_known_ranks ? job->rank_limit : 0) && ranks <= most) {
        job->rank_limit = ranks;
        job->has_known_ranks = true;
    }
    if (strcmp(row->key, "lekha_run") == 0)
        job->script = lk_name_id(row->value);
    if (strcmp(row->key, LK_ORIGIN_KEY) == 0)
        job->origin = row->value;
    if (strcmp(row->key, LEKHA_WORLD_KEY) == 0 && lk_job_is_from(job->row, "lekha"))
        job->world = lk_name_id(row->value);
}

/* Darshan's format has ranks only. Where we wrote the log, our metadata tells whether the job had any. */
static void find_converted_jobs_without_ranks(struct lk_summary *summary)
{
    LK_EACH_ROW(&summary->log->catalog, metadata, row) {
        struct lk_job_summary *job = lk_summary_job(summary, row->job);
        if (job && !job->has_known_ranks && strcmp(row->key ?: "", "lekha_run") == 0 &&
            lk_job_is_from(job->row, "darshan"))
            job->has_ranks = false;
    }
}

static void count_ranks(struct lk_job_summary *job, const struct lk_selection_note *note)
{
    int64_t selected = lk_selection_note_count_ranks(note, 0, job->rank_limit - 1);
    job->lacks_ranks = selected < job->rank_limit;
    /* A record of all ranks cannot be divided, so where a selection keeps those, the figures cover every rank. */
    bool keeps_sums = lk_selection_note_count_ranks(note, -1, -1) && lk_job_is_from(job->row, "darshan");
    job->ranks = keeps_sums ? job->rank_limit : job->world ? job->present_ranks : selected;
    job->is_estimate = job->lacks_ranks && job->ranks == 1 && lk_job_is_from(job->row, "darshan");
    job->is_empty = !job->ranks && job->lacks_ranks;
    job->ranks = MAX(job->ranks, 1);
    job->seen_ranks = job->seen_ranks ?: job->ranks;
    if (job->ranks == job->rank_limit)
        job->world = 0;
}

static void apply_window(struct lk_job_summary *job, const struct lk_selection_note *note)
{
    job->is_cut = note->is_cut && note->has_times;
    job->covers_whole_run = note->has_times && !job->is_cut && !lk_window_holds_job(note, job->row);
    if (note->has_times)
        job->window = (struct lk_window){note->from, note->until};
    if (!job->is_cut)
        return;
    if (job->run_time >= 0)
        job->run_time = fmax(0, fmin(note->until, job->run_time) - fmax(note->from, 0));
    job->has_io_time = job->has_bytes = true;
}

static void apply_selections(struct lk_summary *summary)
{
    struct lk_selection_note *notes = lk_selection_notes_read(&summary->log->catalog);
    for (size_t i = 0; lk_records_check(&summary->records, notes) && i < summary->job_count; i++) {
        count_ranks(&summary->jobs[i], &notes[i]);
        apply_window(&summary->jobs[i], &notes[i]);
        summary->selection = summary->selection ?: notes[i].options;
        summary->lacks_files |= notes[i].lacks_files;
        if (notes[i].lacks_files || summary->jobs[i].is_cut)
            summary->excluded = (struct lk_excluded){LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN}, 0};
    }
    lk_selection_notes_free(notes, &summary->log->catalog);
}

void lk_describe_jobs(struct lk_summary *summary)
{
    struct lk_catalog *catalog = &summary->log->catalog;
    /* Damage may have taken the job's row and spared its records. */
    if (!LK_CATALOG_COUNT(catalog, jobs) && lekha_damage(summary->log, 0)) {
        struct lk_jobs_row unknown;
        lk_row_clear(LK_TABLE(jobs), &unknown);
        unknown.job = 0;
        lk_records_check(&summary->records, lk_catalog_add(catalog, LK_TABLE(jobs), &unknown));
    }
    summary->jobs = calloc(LK_CATALOG_COUNT(catalog, jobs) + 1, sizeof *summary->jobs);
    summary->components = calloc(LK_CATALOG_COUNT(catalog, jobs) + 1, sizeof *summary->components);
    if (!lk_records_check(&summary->records, summary->jobs && summary->components))
        return;
    summary->job_count = 0;
    LK_EACH_ROW(catalog, jobs, row)
        summary->jobs[summary->job_count++] =
            (struct lk_job_summary){.row = row,
                                    .program_command = row->command,
                                    .origin = summary->log->path,
                                    .node_share = 1,
                                    .rank_limit = lk_job_ranks(row),
                                    .is_time_estimated = true,
                                    .window = {-INFINITY, INFINITY},
                                    .run_time = lk_job_run_time(row),
                                    .has_ranks = row->ranking != LEKHA_RANKED_BY_START};
    LK_EACH_ROW(catalog, metadata, row)
        read_metadata(summary, row);
    LK_EACH_ROW(catalog, modules, row)
        if (row->incomplete > 0 && strcmp(row->module ?: "", "POSIX") == 0 && lk_summary_job(summary, row->job))
            lk_summary_job(summary, row->job)->lacks_system_calls = true;
    find_converted_jobs_without_ranks(summary);
    count_processes(summary);
    apply_selections(summary);
}

static int64_t microseconds_since_1970(int64_t seconds, int64_t nanoseconds)
{
    if (seconds <= 0 || seconds > (int64_t)MAX_SECONDS)
        return LK_UNKNOWN;
    return seconds * MILLION + (nanoseconds > 0 && nanoseconds < 1000 * MILLION ? nanoseconds / 1000 : 0);
}

struct lk_period lk_period_of(const struct lk_job_summary *job)
{
    const struct lk_jobs_row *row = job->row;
    int64_t start = microseconds_since_1970(row->start_sec, row->start_nsec);
    int64_t end = microseconds_since_1970(row->end_sec, row->end_nsec), run_time = run_microseconds(row);
    if (job->has_timers && start >= 0 && job->first_process && lk_process_is_timed(job->first_process)) {
        end = start + llround(job->first_process->end * MILLION);
        start += llround(job->first_process->start * MILLION);
    }
    /* An end in whole seconds stands for the whole of that second, which the run time includes. */
    if (start >= 0 && (end < start || (!job->has_timers && row->end_nsec <= 0 && run_time > end - start)))
        end = run_time >= 0 ? start + run_time : LK_UNKNOWN;
    if (job->is_cut && start >= 0 && job->run_time >= 0) {
        start += llround(fmin(fmax(job->window.from, 0), row->run_time) * MILLION);
        end = start + llround(job->run_time * MILLION);
    }
    return (struct lk_period){start, end, start >= 0 && end >= 0 ? end - start : run_time};
}

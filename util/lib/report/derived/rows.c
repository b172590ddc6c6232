/* The rows of `job_totals` and `job_findings`, and the order in which a job's rows are given. */
#include "query/catalog.h"
#include "report/derived/job_files.h"
#include "report/findings.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { RANKS_PER_UNKNOWN_NODE = 64, SECONDS_PER_HOUR = 3600, WORD_LIST_CAPACITY = 256 };

/* Distinct words with commas between them. What does not fit is left out. */
struct word_list {
    char text[WORD_LIST_CAPACITY];
};

static void add_word(struct word_list *list, const char *word)
{
    size_t length = strlen(word), used = strlen(list->text);
    for (const char *at = list->text; *at; at += strcspn(at, ","), at += *at == ',')
        if (strcspn(at, ",") == length && memcmp(at, word, length) == 0)
            return;
    if (used + length + 2 <= sizeof list->text)
        stpcpy(stpcpy(list->text + used, used ? "," : ""), word);
}

struct derivation {
    struct lk_summary summary;
    struct lk_buffer findings, files;
    struct lk_mounts mounts; /* Of each job. */
    struct lk_map notices;   /* struct word_list, by the job's number. */
    struct lk_row_sink sink;
};

static bool list_notices(struct derivation *derivation)
{
    const struct lekha_log *log = derivation->summary.log;
    LK_EACH_ROW(&log->catalog, notices, notice) {
        struct word_list *kinds = LK_MAP_ENTRY(derivation->notices, struct word_list, (uint64_t)notice->job);
        if (kinds && notice->kind)
            add_word(kinds, notice->kind);
    }
    return !derivation->notices.items.failed;
}

static double node_hours(const struct lk_job_summary *job, double seconds)
{
    double nodes = job->hosts ? (double)job->hosts : ceil((double)job->ranks / RANKS_PER_UNKNOWN_NODE);
    return seconds < 0 ? LK_UNKNOWN
                       : seconds * (job->has_ranks || job->hosts ? nodes : 1) * job->node_share / SECONDS_PER_HOUR;
}

static bool derive_totals(struct derivation *derivation, const struct lk_job_summary *job, struct lk_file_sums files)
{
    const struct lk_jobs_row *row = job->row;
    const struct lekha_log *log = derivation->summary.log;
    const double *mean = job->mean.elapsed.seconds;
    const struct word_list *known = LK_MAP_FIND(derivation->notices, struct word_list, (uint64_t)row->job);
    struct word_list interfaces = {""}, notices = known ? *known : interfaces;
    for (int i = 0; i < LK_INTERFACE_COUNT; i++)
        if (job->uses[i])
            add_word(&interfaces, lk_interfaces[i].name);
    /* A merge has made notices of each input's damage. */
    if (lekha_damage(log, 0) && strcmp(log->storage.format, "merge") != 0)
        add_word(&notices, "damaged");
    size_t length;
    const char *name = lk_script_name(job->program_command, &length);
    char *program = strndup(name, length);
    /* As in a merge, a job without a component is named after its executable. */
    size_t executable_length;
    name = lk_program_name(row->command, &executable_length);
    char *executable = strndup(name, executable_length);

    struct lk_job_totals_row totals = {
        .job = row->job,
        .uid = row->uid,
        .program = length ? program : NULL,
        .start = row->start_sec > 0 ? (double)row->start_sec + lk_or_zero((double)row->start_nsec) / 1e9 : LK_UNKNOWN,
        .ranks = job->ranks,
        .nodes = job->hosts ?: LK_UNKNOWN,
        .run_seconds = job->run_time,
        .io_seconds = job->io_time,
        .mpi_seconds = job->mpi_time,
        .bytes_read = job->has_bytes ? lk_whole_number(job->total.bytes[LEKHA_READ]) : LK_UNKNOWN,
        .bytes_written = job->has_bytes ? lk_whole_number(job->total.bytes[LEKHA_WRITE]) : LK_UNKNOWN,
        .node_hours = node_hours(job, job->run_time),
        .job_id = row->job_id,
        .files = lk_whole_number(files.files),
        .reads = lk_whole_number(files.calls[LEKHA_READ]),
        .writes = lk_whole_number(files.calls[LEKHA_WRITE]),
        .metadata_calls = lk_whole_number(files.metadata_calls),
        .read_seconds = mean[LK_TIME_READING],
        .write_seconds = mean[LK_TIME_WRITING],
        .sync_seconds = mean[LK_TIME_SYNCING],
        .metadata_seconds = mean[LK_TIME_METADATA],
        .cpu_seconds = mean[LK_TIME_CPU],
        .summed_io_seconds = job->has_io_time ? lk_io_time(&job->total) : LK_UNKNOWN,
        .is_estimate = job->is_time_estimated,
        .has_ranks = job->has_ranks,
        .has_shared_files = job->has_shared_files,
        .has_own_files = job->has_own_files,
        .finished = lk_has_only_stopped_workers(&job->outcome) && !strstr(notices.text, "lost") ? 1 : row->finalized,
        .component = (!row->component || !*row->component) && executable_length ? executable : lk_component_of(row),
        .interfaces = interfaces.text,
        .notices = *notices.text ? notices.text : NULL,
        .source = row->source,
        .log = job->origin,
        .command = row->command,
    };
    bool has_memory =
        program && executable && derivation->sink.take(derivation->sink.context, LK_TABLE(job_totals), &totals);
    free(program);
    free(executable);
    return has_memory;
}

static bool derive_finding(struct derivation *derivation, const struct lk_finding *finding)
{
    const struct lk_job_summary *job = &derivation->summary.jobs[finding->job];
    const struct lk_evidence *site = finding->sites.worst, *culprit = finding->culprits.worst;
    struct lk_job_findings_row row = {
        .job = job->row->job,
        .kind = finding->kind,
        .seconds = finding->seconds,
        .share = finding->share,
        .saving_seconds = finding->saving,
        .node_hours = node_hours(job, finding->saving),
        .cause = finding->cause < 0 ? NULL : LK_ITEMS(derivation->findings, struct lk_finding)[finding->cause].kind,
        .title = finding->title,
        .culprit = finding->culprits.count ? culprit->name : NULL,
        .site = finding->sites.count ? site->name : NULL,
        .text = finding->text,
        .remedy = finding->remedy,
    };
    return derivation->sink.take(derivation->sink.context, LK_TABLE(job_findings), &row);
}

static bool derive_jobs(struct derivation *derivation)
{
    struct lk_summary *summary = &derivation->summary;
    bool has_memory = list_notices(derivation) && lk_list_job_files(summary, &derivation->files) &&
                      lk_mounts_load_each_job(&derivation->mounts, &summary->log->catalog);
    const struct lk_finding *findings = LK_ITEMS(derivation->findings, struct lk_finding);
    size_t file_count = LK_ITEM_COUNT(derivation->files, struct lk_named_sums), next_file = 0;
    size_t finding_count = LK_ITEM_COUNT(derivation->findings, struct lk_finding), next_finding = 0;
    for (size_t number = 0; has_memory && number < summary->job_count; number++) {
        const struct lk_job_summary *job = &summary->jobs[number];
        struct lk_named_sums *files =
            next_file < file_count ? LK_ITEMS(derivation->files, struct lk_named_sums) + next_file : NULL;
        size_t count = 0;
        while (next_file + count < file_count && files[count].job == number)
            count++;
        next_file += count;
        has_memory = derive_totals(derivation, job, lk_sum_files(files, count)) &&
                     lk_derive_filesystems(job, lk_mounts_of_job(&derivation->mounts, job->row), files, count,
                                           derivation->sink) &&
                     lk_derive_files(job, files, count, derivation->sink);
        while (has_memory && next_finding < finding_count && findings[next_finding].job == number)
            has_memory = derive_finding(derivation, &findings[next_finding++]);
    }
    return has_memory;
}

enum lekha_status lk_derive_rows(struct lekha_log *log, struct lk_row_sink sink)
{
    struct derivation derivation = {.sink = sink};
    enum lekha_status status =
        lk_summary_read_totals(log, &derivation.summary)
            ?: lk_findings_of_each_job(&derivation.summary, LK_USUAL_LEAST_STAKE, &derivation.findings);
    if (status == LEKHA_OK && !derive_jobs(&derivation))
        status = lk_no_memory(&log->error);
    status = status ?: derivation.summary.records.status;
    lk_map_free(&derivation.notices);
    lk_mounts_free(&derivation.mounts);
    lk_buffer_free(&derivation.files);
    lk_buffer_free(&derivation.findings);
    lk_summary_free(&derivation.summary);
    return status;
}

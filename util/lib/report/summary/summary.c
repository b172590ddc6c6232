/* The life of a summary: its jobs and components, and the order of its items. */
#include "base/order.h"
#include "dataset/merge.h"
#include "format/hash.h"
#include "query/catalog/components.h"
#include "report/summary/evidence.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MAX_RUN_TIME 1e9

const char *const lk_interface_names[LK_INTERFACES] = {"POSIX",   "STDIO", "MPI-IO", "HDF5",
                                                       "PnetCDF", "DFS",   "DAOS",   "TAU I/O"};

static ssize_t job_number(const struct lk_catalog *catalog, int64_t job)
{
    const struct lk_jobs_row *row = lk_catalog_job(catalog, job);
    return row ? row - LK_CATALOG_ROWS(catalog, jobs) : -1;
}

static bool is_new(struct lk_evidence *evidence, struct lk_index *index, ssize_t job, uint64_t value)
{
    size_t known = index->count;
    evidence->failed |= lk_index_add(index, lk_key_pair((uint64_t)job, value)) < 0;
    return index->count > known;
}

static void survey_processes(struct lk_summary *summary)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    struct lk_evidence *evidence = summary->evidence;
    struct lk_index ranks = {0}, hosts = {0};
    LK_EACH(const struct lk_processes_row, process, catalog->rows[LK_TABLE_INDEX_processes]) {
        ssize_t job = job_number(catalog, process->job);
        if (job < 0)
            continue;
        evidence->jobs[job].shares_ranks |= !is_new(evidence, &ranks, job, (uint64_t)process->rank);
        if (process->host && *process->host)
            evidence->jobs[job].hosts += is_new(evidence, &hosts, job, lk_name_id(process->host));
    }
    lk_index_free(&ranks);
    lk_index_free(&hosts);
}

/* Each piece of a job tells how many ranks it knew of. */
static void take_metadata(struct lk_summary *summary, size_t number, const struct lk_metadata_row *row)
{
    struct lk_job_summary *job = &summary->jobs[number];
    int64_t *first_helper = &summary->evidence->jobs[number].first_helper;
    int64_t ranks = strcmp(row->key, LEKHA_RANKS_KEY) == 0 ? strtoll(row->value, NULL, 10) : 0;
    if (ranks > *first_helper && ranks <= MIN(job->row->nprocs, INT32_MAX))
        job->ranks = *first_helper = ranks;
    if (strcmp(row->key, LK_ORIGIN_KEY) == 0)
        job->origin = row->value;
}

static void describe_jobs(struct lk_summary *summary)
{
    const struct lk_catalog *catalog = &summary->log->catalog;
    for (size_t i = 0; i < summary->job_count; i++) {
        const struct lk_jobs_row *row = &LK_CATALOG_ROWS(catalog, jobs)[i];
        summary->jobs[i] = (struct lk_job_summary){
            row, summary->log->path, summary->workflow.jobs ? summary->workflow.jobs[i].component : 0,
            .ranks = MIN(MAX(row->nprocs, 1), INT32_MAX),
            .run_time = row->run_time > 0 && row->run_time < MAX_RUN_TIME ? row->run_time : LK_UNKNOWN};
    }
    LK_EACH(const struct lk_metadata_row, row, catalog->rows[LK_TABLE_INDEX_metadata])
        if (row->key && row->value && job_number(catalog, row->job) >= 0)
            take_metadata(summary, (size_t)job_number(catalog, row->job), row);
    LK_EACH(const struct lk_modules_row, row, catalog->rows[LK_TABLE_INDEX_modules])
        if (row->incomplete > 0 && strcmp(row->module ?: "", "POSIX") == 0 && job_number(catalog, row->job) >= 0)
            summary->evidence->jobs[job_number(catalog, row->job)].lacks_system_calls = true;
    survey_processes(summary);
}

static void add_job(struct lk_component_summary *total, const struct lk_job_summary *job)
{
    total->jobs++;
    total->ranks += job->ranks;
    lk_add_known(&total->run_time, job->run_time);
    lk_add_known(&total->io_time, job->has_io_time ? lk_io_time(&job->slowest_io.load) : LK_UNKNOWN);
    lk_add_known(&total->mpi_time, job->has_mpi ? job->slowest_mpi.load.mpi : LK_UNKNOWN);
    for (int side = 0; side < LK_SIDES && job->has_bytes; side++)
        lk_add_known(&total->bytes[side], job->total.bytes[side]);
}

static void add_up_components(struct lk_summary *summary)
{
    summary->total =
        (struct lk_component_summary){.run_time = LK_UNKNOWN, LK_UNKNOWN, LK_UNKNOWN, {LK_UNKNOWN, LK_UNKNOWN}};
    for (size_t i = 0; i < summary->component_count; i++)
        summary->components[i] = summary->total;
    for (const struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        summary->components[job->component].name = lk_component_of(job->row);
        add_job(&summary->components[job->component], job);
        add_job(&summary->total, job);
    }
}

static enum lekha_status prepare(struct lk_summary *summary)
{
    struct lekha_log *log = summary->log;
    /* Damage may have taken the job's row and spared its records. */
    struct lk_jobs_row nameless;
    lk_row_clear(LK_TABLE(jobs), &nameless);
    nameless.job = 0;
    if (!LK_CATALOG_COUNT(&log->catalog, jobs) && lekha_damage(log, 0) &&
        !lk_catalog_add(&log->catalog, LK_TABLE(jobs), &nameless))
        return lk_no_memory(&log->error);

    size_t count = summary->job_count = LK_CATALOG_COUNT(&log->catalog, jobs);
    summary->jobs = calloc(count + 1, sizeof *summary->jobs);
    summary->components = calloc(count + 1, sizeof *summary->components);
    summary->evidence = calloc(1, sizeof *summary->evidence);
    if (!summary->jobs || !summary->components || !summary->evidence ||
        !(summary->evidence->jobs = calloc(count + 1, sizeof *summary->evidence->jobs)))
        return lk_no_memory(&log->error);
    summary->habits = (struct lk_habits){-1, -1, -1, -1, -1, -1, -1};
    for (int i = 0; i < LK_INTERFACES; i++)
        summary->interfaces[i] = (struct lk_interface_use){false, -1, -1, {-1, -1}, {-1, -1}, .seconds = -1};

    enum lekha_status status = count > 1 ? lk_workflow_read(log, &summary->workflow) : LEKHA_OK;
    summary->component_count = count > 1 ? summary->workflow.component_count : count;
    return status ?: lk_flows_find(&summary->workflow, &summary->flows);
}

enum lekha_status lk_summary_read(struct lekha_log *log, struct lk_summary *summary)
{
    *summary = (struct lk_summary){.log = log};
    enum lekha_status status = prepare(summary);
    if (status != LEKHA_OK)
        return status;
    describe_jobs(summary);
    if ((status = lk_read_file_records(summary) ?: lk_read_calls(summary)) != LEKHA_OK)
        return status;
    lk_settle_files(summary);
    lk_settle_ranks(summary);
    add_up_components(summary);
    lk_summary_sort(summary, LK_BY_TIME);
    return lk_summary_list_caveats(summary) ? LEKHA_OK : lk_no_memory(&log->error);
}

static double weight(const struct lk_item *item, enum lk_item_order order)
{
    return order == LK_BY_TIME ? item->seconds : order == LK_BY_CALLS ? item->calls : lk_both_sides(item->bytes);
}

static int heavier_first(const void *left, const void *right, void *order)
{
    const struct lk_item *a = left, *b = right;
    double x = weight(a, *(enum lk_item_order *)order), y = weight(b, *(enum lk_item_order *)order);
    return LK_COMPARE(y, x) ?: strcmp(a->name, b->name) ?: strcmp(a->place ?: "", b->place ?: "")
               ?: LK_COMPARE(a->component, b->component);
}

void lk_summary_sort(struct lk_summary *summary, enum lk_item_order order)
{
    for (struct lk_buffer *items = summary->items; items < summary->items + LK_ITEM_KINDS; items++)
        if (items->size)
            qsort_r(items->bytes, LK_ITEM_COUNT(*items, struct lk_item), sizeof(struct lk_item), heavier_first, &order);
}

static void free_evidence(struct lk_evidence *evidence)
{
    struct lk_index *indexes[] = {&evidence->file_numbers, &evidence->rank_numbers, &evidence->part_numbers,
                                  &evidence->tally_numbers};
    struct lk_buffer *buffers[] = {&evidence->files,   &evidence->uses,  &evidence->ranks,
                                   &evidence->tallies, &evidence->parts, &evidence->loads};
    for (size_t i = 0; i < LK_COUNT_OF(indexes); i++)
        lk_index_free(indexes[i]);
    for (size_t i = 0; i < LK_COUNT_OF(buffers); i++)
        lk_buffer_free(buffers[i]);
    for (int kind = 0; kind < LK_ITEM_KINDS; kind++)
        lk_index_free(&evidence->item_numbers[kind]);
    lk_layouts_free(&evidence->layouts);
    free(evidence->jobs);
    free(evidence);
}

void lk_summary_free(struct lk_summary *summary)
{
    if (summary->evidence)
        free_evidence(summary->evidence);
    for (int kind = 0; kind < LK_ITEM_KINDS; kind++)
        lk_buffer_free(&summary->items[kind]);
    lk_buffer_free(&summary->caveats);
    lk_flows_free(&summary->flows);
    lk_workflow_free(&summary->workflow);
    lk_arena_free(&summary->texts);
    free(summary->jobs);
    free(summary->components);
    *summary = (struct lk_summary){0};
}

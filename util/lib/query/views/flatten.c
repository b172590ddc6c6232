/* The view of several jobs as one. */
#include "query/aggregate/group_by.h"
#include "query/catalog.h"
#include "query/views/view.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_BINS = 200 };

struct flat_view {
    struct lk_view view;
    struct lk_placement *placements; /* In the order of the source's jobs. */
    double bin_width;
    int64_t bins;
};

static struct lk_placement placement_of(const struct flat_view *state, int64_t job)
{
    ssize_t place = lk_index_find(&state->view.source->catalog.jobs, (uint64_t)job);
    return place < 0 ? (struct lk_placement){0} : state->placements[place];
}

/* A log may hold any number, so overflow must be defined. */
static int64_t wrapping_sum(int64_t a, int64_t b)
{
    return (int64_t)((uint64_t)a + (uint64_t)b);
}

static double seconds_after_start(int64_t seconds, int64_t nanoseconds, const struct lk_jobs_row *origin)
{
    return ((double)seconds - (double)origin->start_sec) +
           (double)(MAX(nanoseconds, 0) - MAX(origin->start_nsec, 0)) / 1e9;
}

static void extend_job(struct lk_jobs_row *whole, const struct lk_jobs_row *job)
{
    if (job->start_sec > 0 &&
        (whole->start_sec <= 0 || seconds_after_start(job->start_sec, job->start_nsec, whole) < 0)) {
        whole->start_sec = job->start_sec;
        whole->start_nsec = job->start_nsec;
    }
    if (job->end_sec > whole->end_sec || (job->end_sec == whole->end_sec && job->end_nsec > whole->end_nsec)) {
        whole->end_sec = job->end_sec;
        whole->end_nsec = job->end_nsec;
    }
    if (whole->finalized != 0 && job->finalized != 1)
        whole->finalized = job->finalized;
    if (!lk_job_is_from(job, whole->source ?: ""))
        whole->source = "lekha";
    if (strcmp(whole->component ?: "", job->component ?: "") != 0)
        whole->component = NULL;
}

static void number_processes(struct flat_view *state)
{
    const struct lk_catalog *from = &state->view.source->catalog;
    LK_EACH_ROW(from, processes, process) {
        ssize_t place = lk_index_find(&from->jobs, (uint64_t)process->job);
        if (place >= 0)
            state->placements[place].first_process =
                MAX(state->placements[place].first_process, wrapping_sum(process->process, 1));
    }
    int64_t total = 0;
    for (size_t i = 0; i < LK_CATALOG_COUNT(from, jobs); i++) {
        int64_t count = state->placements[i].first_process;
        state->placements[i].first_process = total;
        total = wrapping_sum(total, count);
    }
}

struct lk_jobs_row lk_place_jobs(const struct lk_catalog *from, struct lk_placement *placements)
{
    const struct lk_jobs_row *jobs = LK_CATALOG_ROWS(from, jobs);
    struct lk_jobs_row whole = jobs[0];
    for (size_t i = 1; i < LK_CATALOG_COUNT(from, jobs); i++)
        extend_job(&whole, &jobs[i]);
    whole.job = whole.nprocs = 0;
    whole.run_time = 0;
    whole.ranking = LEKHA_RANKED_BY_START;
    for (size_t i = 0; i < LK_CATALOG_COUNT(from, jobs); i++) {
        struct lk_placement *placement = &placements[i];
        placement->first_rank = whole.nprocs;
        placement->delay =
            jobs[i].start_sec > 0 ? seconds_after_start(jobs[i].start_sec, jobs[i].start_nsec, &whole) : 0;
        whole.nprocs = wrapping_sum(whole.nprocs, MAX(jobs[i].nprocs, 1));
        whole.run_time = fmax(whole.run_time, placement->delay + jobs[i].run_time);
    }
    return whole;
}

static struct lk_jobs_row place_jobs(struct flat_view *state)
{
    struct lk_jobs_row whole = lk_place_jobs(&state->view.source->catalog, state->placements);
    number_processes(state);
    for (state->bin_width = 0.1; state->bin_width * MAX_BINS < whole.run_time;)
        state->bin_width *= 2;
    state->bins = (int64_t)fmax(1, ceil(whole.run_time / state->bin_width));
    return whole;
}

/* What a column holds, as far as moving it to the one job is concerned. */
enum content { UNCHANGED, PROCESS, RANK, RANK_OF_SHARED, TIME, TIMESTAMP };

static enum content content_of(const struct lk_column_schema *column)
{
    if (column->unit == LK_UNIT_TIME || column->unit == LK_UNIT_TIMESTAMP)
        return column->unit == LK_UNIT_TIME ? TIME : TIMESTAMP;
    if (column->rule == LK_OVER_RANKS && column->unit == LK_UNIT_SIGNED)
        return RANK_OF_SHARED;
    if (strcmp(column->name, "rank") == 0 || strcmp(column->name, "destination") == 0)
        return RANK;
    return strcmp(column->name, "process") == 0 ? PROCESS : UNCHANGED;
}

static void move_cell(union lk_cell *cell, enum content content, const struct lk_placement *placement)
{
    if (content == TIME || (content == TIMESTAMP && cell->f > 0))
        cell->f += placement->delay;
    else if (content != TIMESTAMP && cell->i >= 0)
        cell->i = wrapping_sum(cell->i, content == PROCESS ? placement->first_process : placement->first_rank);
}

static bool move_rows(struct lekha_log *log, struct lekha_batch *batch, bool *keep __attribute__((unused)))
{
    if (batch->table == LK_TABLE(names))
        return true;
    const union lk_cell *jobs = batch->columns[LK_COL_JOB].cells;
    for (int c = 0; c < batch->table->column_count; c++) {
        enum content content = content_of(&batch->table->columns[c]);
        struct lk_placement placement = {0};
        for (size_t row = 0; content != UNCHANGED && row < batch->rows; row++) {
            if (!row || jobs[row].i != jobs[row - 1].i)
                placement = placement_of(log->state, jobs[row].i);
            if (!batch->columns[c].absent[row] &&
                (content != RANK_OF_SHARED || batch->columns[LK_COL_RANK].cells[row].i < 0))
                move_cell(&batch->columns[c].cells[row], content, &placement);
        }
    }
    lk_batch_fill(batch, LK_COL_JOB, 0, batch->rows, (union lk_cell){0});
    return true;
}

static struct lk_bins common_bins(const struct lekha_log *log, const struct lk_heatmap_row *row)
{
    const struct flat_view *state = log->state;
    return (struct lk_bins){state->bin_width, state->bins, placement_of(state, row->job).delay};
}

/* Combines the rows that several jobs had. Entries of the metadata are the same only if their values are. */
static void list_once(struct lk_catalog *catalog, const struct lekha_table *table)
{
    struct lk_groups groups = {.table = table};
    for (size_t i = 0; i < lk_catalog_count(catalog, table); i++) {
        const union lk_cell *row = lk_catalog_row(catalog, table, i);
        const char *value = table == LK_TABLE(metadata) ? row[LK_COL(metadata, value)].text : NULL;
        catalog->failed |= !lk_groups_add_under(&groups, lk_key_text(lk_row_key(table, row), value ?: ""), row);
    }
    catalog->rows[lk_table_index(table)].size = 0;
    for (size_t i = 0; i < groups.rows.keys.count; i++)
        lk_catalog_add(catalog, table, lk_groups_find(&groups, groups.rows.keys.keys[i]));
    lk_groups_free(&groups);
}

static void close_view(struct lekha_log *log)
{
    free(((struct flat_view *)log->state)->placements);
}

static const struct lk_view_type flat_type = {move_rows, common_bins, .close = close_view};

enum lekha_status lk_flatten(struct lekha_log **log)
{
    size_t count = LK_CATALOG_COUNT(&(*log)->catalog, jobs);
    if (count <= 1)
        return LEKHA_OK;
    struct flat_view *state = lk_view_open(log, &flat_type, sizeof *state);
    if (!state || !(state->placements = calloc(count, sizeof *state->placements)))
        return lk_no_memory(&(*log)->error);
    struct lk_jobs_row whole = place_jobs(state);
    (*log)->ticks_per_second = 0;
    lk_catalog_add(&(*log)->catalog, LK_TABLE(jobs), &whole);
    lk_view_copy_catalog(*log, LK_TABLE(jobs));
    list_once(&(*log)->catalog, LK_TABLE(mounts));
    list_once(&(*log)->catalog, LK_TABLE(modules));
    list_once(&(*log)->catalog, LK_TABLE(metadata));
    return lk_log_check_catalog(*log);
}

struct lk_placement lk_flatten_placement(const struct lekha_log *flat, int64_t job)
{
    return lk_view_state(flat, &flat_type) ? placement_of(flat->state, job) : (struct lk_placement){0};
}

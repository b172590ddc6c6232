/*
 * A record is the rows of a table that have equal keys, and a part is those of its rows that have one rank. A scan
 * reads its table up to four times: to count the parts of each record, to add up the rows that combine, to deliver the
 * shared records, and to deliver the rest. A row that combines with no other is never held in memory.
 */
#include "base/sort.h"
#include "query/aggregate/group_by.h"
#include "query/aggregate/rank_spread.h"
#include "query/catalog.h"
#include "query/views/view.h"

#include <stdlib.h>
#include <string.h>

enum { RANK_COUNTS = 3 }; /* The columns ranks_opening, ranks_reading and ranks_writing. */

/* What is to be done with the records of one job. */
struct job_plan {
    int64_t world_size;    /* The ranks that can share a record, or 0. */
    bool has_shared_ranks; /* Some rank has several processes. */
};

struct reduced_view {
    struct lk_view view;
    struct job_plan *plans; /* For each row of `jobs`. */
    bool has_shared_ranks;  /* Some job has. */
};

struct record {
    int64_t ranks;
    bool is_shared, is_delivered;
    uint8_t counted; /* The bits of `counts_in` that earlier parts had. */
};

struct record_part {
    struct lk_rank_cost cost;
    uint32_t record;
    uint8_t counts_in; /* A bit for each of the RANK_COUNTS columns. */
    bool has_several_rows, is_delivered;
};

struct reduced_scan {
    struct lk_view_scan view;
    bool is_prepared, changes_rows;
    struct lk_role_columns columns;
    int first_rank_count; /* A column, or -1. */
    struct lk_map records, parts;
    struct lk_groups totals; /* Of each shared record by its key, and of each other part of several rows by its own. */
    size_t shared_left;      /* Shared records that are still to be delivered. */
    struct lk_record_sorter sorter; /* These two serve the heatmap. */
    struct lk_sorted_reader reader;
};

/* An MPI job may have further ranks, such as the script around it, which need not have a shared record. */
static void find_world_sizes(const struct lk_catalog *catalog, enum lk_reduction reduction, struct job_plan *plans)
{
    const struct lk_jobs_row *jobs = LK_CATALOG_ROWS(catalog, jobs);
    LK_EACH_ROW(catalog, jobs, job) {
        bool is_mpi = job->ranking == LEKHA_RANKED_BY_MPI && lk_job_is_from(job, "lekha");
        if (reduction == LK_REDUCE_ALL || (reduction == LK_REDUCE_MPI && is_mpi))
            plans[job - jobs].world_size = job->nprocs;
    }
    LK_EACH_ROW(catalog, metadata, row) {
        const struct lk_jobs_row *job = row->key && row->value ? lk_catalog_job(catalog, row->job) : NULL;
        int64_t *world = job ? &plans[job - jobs].world_size : NULL;
        if (world && *world && strcmp(row->key, LEKHA_RANKS_KEY) == 0)
            *world = strtoll(row->value, NULL, 10);
        if (world && reduction == LK_REDUCE_MPI && strcmp(row->key, "shared_reduction") == 0 &&
            strcmp(row->value, "off") == 0)
            *world = 0;
    }
}

static bool reduces_table(const struct lekha_table *table)
{
    static const char *const per_rank[] = {"", "HEATMAP", "APMPI", "APXC"};
    for (size_t i = 0; i < LK_COUNT_OF(per_rank); i++)
        if (strcmp(table->module, per_rank[i]) == 0)
            return false;
    return true;
}

/* The plan of the row's job, with a world size of 0 if this row can never be shared. */
static struct job_plan plan_of(const struct lekha_scan *scan, const union lk_cell *row)
{
    ssize_t place = lk_index_find(&scan->log->catalog.jobs, row[LK_COL_JOB].u);
    struct job_plan plan = place < 0 ? (struct job_plan){0} : ((struct reduced_view *)scan->log->state)->plans[place];
    if (row[LK_COL_RANK].i >= plan.world_size || !reduces_table(scan->batch.table))
        plan.world_size = 0;
    return plan;
}

static uint64_t record_key(const struct lekha_scan *scan, const union lk_cell *row)
{
    return lk_key_pair(lk_row_key(scan->batch.table, row), plan_of(scan, row).world_size > 0);
}

static bool count_row(struct lekha_scan *scan, const union lk_cell *row)
{
    struct reduced_scan *state = scan->state;
    struct job_plan plan = plan_of(scan, row);
    if (row[LK_COL_RANK].i < 0 || (!plan.world_size && !plan.has_shared_ranks))
        return true;
    uint64_t key = record_key(scan, row);
    size_t known = state->parts.keys.count;
    struct record *record = LK_MAP_ENTRY(state->records, struct record, key);
    struct record_part *part = LK_MAP_ENTRY(state->parts, struct record_part, lk_key_pair(key, row[LK_COL_RANK].u));
    if (!record || !part)
        return false;
    struct lk_rank_cost cost = lk_rank_cost_of(&state->columns, row);
    __builtin_add_overflow(cost.bytes, part->cost.bytes, &cost.bytes);
    cost.time += part->cost.time;
    part->cost = cost;
    part->record = (uint32_t)(record - LK_MAP_ITEMS(state->records, struct record));
    part->has_several_rows = state->parts.keys.count == known;
    for (int i = 0; state->first_rank_count >= 0 && i < RANK_COUNTS; i++)
        part->counts_in |= (uint8_t)((row[state->first_rank_count + i].i > 0) << i);
    if (!part->has_several_rows && ++record->ranks == plan.world_size) {
        record->is_shared = true;
        state->shared_left++;
    }
    state->changes_rows |= record->is_shared || part->has_several_rows;
    return true;
}

static struct record *record_of(const struct reduced_scan *state, const struct record_part *part)
{
    return &LK_MAP_ITEMS(state->records, struct record)[part->record];
}

/* Returns the row's part and the key of its total, or NULL if the row stays as it is. */
static struct record_part *find_part(struct lekha_scan *scan, const union lk_cell *row, uint64_t *total_key)
{
    struct reduced_scan *state = scan->state;
    uint64_t key = record_key(scan, row), part_key = lk_key_pair(key, row[LK_COL_RANK].u);
    struct record_part *part = LK_MAP_FIND(state->parts, struct record_part, part_key);
    bool is_shared = part && record_of(state, part)->is_shared;
    *total_key = is_shared ? key : part_key;
    return is_shared || (part && part->has_several_rows) ? part : NULL;
}

/* In a job of one rank, a shared record may be a single row, which needs no total. */
static bool add_to_total(struct lekha_scan *scan, const union lk_cell *row)
{
    struct reduced_scan *state = scan->state;
    uint64_t key;
    const struct record_part *part = find_part(scan, row, &key);
    return !part || (!part->has_several_rows && record_of(state, part)->ranks == 1) ||
           lk_groups_add_under(&state->totals, key, row);
}

static enum lekha_status visit_rows(struct lekha_scan *scan, bool (*visit)(struct lekha_scan *, const union lk_cell *))
{
    union lk_cell row[scan->batch.table->column_count];
    enum lekha_status status;
    while ((status = lk_view_pull(scan)) == LEKHA_OK && scan->batch.rows) {
        for (size_t i = 0; i < scan->batch.rows; i++) {
            lk_batch_get_row(&scan->batch, i, row);
            if (!visit(scan, row))
                return lk_no_memory(&scan->log->error);
        }
    }
    lk_view_rewind(scan);
    return status;
}

static void make_shared(const struct reduced_scan *state, union lk_cell *row, const struct lk_rank_spread *spread)
{
    row[LK_COL_PROCESS].i = row[LK_COL_RANK].i = -1;
    lk_rank_spread_store(spread, &state->columns, row);
}

static bool finish_shared_totals(struct reduced_scan *state)
{
    struct lk_rank_spread *spreads = calloc(state->totals.rows.keys.count + 1, sizeof *spreads);
    if (!spreads)
        return false;
    LK_EACH(const struct record_part, part, state->parts.items) {
        uint64_t key = state->records.keys.keys[part->record];
        ssize_t number = lk_index_find(&state->totals.rows.keys, key);
        if (number < 0)
            continue;
        union lk_cell *total = lk_groups_find(&state->totals, key);
        struct record *record = record_of(state, part);
        /* Those columns combine by their maximum, so the first rank that counts in one is in the total already. */
        for (int i = 0; i < RANK_COUNTS; i++)
            if ((part->counts_in & record->counted) >> i & 1)
                total[state->first_rank_count + i].u++;
        record->counted |= part->counts_in;
        lk_rank_spread_add(&spreads[number], part->cost);
        if (spreads[number].ranks == record->ranks)
            make_shared(state, total, &spreads[number]);
    }
    free(spreads);
    return true;
}

static enum lekha_status prepare_records(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    state->totals.table = scan->batch.table;
    state->columns = lk_role_columns(scan->batch.table);
    state->first_rank_count = lekha_column_find(scan->batch.table, "ranks_opening");
    enum lekha_status status = visit_rows(scan, count_row);
    if (status != LEKHA_OK || !state->changes_rows || (status = visit_rows(scan, add_to_total)) != LEKHA_OK)
        return status;
    return lk_groups_finish(&state->totals) && finish_shared_totals(state) ? LEKHA_OK : lk_no_memory(&scan->log->error);
}

/* Leaves in the batch either its shared records or all the others. A total takes the place of its first row. */
static bool rewrite_batch(struct lekha_scan *scan, bool keeps_shared)
{
    struct reduced_scan *state = scan->state;
    union lk_cell row[scan->batch.table->column_count];
    size_t count = scan->batch.rows;
    scan->batch.rows = 0;
    for (size_t i = 0; i < count && (!keeps_shared || state->shared_left); i++) {
        uint64_t key;
        lk_batch_get_row(&scan->batch, i, row);
        struct record_part *part = find_part(scan, row, &key);
        bool is_shared = part && record_of(state, part)->is_shared;
        bool *is_delivered = is_shared ? &record_of(state, part)->is_delivered : part ? &part->is_delivered : NULL;
        if (is_shared != keeps_shared || (part && *is_delivered))
            continue;
        const union lk_cell *total = part ? lk_groups_find(&state->totals, key) : NULL;
        if (part)
            *is_delivered = true;
        if (is_shared && !total) {
            struct lk_rank_spread spread = {0};
            lk_rank_spread_add(&spread, part->cost);
            make_shared(state, row, &spread);
        }
        state->shared_left -= is_shared;
        if (!lk_batch_add_row(&scan->batch, total ?: row))
            return false;
    }
    return true;
}

/* Every rank has every shared record, so the pass that delivers them usually ends within the first rank's rows. */
static enum lekha_status next_records(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    enum lekha_status status = LEKHA_OK;
    while (!scan->batch.rows && (status = lk_view_pull(scan)) == LEKHA_OK && scan->batch.rows) {
        bool keeps_shared = state->shared_left;
        if (!rewrite_batch(scan, keeps_shared))
            return lk_no_memory(&scan->log->error);
        if (keeps_shared && !state->shared_left)
            lk_view_rewind(scan);
    }
    return status;
}

/* The rows of one map must be adjacent, by rising bin, so those of a rank's processes are sorted together. */
struct sorted_bin {
    uint64_t keys[5];
    struct lk_heatmap_row row;
};

static bool add_to_sorter(struct lekha_scan *scan, const union lk_cell *cells)
{
    struct lk_heatmap_row copy, *row = memcpy(&copy, cells, sizeof copy);
    struct sorted_bin *bin = lk_sort_append(&((struct reduced_scan *)scan->state)->sorter, 0);
    *bin = (struct sorted_bin){{lk_signed_key(row->job), lk_signed_key(row->rank), row->id, lk_real_key(row->bin_width),
                                lk_signed_key(row->bin)},
                               *row};
    bin->row.process = -1;
    return true;
}

static enum lekha_status sort_bins(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    state->sorter = LK_RECORD_SORTER(struct sorted_bin, 5, &scan->log->error);
    state->reader.error = &scan->log->error;
    enum lekha_status status = visit_rows(scan, add_to_sorter);
    lk_sorted_include(&state->reader, &state->sorter, 0);
    return status;
}

static enum lekha_status fill_with_bins(struct lekha_scan *scan)
{
    struct lk_sorted_reader *reader = &((struct reduced_scan *)scan->state)->reader;
    size_t target = lk_batch_target(LK_TABLE(heatmap));
    for (const struct sorted_bin *bin; scan->batch.rows < target && (bin = lk_sorted_next(reader));)
        if (!lk_batch_add_row(&scan->batch, &bin->row))
            return lk_no_memory(&scan->log->error);
    return reader->status;
}

static enum lekha_status next_batch(struct lekha_scan *scan)
{
    const struct reduced_view *view = scan->log->state;
    const struct lekha_table *table = scan->batch.table;
    struct reduced_scan *state = scan->state;
    if (!state->is_prepared && table->kind == LK_RECORDS && (view->has_shared_ranks || reduces_table(table))) {
        state->is_prepared = true;
        enum lekha_status status = table == LK_TABLE(heatmap) ? sort_bins(scan) : prepare_records(scan);
        if (status != LEKHA_OK)
            return status;
    }
    if (state->sorter.words)
        return lk_rebinner_next(&state->view.rebinner, scan, fill_with_bins, NULL);
    return state->changes_rows ? next_records(scan) : lk_view_pull(scan);
}

static void end_scan(void *scan_state)
{
    struct reduced_scan *state = scan_state;
    lk_map_free(&state->records);
    lk_map_free(&state->parts);
    lk_groups_free(&state->totals);
    lk_sorted_close(&state->reader);
    lk_sort_free(&state->sorter);
}

static void close_view(struct lekha_log *log)
{
    free(((struct reduced_view *)log->state)->plans);
}

static bool find_shared_ranks(const struct lk_catalog *catalog, struct job_plan *plans)
{
    struct lk_map processes = {0}; /* Their number, as a size_t, by job and rank. */
    LK_EACH_ROW(catalog, processes, process) {
        const struct lk_jobs_row *job = lk_catalog_job(catalog, process->job);
        uint64_t key = lk_key_pair((uint64_t)process->job, (uint64_t)process->rank);
        size_t *count = lk_job_is_from(job, "lekha") ? LK_MAP_ENTRY(processes, size_t, key) : NULL;
        if (count && ++*count > 1)
            plans[job - LK_CATALOG_ROWS(catalog, jobs)].has_shared_ranks = true;
    }
    bool has_memory = !processes.items.failed;
    lk_map_free(&processes);
    return has_memory;
}

enum lekha_status lk_reduce(struct lekha_log **log, enum lk_reduction reduction)
{
    static const struct lk_view_type type = {.next = next_batch, sizeof(struct reduced_scan), end_scan, close_view};
    const struct lk_catalog *catalog = &(*log)->catalog;
    struct job_plan *plans = calloc(LK_CATALOG_COUNT(catalog, jobs) + 1, sizeof *plans);
    bool has_memory = plans && find_shared_ranks(catalog, plans), has_shared_ranks = false, has_world = false;
    if (has_memory)
        find_world_sizes(catalog, reduction, plans);
    for (size_t i = 0; has_memory && i < LK_CATALOG_COUNT(catalog, jobs); i++) {
        has_shared_ranks |= plans[i].has_shared_ranks;
        has_world |= plans[i].world_size > 0;
    }
    struct reduced_view *view = has_shared_ranks || has_world ? lk_view_open(log, &type, sizeof *view) : NULL;
    if (!view) {
        free(plans);
        return has_memory && !has_shared_ranks && !has_world ? LEKHA_OK : lk_no_memory(&(*log)->error);
    }
    view->plans = plans;
    view->has_shared_ranks = has_shared_ranks;
    return lk_view_copy_catalog(*log, NULL);
}

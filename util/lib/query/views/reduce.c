/*
 * A scan reads its table up to four times: to count the ranks and rows of each record, to add up those that combine,
 * to deliver the shared records if some are lone, and to deliver the rest. Rows that combine with no other are never
 * held. Among those is a lone record: the single row of a shared file in a job of one rank.
 */
#include "query/views/reduce.h"

#include "query/bins.h"
#include "query/catalog/modules.h"
#include "query/sort.h"
#include "query/totals.h"
#include "query/views/view.h"

#include <stdlib.h>
#include <string.h>

enum { ROLES = 3 }; /* The columns from `ranks_opening` on. */

struct reduced_view {
    struct lk_view view;
    struct lk_index crowded_jobs; /* Those in which some processes share a rank. */
    struct lk_buffer worlds;      /* int64_t for each row of `jobs`: the ranks that can share a record, or 0. */
};

/* The rows with equal keys, and the part of them that has one rank. */
struct record {
    int64_t ranks;
    bool is_shared, is_delivered;
    uint8_t counted_roles;
};

struct part {
    struct lk_effort effort;
    uint32_t record;
    uint8_t roles; /* A bit for each. */
    bool has_several_rows, is_delivered;
};

struct reduced_scan {
    struct lk_view_scan view;
    bool is_prepared, passes_through, combines, has_lone_records;
    struct lk_effort_columns effort_columns;
    int first_role; /* The column, or -1. */
    struct lk_map records, parts;
    struct lk_totals shared, of_rank;
    size_t shared_delivered;

    struct lk_sorter *sorter; /* These two serve the heatmap. */
    struct lk_bin_folder folder;
};

typedef bool row_step(struct lekha_scan *scan, union lk_cell *row);

/* Ranks beyond the world of an MPI job are those of the script around it. */
static bool find_worlds(const struct lk_catalog *catalog, enum lk_reduction reduction, struct lk_buffer *worlds)
{
    const struct lk_jobs_row *jobs = LK_CATALOG_ROWS(catalog, jobs);
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, jobs); i++) {
        bool is_mpi = jobs[i].ranking == LEKHA_RANKED_BY_MPI && lk_job_is_from(&jobs[i], "lekha");
        int64_t world = reduction == LK_REDUCE_ALL || (reduction == LK_REDUCE_MPI && is_mpi) ? jobs[i].nprocs : 0;
        lk_buffer_add(worlds, &world, sizeof world);
    }
    for (size_t i = 0; !worlds->failed && i < LK_CATALOG_COUNT(catalog, metadata); i++) {
        const struct lk_metadata_row *row = &LK_CATALOG_ROWS(catalog, metadata)[i];
        const struct lk_jobs_row *job = row->key && row->value ? lk_catalog_job(catalog, row->job) : NULL;
        int64_t *world = job ? &LK_ITEMS(*worlds, int64_t)[job - jobs] : NULL;
        if (world && *world && strcmp(row->key, LEKHA_RANKS_KEY) == 0)
            *world = strtoll(row->value, NULL, 10);
        if (world && reduction == LK_REDUCE_MPI && strcmp(row->key, "shared_reduction") == 0 &&
            strcmp(row->value, "off") == 0)
            *world = 0;
    }
    return !worlds->failed;
}

static bool reduces_table(const struct lekha_table *table)
{
    static const char *const per_rank[] = {"", "HEATMAP", "APMPI", "APXC"};
    for (size_t i = 0; i < LK_COUNT_OF(per_rank); i++)
        if (strcmp(table->module, per_rank[i]) == 0)
            return false;
    return true;
}

/* How many ranks must have the row's record for it to be shared; 0 if this row can be no part of that. */
static int64_t world_of(const struct lekha_scan *scan, const union lk_cell *row)
{
    const struct reduced_view *view = scan->log->state;
    ssize_t place = lk_index_find(&scan->log->catalog.jobs, row[LK_COL_JOB].u);
    int64_t world = place >= 0 && reduces_table(scan->batch.table) ? LK_ITEMS(view->worlds, int64_t)[place] : 0;
    return row[LK_COL_RANK].i < world ? world : 0;
}

static uint64_t record_key(const struct lekha_scan *scan, const union lk_cell *row)
{
    return lk_key_pair(lk_row_key(scan->batch.table, row), world_of(scan, row) > 0);
}

static bool count_row(struct lekha_scan *scan, union lk_cell *row)
{
    const struct reduced_view *view = scan->log->state;
    struct reduced_scan *state = scan->state;
    int64_t world = world_of(scan, row);
    if (row[LK_COL_RANK].i < 0 || (!world && lk_index_find(&view->crowded_jobs, row[LK_COL_JOB].u) < 0))
        return true;
    uint64_t key = record_key(scan, row);
    size_t known = state->parts.keys.count;
    struct record *record = lk_map_entry(&state->records, key, NULL, sizeof *record);
    struct part *part = lk_map_entry(&state->parts, lk_key_pair(key, row[LK_COL_RANK].u), NULL, sizeof *part);
    if (!record || !part)
        return false;
    bool is_new = state->parts.keys.count > known;
    struct lk_effort effort = lk_effort_of(&state->effort_columns, row);
    __builtin_add_overflow(effort.bytes, part->effort.bytes, &effort.bytes);
    effort.time += part->effort.time;
    *part = (struct part){effort, (uint32_t)(record - LK_MAP_ITEMS(state->records, struct record)), part->roles,
                          !is_new, false};
    for (int role = 0; state->first_role >= 0 && role < ROLES; role++)
        part->roles |= (uint8_t)((row[state->first_role + role].i > 0) << role);
    record->ranks += is_new;
    record->is_shared = record->ranks == world;
    state->has_lone_records |= world == 1;
    state->combines |= record->is_shared || part->has_several_rows;
    return true;
}

/* The part that holds the row, and the totals and the key under which it combines; NULL if it stays as it is. */
static struct part *find_part(struct lekha_scan *scan, const union lk_cell *row, struct lk_totals **totals,
                              uint64_t *set)
{
    struct reduced_scan *state = scan->state;
    uint64_t key = record_key(scan, row), part_key = lk_key_pair(key, row[LK_COL_RANK].u);
    struct part *part = LK_MAP_FIND(state->parts, struct part, part_key);
    if (!part)
        return NULL;
    bool is_shared = LK_MAP_ITEMS(state->records, struct record)[part->record].is_shared;
    *totals = is_shared ? &state->shared : &state->of_rank;
    *set = is_shared ? key : part_key;
    return is_shared || part->has_several_rows ? part : NULL;
}

static struct record *record_of(const struct reduced_scan *state, const struct part *part)
{
    return &LK_MAP_ITEMS(state->records, struct record)[part->record];
}

static bool is_lone(const struct reduced_scan *state, const struct part *part)
{
    return !part->has_several_rows && record_of(state, part)->is_shared && record_of(state, part)->ranks == 1;
}

static bool total_row(struct lekha_scan *scan, union lk_cell *row)
{
    struct lk_totals *totals;
    uint64_t set;
    const struct part *part = find_part(scan, row, &totals, &set);
    return !part || is_lone(scan->state, part) || lk_totals_add(totals, set, row);
}

static enum lekha_status visit_rows(struct lekha_scan *scan, row_step *step)
{
    union lk_cell row[scan->batch.table->column_count];
    enum lekha_status status;
    while ((status = lk_view_pull(scan)) == LEKHA_OK && scan->batch.rows) {
        for (size_t i = 0; i < scan->batch.rows; i++) {
            lk_batch_get_row(&scan->batch, i, row);
            if (!step(scan, row))
                return lk_no_memory(&scan->log->error);
        }
    }
    lk_view_rewind(scan);
    return status;
}

/* The total holds the largest of the ranks' marks, so the first rank in a role is counted already. */
static void count_roles(const struct reduced_scan *state, const struct part *part, uint8_t *met)
{
    union lk_cell *row = lk_totals_row(&state->shared, state->records.keys.keys[part->record]);
    for (int role = 0; role < ROLES; role++)
        if ((part->roles & *met) >> role & 1)
            row[state->first_role + role].u++;
    *met |= part->roles;
}

static void make_shared(const struct lk_totals *totals, uint64_t set, const struct lk_spread *spread)
{
    union lk_cell *row = lk_totals_row(totals, set);
    row[LK_COL_PROCESS].i = row[LK_COL_RANK].i = -1;
    lk_spread_store(spread, totals->table, row);
}

static bool spread_over_ranks(struct reduced_scan *state)
{
    struct lk_buffer buffer = {0};
    struct lk_spread *spreads = lk_buffer_add(&buffer, NULL, state->shared.sets.keys.count * sizeof *spreads);
    if (!spreads)
        return false;
    LK_EACH(const struct part, part, state->parts.items) {
        ssize_t set = lk_index_find(&state->shared.sets.keys, state->records.keys.keys[part->record]);
        if (set < 0)
            continue;
        lk_spread_add(&spreads[set], part->effort);
        count_roles(state, part, &record_of(state, part)->counted_roles);
    }
    for (size_t set = 0; set < state->shared.sets.keys.count; set++)
        make_shared(&state->shared, state->shared.sets.keys.keys[set], &spreads[set]);
    lk_buffer_free(&buffer);
    return true;
}

static enum lekha_status prepare_records(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    state->shared.table = state->of_rank.table = scan->batch.table;
    state->effort_columns = lk_effort_columns(scan->batch.table);
    state->first_role = lekha_column_find(scan->batch.table, "ranks_opening");
    enum lekha_status status = visit_rows(scan, count_row);
    state->passes_through = !state->combines;
    if (status != LEKHA_OK || state->passes_through)
        return status;
    status = visit_rows(scan, total_row);
    if (status == LEKHA_OK &&
        !(lk_totals_finish(&state->shared) && lk_totals_finish(&state->of_rank) && spread_over_ranks(state)))
        return lk_no_memory(&scan->log->error);
    return status;
}

/* In place: a rank's total stands where its first row stood. */
static bool replace_rows(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    union lk_cell row[scan->batch.table->column_count];
    size_t count = scan->batch.rows;
    scan->batch.rows = 0;
    for (size_t i = 0; i < count; i++) {
        struct lk_totals *totals;
        uint64_t set;
        lk_batch_get_row(&scan->batch, i, row);
        struct part *part = find_part(scan, row, &totals, &set);
        if (part && (part->is_delivered || totals == &state->shared))
            continue;
        if (part)
            part->is_delivered = true;
        if (!lk_batch_add_row(&scan->batch, (part ? lk_totals_row(totals, set) : NULL) ?: row))
            return false;
    }
    return true;
}

/* Replaces the batch by the shared records that begin in it. The lone ones pass through totals that last this long. */
static bool keep_shared(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    struct lk_totals lone = {.table = scan->batch.table}, *totals;
    struct lk_buffer firsts = {0};
    union lk_cell row[scan->batch.table->column_count];
    bool fits = true;
    for (size_t i = 0; fits && i < scan->batch.rows; i++) {
        uint64_t set;
        lk_batch_get_row(&scan->batch, i, row);
        struct part *part = find_part(scan, row, &totals, &set);
        if (!part || totals != &state->shared || record_of(state, part)->is_delivered)
            continue;
        record_of(state, part)->is_delivered = true;
        fits = lk_buffer_add(&firsts, part, sizeof *part) && (!is_lone(state, part) || lk_totals_add(&lone, set, row));
    }
    lk_batch_clear(&scan->batch);
    fits = fits && lk_totals_finish(&lone);
    LK_EACH(const struct part, part, firsts) {
        uint64_t set = state->records.keys.keys[part->record];
        struct lk_spread spread = {0};
        lk_spread_add(&spread, part->effort);
        totals = is_lone(state, part) ? &lone : &state->shared;
        if (fits && totals == &lone)
            make_shared(totals, set, &spread);
        fits = fits && lk_batch_add_row(&scan->batch, lk_totals_row(totals, set));
    }
    lk_totals_free(&lone);
    lk_buffer_free(&firsts);
    return fits;
}

static enum lekha_status next_shared(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    const struct lk_index *shared = &state->shared.sets.keys;
    while (state->has_lone_records && !scan->batch.rows) {
        enum lekha_status status = lk_view_pull(scan);
        if (status != LEKHA_OK)
            return status;
        if (!scan->batch.rows) {
            lk_view_rewind(scan);
            state->has_lone_records = false;
            state->shared_delivered = shared->count;
        } else if (!keep_shared(scan)) {
            return lk_no_memory(&scan->log->error);
        }
    }
    while (!state->has_lone_records && state->shared_delivered < shared->count &&
           scan->batch.rows < lk_batch_target(scan->batch.table))
        if (!lk_batch_add_row(&scan->batch, lk_totals_row(&state->shared, shared->keys[state->shared_delivered++])))
            return lk_no_memory(&scan->log->error);
    return LEKHA_OK;
}

static enum lekha_status next_records(struct lekha_scan *scan)
{
    enum lekha_status status = next_shared(scan);
    while (status == LEKHA_OK && !scan->batch.rows && (status = lk_view_pull(scan)) == LEKHA_OK && scan->batch.rows)
        if (!replace_rows(scan))
            return lk_no_memory(&scan->log->error);
    return status;
}

/* The rows of one map must be adjacent, by rising bin, so those of a rank's processes are sorted together. */
static enum lekha_status sort_bins(struct lekha_scan *scan)
{
    static const struct lk_sort sort = {
        .table = LK_TABLE(heatmap),
        .keys = {{.column = LK_COL_JOB},
                 {.column = LK_COL_RANK},
                 {.column = LK_COL(heatmap, id)},
                 {.column = LK_COL(heatmap, bin_width)},
                 {.column = LK_COL(heatmap, bin)}},
        .key_count = 5,
    };
    struct reduced_scan *state = scan->state;
    state->sorter = lk_sorter_open(&sort, &scan->log->error);
    enum lekha_status status = lk_sorter_status(state->sorter);
    while (status == LEKHA_OK && (status = lk_view_pull(scan)) == LEKHA_OK && scan->batch.rows) {
        lk_batch_fill_absent(&scan->batch, LK_COL_PROCESS, 0, scan->batch.rows);
        status = lk_sorter_add(state->sorter, &scan->batch);
    }
    return status;
}

static enum lekha_status fill_with_bins(struct lekha_scan *scan)
{
    struct lk_sorter *sorter = ((struct reduced_scan *)scan->state)->sorter;
    const struct lekha_batch *sorted = lk_sorter_next(sorter);
    if (sorted && !lk_batch_add_rows(&scan->batch, sorted, 0, sorted->rows))
        return lk_no_memory(&scan->log->error);
    return lk_sorter_status(sorter);
}

static enum lekha_status next_batch(struct lekha_scan *scan)
{
    const struct reduced_view *view = scan->log->state;
    const struct lekha_table *table = scan->batch.table;
    struct reduced_scan *state = lk_view_scan_state(scan, sizeof *state);
    if (!state)
        return LEKHA_NO_MEMORY;
    if (!state->is_prepared) {
        state->is_prepared = true;
        state->passes_through = table->kind != LK_RECORDS || !(view->crowded_jobs.count || reduces_table(table));
        enum lekha_status status = state->passes_through        ? LEKHA_OK
                                   : table == LK_TABLE(heatmap) ? sort_bins(scan)
                                                                : prepare_records(scan);
        if (status != LEKHA_OK)
            return status;
    }
    if (state->passes_through)
        return lk_view_pull(scan);
    return state->sorter ? lk_bins_next(&state->folder, scan, fill_with_bins) : next_records(scan);
}

static void end_scan(struct lekha_scan *scan)
{
    struct reduced_scan *state = scan->state;
    lk_map_free(&state->records);
    lk_map_free(&state->parts);
    lk_totals_free(&state->shared);
    lk_totals_free(&state->of_rank);
    lk_sorter_close(state->sorter);
    lk_view_end_scan(scan);
}

static void close_view(struct lekha_log *log)
{
    lk_index_free(&((struct reduced_view *)log->state)->crowded_jobs);
    lk_buffer_free(&((struct reduced_view *)log->state)->worlds);
    lk_view_close(log);
}

static bool find_crowded_jobs(const struct lk_catalog *catalog, struct lk_index *crowded)
{
    struct lk_index ranks = {0};
    bool fits = true;
    for (size_t i = 0; fits && i < LK_CATALOG_COUNT(catalog, processes); i++) {
        const struct lk_processes_row *process = &LK_CATALOG_ROWS(catalog, processes)[i];
        if (!lk_job_is_from(lk_catalog_job(catalog, process->job), "lekha"))
            continue;
        size_t known = ranks.count;
        fits = lk_index_add(&ranks, lk_key_pair((uint64_t)process->job, (uint64_t)process->rank)) >= 0 &&
               (ranks.count > known || lk_index_add(crowded, (uint64_t)process->job) >= 0);
    }
    lk_index_free(&ranks);
    return fits;
}

enum lekha_status lk_reduce(struct lekha_log **log, enum lk_reduction reduction)
{
    static const struct lk_reader reader = {.next = next_batch, .end_scan = end_scan, .close = close_view};
    const struct lk_catalog *catalog = &(*log)->catalog;
    struct lk_index crowded = {0};
    struct lk_buffer worlds = {0};
    bool fits = find_crowded_jobs(catalog, &crowded) && find_worlds(catalog, reduction, &worlds),
         changes = crowded.count;
    for (size_t i = 0; i < LK_ITEM_COUNT(worlds, int64_t); i++)
        changes |= LK_ITEMS(worlds, int64_t)[i] > 0;
    struct reduced_view *view = fits && changes ? lk_view_open(log, &reader, sizeof *view) : NULL;
    if (!view) {
        lk_index_free(&crowded);
        lk_buffer_free(&worlds);
        return fits && !changes ? LEKHA_OK : lk_no_memory(&(*log)->error);
    }
    view->worlds = worlds;
    view->crowded_jobs = crowded;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (lk_tables[i].kind == LK_CATALOG && !lk_view_copy(*log, &lk_tables[i]))
            return lk_no_memory(&(*log)->error);
    return LEKHA_OK;
}

/* The view of the rows that a selection keeps. */
#include "format/hash.h"
#include "model/roles.h"
#include "query/catalog.h"
#include "query/views/earlier_names.h"
#include "query/views/selection_note.h"
#include "query/views/shared_rows.h"
#include "query/views/unnamed_files.h"
#include "query/views/view.h"

#include <fnmatch.h>
#include <math.h>
#include <string.h>

struct select_view {
    struct lk_view view;
    struct lk_selection copy;             /* Its `ranks` are the view's own, and united. */
    const struct lk_selection *selection; /* That copy. */
    struct lk_index jobs;                 /* The source's numbers of the jobs that are kept, by their new numbers. */
    struct lk_index files;                /* The ids that are kept. */
    struct lk_earlier_names earlier;
    struct lk_unnamed_files unnamed;
};

static bool is_same_module(const char *a, const char *b)
{
    return *a && strcasecmp(a, b) == 0;
}

bool lk_selection_add_module(struct lk_selection *selection, const char *name)
{
    bool is_known = false, is_whole_trace = is_same_module(name, "DXT") || is_same_module(name, "trace") ||
                                            is_same_module(name, "dxt_records");
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (lk_tables[i].kind >= LK_RECORDS && is_same_module(name, lk_tables[i].name) && *lk_tables[i].module)
            name = lk_tables[i].module;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++) {
        const struct lekha_table *table = &lk_tables[i];
        if (table->kind >= LK_RECORDS && (is_same_module(name, table->name) || is_same_module(name, table->module)))
            is_known = selection->tables[i] = true;
    }
    unsigned layers = is_whole_trace ? UINT_MAX : 0;
    for (unsigned layer = 0; layer < LK_DXT_LAYER_COUNT; layer++)
        layers |= (unsigned)is_same_module(name, lk_dxt_layers[layer].trace_module) << layer;
    for (const struct lk_file_table *files = lk_file_tables; files < lk_file_tables + LK_FILE_TABLE_COUNT; files++)
        if ((is_same_module(name, files->table->module) || is_same_module(name, files->table->name)) &&
            lk_interfaces[files->interface].trace_layer >= 0 && lk_role_columns(files->table).of[LK_ROLE_READS] >= 0)
            layers |= 1u << lk_interfaces[files->interface].trace_layer;
    selection->layers |= layers;
    if (layers)
        is_known = selection->tables[LK_TABLE_INDEX_trace] = selection->tables[LK_TABLE_INDEX_dxt_records] = true;
    selection->has_modules |= is_known;
    return is_known;
}

static bool has_rank(const struct select_view *state, int64_t rank)
{
    return !state->selection->ranks.size || lk_count_ranks_in(&state->selection->ranks, rank, rank);
}

static bool selects_files(const struct lk_selection *selection)
{
    return selection->paths.size || selection->ids.size;
}

bool lk_is_selecting(const struct lk_selection *selection)
{
    return selection && (selection->has_modules || selection->has_times || selects_files(selection) ||
                         selection->ranks.size || selection->components.size);
}

/* A name that holds brackets or stars is also matched by itself, as pasted from a listing. */
static bool matches(const char *pattern, const char *name, int flags)
{
    return strcmp(pattern, name) == 0 || fnmatch(pattern, name, flags) == 0;
}

static bool matches_start(const char *pattern, const char *path)
{
    size_t length = strlen(pattern);
    return (length && pattern[length - 1] == '/' && strncmp(pattern, path, length) == 0) ||
           matches(pattern, path, FNM_LEADING_DIR);
}

/* A relative path, such as out/a.h5 or ./a.h5, may begin in any folder. */
static bool matches_path(const char *pattern, const char *name)
{
    const char *slash = strrchr(name, '/');
    if (matches_start(pattern, name) || (slash && matches(pattern, slash + 1, 0)))
        return true;
    if (*pattern == '/' || *pattern == '*' || !strchr(pattern, '/'))
        return false;
    pattern += strncmp(pattern, "./", 2) == 0 ? 2 : 0;
    for (slash = strchr(name, '/'); slash; slash = strchr(slash + 1, '/'))
        if (matches_start(pattern, slash + 1))
            return true;
    return false;
}

static bool matches_component(const char *pattern, const char *name)
{
    return matches(pattern, name, 0);
}

static bool any_matches(const struct lk_buffer *patterns, const char *name, bool (*test)(const char *, const char *))
{
    for (size_t i = 0; i < LK_ITEM_COUNT(*patterns, const char *); i++)
        if (test(LK_ITEMS(*patterns, const char *)[i], name ?: ""))
            return true;
    return false;
}

static bool has_module(const struct lk_selection *selection, const char *module)
{
    for (unsigned layer = 0; layer < LK_DXT_LAYER_COUNT; layer++)
        if (is_same_module(module, lk_dxt_layers[layer].trace_module))
            return selection->layers >> layer & 1;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        if (selection->tables[i] && is_same_module(module, lk_tables[i].module))
            return true;
    return false;
}

/* The job's new number, or -1 if it is dropped. */
static int64_t renumber(const struct select_view *state, int64_t job)
{
    return state->selection->components.size ? lk_index_find(&state->jobs, (uint64_t)job) : job;
}

static void choose_jobs(struct lekha_log *log, struct select_view *state)
{
    LK_EACH_ROW(&state->view.source->catalog, jobs, job)
        if (any_matches(&state->selection->components, job->component, matches_component))
            log->catalog.failed |= lk_index_add(&state->jobs, (uint64_t)job->job) < 0;
    if (state->selection->components.size && !state->jobs.count)
        lk_log_remark(log, "no component matches the selection; lekha-report --jobs lists the components");
}

static bool has_selected_path(const void *selection, const char *name)
{
    return any_matches(&((const struct lk_selection *)selection)->paths, name, matches_path);
}

/* Whether a name is "file:variable" for a selected file. With `also_earlier`, that may be under an earlier name. */
static bool is_variable_of_selected(const struct select_view *state, const char *name, bool also_earlier)
{
    enum { MAX_COLONS = 16 };
    const char *colon = name;
    for (int i = 0; colon && i < MAX_COLONS && (colon = strchr(colon, ':')); i++, colon++) {
        uint64_t file = lk_hash(name, (size_t)(colon - name), 0);
        if (lk_index_find(&state->files, file) >= 0 || (also_earlier && lk_earlier_names_need(&state->earlier, file)))
            return true;
    }
    return false;
}

/* Copies the names, without the paths of files that are not selected. Names that are no paths all stay. */
static enum lekha_status choose_files(struct lekha_log *log, struct select_view *state)
{
    const struct lk_selection *selection = state->selection;
    LK_EACH(const uint64_t, id, selection->ids)
        log->catalog.failed |= lk_index_add(&state->files, *id) < 0;
    LK_EACH_ROW(&state->view.source->catalog, names, row)
        if (has_selected_path(selection, row->name))
            log->catalog.failed |= lk_index_add(&state->files, row->id) < 0;
    LK_EACH_ROW(&state->view.source->catalog, names, row)
        if (state->files.count && is_variable_of_selected(state, row->name, false))
            log->catalog.failed |= lk_index_add(&state->files, row->id) < 0;
    state->earlier = (struct lk_earlier_names){&state->files, has_selected_path, .context = selection};
    if (selection->paths.size && lk_earlier_names_find(&state->earlier, state->view.source) != LEKHA_OK)
        return lk_pass_on(&log->error, &state->view.source->error);
    LK_EACH_ROW(&state->view.source->catalog, names, row)
        if (!selects_files(selection) || lk_index_find(&state->files, row->id) >= 0 ||
            lk_earlier_names_need(&state->earlier, row->id) || (row->name && *row->name != '/') ||
            is_variable_of_selected(state, row->name, true))
            lk_catalog_add(&log->catalog, LK_TABLE(names), row);
    if (selects_files(selection) && !state->files.count && !state->earlier.leading.count)
        lk_log_remark(log, "no file name matches the selection; a pattern needs quotes, as in --path '*.h5', and "
                           "lekha-report --top all lists the files");
    return LEKHA_OK;
}

/* For the tables of the catalog but `names`, which all begin with the job. */
static void test_entries(const struct select_view *state, struct lekha_batch *batch, bool *keep)
{
    const struct lk_selection *selection = state->selection;
    union lk_cell *jobs = batch->columns[LK_COL_JOB].cells;
    for (size_t row = 0; row < batch->rows; row++) {
        keep[row] = jobs[row].i < 0 || (jobs[row].i = renumber(state, jobs[row].i)) >= 0;
        if (batch->table == LK_TABLE(modules) && selection->has_modules)
            keep[row] &= has_module(selection, LK_CELLS(batch, modules, module)[row].text);
        if (batch->table == LK_TABLE(processes))
            keep[row] &= has_rank(state, LK_CELLS(batch, processes, rank)[row].i);
    }
}

/* A dataset's row is kept if its file is. */
static bool is_file_selected(struct lekha_log *log, struct lekha_batch *batch, size_t row, uint64_t id, uint64_t file)
{
    struct select_view *state = log->state;
    return lk_index_find(&state->files, id) >= 0 || lk_index_find(&state->files, file) >= 0 ||
           lk_earlier_names_keep(&state->earlier, log, batch, row, file);
}

/* A row without an id belongs to no file, and is dropped. */
static void test_files(struct lekha_log *log, struct lekha_batch *batch, bool *keep)
{
    const struct select_view *state = log->state;
    bool is_of_sites = batch->table == LK_TABLE(site_calls);
    int id_column = lekha_column_find(batch->table, "id");
    int file_column =
        is_of_sites ? LK_COL(site_calls, parent_file) : lk_role_columns(batch->table).of[LK_ROLE_PARENT_FILE];
    if (id_column < 0)
        memset(keep, false, batch->rows);
    for (size_t row = 0; id_column >= 0 && row < batch->rows; row++) {
        uint64_t id = batch->columns[id_column].cells[row].u;
        uint64_t file = file_column < 0 ? 0 : batch->columns[file_column].cells[row].u;
        keep[row] = is_file_selected(log, batch, row, id, file && file != UINT64_MAX ? file : id) ||
                    (is_of_sites && lk_unnamed_files_keep(&state->unnamed, batch, row));
    }
}

static bool overlaps(const struct lk_selection *selection, const struct lekha_batch *batch, size_t row)
{
    if (batch->table == LK_TABLE(heatmap)) {
        double width = LK_CELLS(batch, heatmap, bin_width)[row].f, bin = (double)LK_CELLS(batch, heatmap, bin)[row].i;
        return bin * width <= selection->until && (bin + 1) * width > selection->from;
    }
    if (batch->table == LK_TABLE(activity)) {
        double start = LK_CELLS(batch, activity, start)[row].f, step = LK_CELLS(batch, activity, step)[row].f;
        return start <= selection->until && start + LEKHA_ACTIVITY_SAMPLES * step > selection->from;
    }
    double first = INFINITY, last = -INFINITY;
    for (int c = 0; c < batch->table->column_count; c++) {
        enum lk_unit unit = batch->table->columns[c].unit;
        const struct lk_column *column = &batch->columns[c];
        if ((unit == LK_UNIT_TIME && !column->absent[row]) || (unit == LK_UNIT_TIMESTAMP && column->cells[row].f > 0)) {
            first = fmin(first, column->cells[row].f);
            last = fmax(last, column->cells[row].f);
        }
    }
    return first > last || (first <= selection->until && last >= selection->from);
}

static bool is_kept_whole(const struct lk_selection *selection, const struct lekha_table *table)
{
    return selection->is_for_summary && (table == LK_TABLE(elapsed) || table == LK_TABLE(activity));
}

bool lk_holds_totals(const struct lekha_table *table)
{
    const struct lekha_table *const exceptions[] = {LK_TABLE(heatmap),       LK_TABLE(dxt_records),
                                                    LK_TABLE(renames),       LK_TABLE(mpi_waits),
                                                    LK_TABLE(region_faults), LK_TABLE(mpi_communicators)};
    for (size_t i = 0; i < LK_COUNT_OF(exceptions); i++)
        if (table == exceptions[i])
            return false;
    for (int c = 0; table->kind == LK_RECORDS && c < table->column_count; c++)
        if (table->columns[c].rule == LK_SUM)
            return true;
    return false;
}

static void test_rows(struct lekha_log *log, struct lekha_batch *batch, bool *keep)
{
    const struct select_view *state = log->state;
    const struct lk_selection *selection = state->selection;
    int layer = selection->has_modules ? lekha_column_find(batch->table, "layer") : -1;
    union lk_cell *jobs = batch->columns[LK_COL_JOB].cells, *ranks = batch->columns[LK_COL_RANK].cells;
    bool keeps_totals = false, drops_shared = false, is_whole = is_kept_whole(selection, batch->table);
    /* All ranks and files of a job share the frames of their stacks. */
    if (batch->table == LK_TABLE(stack_frames)) {
        for (size_t row = 0; row < batch->rows; row++)
            keep[row] &= (jobs[row].i = renumber(state, jobs[row].i)) >= 0 || !selection->components.size;
        return;
    }
    if (selects_files(selection) && !is_whole)
        test_files(log, batch, keep);
    for (size_t row = 0; row < batch->rows; row++) {
        jobs[row].i = renumber(state, jobs[row].i);
        keep[row] &= (jobs[row].i >= 0 || !selection->components.size) &&
                     (layer < 0 || (batch->columns[layer].cells[row].u < sizeof selection->layers * CHAR_BIT &&
                                    selection->layers >> batch->columns[layer].cells[row].u & 1)) &&
                     (!selection->has_times || is_whole || overlaps(selection, batch, row));
    }
    for (size_t row = 0; row < batch->rows; row++) {
        if (keep[row] && !has_rank(state, ranks[row].i)) {
            const struct lk_jobs_row *job = lk_catalog_job(&log->catalog, jobs[row].i);
            bool is_shared = ranks[row].i == -1;
            keep[row] = is_shared && job && selection->is_for_summary &&
                        lk_narrow_shared_row(batch, row, selection, job->nprocs);
            drops_shared |= is_shared && !selection->is_for_summary;
        }
        keeps_totals |= keep[row];
    }
    if (keeps_totals && selection->has_times && !selection->is_for_summary && lk_holds_totals(batch->table))
        lk_log_remark(log,
                      "--time cannot split a record's counters, so those of the selected records cover the whole run");
    if (drops_shared)
        lk_log_remark(log, "records of all ranks together are left out; add rank -1 to the selection to keep them");
}

static bool rewrite(struct lekha_log *log, struct lekha_batch *batch, bool *keep)
{
    if (batch->table->kind == LK_CATALOG)
        test_entries(log->state, batch, keep);
    else
        test_rows(log, batch, keep);
    return true;
}

static bool reads_column(const struct lekha_table *table, int column)
{
    enum lk_unit unit = table->columns[column].unit;
    return table == LK_TABLE(heatmap) || table == LK_TABLE(activity) || table == LK_TABLE(site_calls) ||
           unit == LK_UNIT_NAME || lk_unit_is_time(unit) || strcmp(table->columns[column].name, "layer") == 0 ||
           strcmp(table->columns[column].name, "bytes_written") == 0 || lk_narrowing_reads_column(table, column);
}

static void close_view(struct lekha_log *log)
{
    struct select_view *state = log->state;
    lk_buffer_free(&state->copy.ranks);
    lk_index_free(&state->jobs);
    lk_index_free(&state->files);
    lk_earlier_names_free(&state->earlier);
    lk_unnamed_files_free(&state->unnamed);
}

static void remark_on_ranks(struct lekha_log *log, const struct lk_selection *selection)
{
    LK_EACH_ROW(&log->catalog, jobs, job)
        LK_EACH(const struct lk_rank_range, range, selection->ranks)
            if (range->first < job->nprocs || job->nprocs <= 0)
                return;
    if (selection->ranks.size && LK_CATALOG_COUNT(&log->catalog, jobs))
        lk_log_remark(log, "no rank matches the selection");
}

enum lekha_status lk_select(struct lekha_log **log, const struct lk_selection *selection)
{
    static const struct lk_view_type type = {rewrite, .reads_column = reads_column, .close = close_view};
    if (!lk_is_selecting(selection))
        return LEKHA_OK;
    struct select_view *state = lk_view_open(log, &type, sizeof *state);
    if (!state)
        return LEKHA_NO_MEMORY;
    state->copy = *selection;
    state->selection = &state->copy;
    state->copy.ranks = (struct lk_buffer){0};
    if (selection->ranks.size && !lk_buffer_add(&state->copy.ranks, selection->ranks.bytes, selection->ranks.size))
        return lk_no_memory(&(*log)->error);
    lk_unite_rank_ranges(&state->copy.ranks);
    choose_jobs(*log, state);
    enum lekha_status status = choose_files(*log, state);
    if (status != LEKHA_OK)
        return status;
    state->unnamed = (struct lk_unnamed_files){is_file_selected, .view = *log};
    if (selects_files(selection) && lk_unnamed_files_find(&state->unnamed, state->view.source) != LEKHA_OK)
        return lk_pass_on(&(*log)->error, &state->view.source->error);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        (*log)->has_rows[i] &=
            !selection->has_modules || selection->tables[i] || is_kept_whole(selection, &lk_tables[i]);
    status = lk_view_copy_catalog(*log, LK_TABLE(names));
    lk_selection_notes_add(&(*log)->catalog, selection);
    remark_on_ranks(*log, selection);
    return status ?: lk_log_check_catalog(*log);
}

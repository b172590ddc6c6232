/* The view in which the totals of traced jobs cover only a window of time. */
#include "query/window/cut.h"

#include "model/roles.h"
#include "query/views/selection_note.h"
#include "query/window.h"

#include <stdlib.h>
#include <string.h>

struct cut_scan {
    struct lk_view_scan view;
    bool has_passed_source;
    size_t next_row;
};

bool lk_cut_clip(const struct lk_cut_job *job, double start, double end, struct lk_clip *clip)
{
    if (!job->has_window || !(start <= end && isfinite(end - start)) || start > job->until || end < job->from)
        return false;
    *clip = (struct lk_clip){fmax(start, job->from), fmin(end, job->until), 1};
    if (end > start)
        clip->share = (clip->end - clip->start) / (end - start);
    return clip->share > 0;
}

bool lk_cut_event(struct lk_cut *cut, struct lk_clip *clip)
{
    struct lk_cut_job *job = lk_cut_job(cut);
    job->is_traced = true;
    return lk_cut_clip(job, lk_records_cell(&cut->records, LK_COL_START).f,
                       lk_records_cell(&cut->records, LK_COL_END).f, clip);
}

static size_t row_size(const struct lekha_table *table)
{
    return (size_t)table->column_count * sizeof(union lk_cell);
}

void *lk_cut_row(struct lk_cut *cut, const struct lekha_table *table, uint64_t key)
{
    struct lk_map *rows = &cut->rows[lk_table_index(table)];
    size_t known = rows->keys.count;
    union lk_cell *row = lk_map_entry(rows, lk_key_pair(lk_cut_owner(cut), key), NULL, row_size(table));
    if (lk_records_check(&cut->records, row) && rows->keys.count > known) {
        lk_row_clear(table, row);
        for (int column = LK_COL_JOB; column <= LK_COL_RANK; column++)
            row[column] = lk_records_cell(&cut->records, column);
    }
    return row;
}

static bool is_replaced(const struct lekha_table *table)
{
    return lk_holds_totals(table) || table == LK_TABLE(activity);
}

static bool is_cut(const struct lk_cut_job *job)
{
    return job->has_window && job->is_traced;
}

/* The first and the last timestamp of the current row; false if it has none. */
static bool find_span(const struct lk_records *records, double *first, double *last)
{
    const struct lekha_table *table = records->batch->table;
    *first = INFINITY;
    *last = -INFINITY;
    for (int c = 0; c < table->column_count; c++) {
        double time = table->columns[c].unit == LK_UNIT_TIMESTAMP ? lk_records_cell(records, c).f : 0;
        *first = time > 0 ? fmin(*first, time) : *first;
        *last = time > 0 ? fmax(*last, time) : *last;
    }
    return *first <= *last;
}

static void keep_row(struct lk_cut *cut)
{
    const struct lekha_table *table = cut->records.batch->table;
    union lk_cell *row = lk_cut_row(cut, table, cut->rows[lk_table_index(table)].keys.count);
    if (row)
        lk_batch_get_row(cut->records.batch, cut->records.row, row);
    for (int c = 0; row && c < table->column_count; c++)
        if (table->columns[c].type == LEKHA_TEXT)
            row[c].text = NULL;
}

/* Rows that no event stands for are kept if they lie wholly in the window. Returns whether any others reach into it. */
static bool keep_untraced_rows(struct lk_cut *cut, const struct lekha_table *table)
{
    struct lk_records *records = &cut->records;
    struct lk_role_columns roles = lk_role_columns(table);
    int id = roles.of[LK_ROLE_ID];
    bool has_left_out = false;
    for (lk_records_start(records, table); lk_records_next(records);) {
        const struct lk_cut_job *job = lk_cut_job(cut);
        if (!is_cut(job) || job->is_rebuilt[lk_table_index(table)] ||
            (id >= 0 &&
             lk_index_find(&cut->traced_files, lk_cut_file_key(cut, table, lk_records_cell(records, id).u)) >= 0))
            continue;
        double first, last;
        bool is_timed = find_span(records, &first, &last);
        if (is_timed && first >= job->from && last <= job->until)
            keep_row(cut);
        else if (!is_timed || (first <= job->until && last >= job->from))
            has_left_out |= id < 0 || lk_amount(records, roles.of[LK_ROLE_BYTES_READ]) > 0 ||
                            lk_amount(records, roles.of[LK_ROLE_BYTES_WRITTEN]) > 0;
    }
    return has_left_out;
}

static void mark_jobs(struct lekha_log *log, struct lk_cut *cut)
{
    struct lk_buffer names = {0};
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++) {
        if (is_replaced(table) && keep_untraced_rows(cut, table)) {
            lk_buffer_add(&names, ", ", names.size ? 2 : 0);
            lk_buffer_add(&names, table->name, strlen(table->name));
        }
    }
    lk_records_check(&cut->records, lk_buffer_add(&names, "", 1) && !names.failed);
    bool has_told = false;
    for (size_t i = 0; !cut->records.status && i < LK_CATALOG_COUNT(&log->catalog, jobs); i++) {
        int64_t job = LK_CATALOG_ROWS(&log->catalog, jobs)[i].job;
        if (!is_cut(&cut->jobs[i]))
            continue;
        lk_catalog_add_metadata(&log->catalog, job, LK_CUT_KEY, "1");
        if (!has_told)
            lk_catalog_notice(&log->catalog, job, -1, "untraced",
                              "--time leaves out what the trace does not hold: the stats and seeks of each file%s%s",
                              *names.bytes ? ", and the tables " : "", (const char *)names.bytes);
        has_told = true;
    }
    lk_buffer_free(&names);
}

static enum lekha_status pass_source(struct lekha_scan *scan, const struct lk_cut *cut)
{
    struct cut_scan *state = scan->state;
    struct lekha_batch *batch = &scan->batch;
    enum lekha_status status = lk_view_pull(scan);
    state->has_passed_source = !batch->rows;
    if (status != LEKHA_OK || !batch->rows || !is_replaced(batch->table))
        return status;
    bool *keep = lk_buffer_room(&state->view.keep, batch->rows);
    if (!keep)
        return lk_no_memory(&scan->log->error);
    for (size_t row = 0; row < batch->rows; row++) {
        ssize_t job = lk_index_find(&scan->log->catalog.jobs, batch->columns[LK_COL_JOB].cells[row].u);
        keep[row] = job < 0 || !is_cut(&cut->jobs[job]);
    }
    lk_batch_keep(batch, keep);
    return LEKHA_OK;
}

/* First come the source's rows of the jobs that are not cut, and then the new ones. */
static enum lekha_status next_batch(struct lekha_scan *scan)
{
    const struct lk_cut *cut = scan->log->state;
    struct cut_scan *state = scan->state;
    struct lekha_batch *batch = &scan->batch;
    while (!state->has_passed_source && !batch->rows) {
        enum lekha_status status = pass_source(scan, cut);
        if (status != LEKHA_OK || batch->rows)
            return status;
    }
    const struct lk_map *rows = &cut->rows[lk_table_index(batch->table)];
    batch->chosen = NULL;
    while (state->next_row < rows->keys.count && batch->rows < lk_batch_target(batch->table))
        if (!lk_batch_add_row(batch, rows->items.bytes + state->next_row++ * row_size(batch->table)))
            return lk_no_memory(&scan->log->error);
    return LEKHA_OK;
}

static bool reads_no_column(const struct lekha_table *table, int column)
{
    (void)table;
    (void)column;
    return false;
}

static void close_view(struct lekha_log *log)
{
    struct lk_cut *cut = log->state;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        lk_map_free(&cut->rows[i]);
    lk_index_free(&cut->traced_files);
    lk_map_free(&cut->processes);
    free(cut->jobs);
}

/* Returns NULL if no job has a window, or if memory ran out. */
static struct lk_cut_job *find_windows(struct lekha_log *log, const struct lk_selection *selection)
{
    size_t count = LK_CATALOG_COUNT(&log->catalog, jobs);
    struct lk_selection_note *notes = lk_selection_notes_read(&log->catalog);
    struct lk_cut_job *jobs = NULL;
    log->catalog.failed |= !notes;
    for (size_t i = 0; !log->catalog.failed && i < count; i++) {
        struct lk_selection_note *note = &notes[i];
        note->from = fmax(note->has_times ? note->from : -INFINITY, selection->has_times ? selection->from : -INFINITY);
        note->until =
            fmin(note->has_times ? note->until : INFINITY, selection->has_times ? selection->until : INFINITY);
        if (lk_window_holds_job(note, lk_catalog_row(&log->catalog, LK_TABLE(jobs), i)))
            continue;
        if ((jobs = jobs ?: calloc(count, sizeof *jobs)))
            jobs[i] = (struct lk_cut_job){note->from, note->until, .has_window = true};
        log->catalog.failed |= !jobs;
    }
    lk_selection_notes_free(notes, &log->catalog);
    return jobs;
}

static enum lekha_status cut_to_windows(struct lekha_log **log, const struct lk_selection *selection)
{
    static const struct lk_view_type type = {
        .reads_column = reads_no_column, .next = next_batch, .scan_size = sizeof(struct cut_scan), .close = close_view};
    struct lk_cut_job *jobs = find_windows(*log, selection);
    if (!jobs)
        return lk_log_check_catalog(*log);
    struct lk_cut *cut = lk_view_open(log, &type, sizeof *cut);
    if (!cut) {
        free(jobs);
        return LEKHA_NO_MEMORY;
    }
    cut->jobs = jobs;
    cut->records = (struct lk_records){cut->view.source, .status = lk_view_copy_catalog(*log, NULL)};
    if (cut->records.status != LEKHA_OK)
        return cut->records.status;
    lk_cut_start_elapsed(cut);
    lk_cut_annotations(cut);
    lk_cut_files(cut);
    lk_cut_mpi(cut);
    lk_cut_finish_elapsed(cut);
    mark_jobs(*log, cut);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        (*log)->has_rows[i] |= cut->rows[i].keys.count > 0;
    lk_log_carry_over(*log, cut->view.source);
    return cut->records.status ? lk_pass_on(&(*log)->error, &cut->view.source->error) : lk_log_check_catalog(*log);
}

/* The cut needs the events outside the window too, since they tell what was traced. */
enum lekha_status lk_select_for_summary(struct lekha_log **log, const struct lk_selection *selection)
{
    struct lk_selection all_times = *selection;
    all_times.has_times = false;
    all_times.is_for_summary = true;
    struct lk_selection window = {
        .has_times = selection->has_times, .from = selection->from, .until = selection->until, .is_for_summary = true};
    return lk_select(log, &all_times) ?: cut_to_windows(log, selection) ?: lk_select(log, &window);
}

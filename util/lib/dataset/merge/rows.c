/* Delivers the waiting rows with their new numbers and times. */
#include "dataset/merge/pieces.h"

#include <math.h>

struct merge_scan {
    struct lk_view_scan view;
    struct lk_buffer keep; /* bool */
    struct lk_rebinner rebinner;
};

/* A time that is a whole number of nanoseconds stays one, and so on any tick grid that the shift lies on. */
double lk_piece_shift(const struct lk_piece *piece, double time)
{
    if (!piece->shift_ns)
        return time;
    int64_t nanoseconds = lk_nanoseconds(time);
    if ((double)nanoseconds / 1e9 == time)
        return (double)(nanoseconds + piece->shift_ns) / 1e9;
    return time + (double)piece->shift_ns / 1e9;
}

static void shift_times(struct lekha_batch *batch, const struct lk_piece *piece, size_t first, size_t end)
{
    for (int c = 0; piece->shift_ns && c < batch->table->column_count; c++) {
        enum lk_unit unit = batch->table->columns[c].unit;
        struct lk_column column = batch->columns[c];
        for (size_t row = first; (unit == LK_UNIT_TIME || unit == LK_UNIT_TIMESTAMP) && row < end; row++)
            if (!column.absent[row] && (unit == LK_UNIT_TIME || column.cells[row].f != 0))
                column.cells[row].f = lk_piece_shift(piece, column.cells[row].f);
    }
}

/* Once a lone process has company, what it shared with no one is its own. */
static const struct lk_member *adopt_shared(const struct lk_merge *merge, const struct lk_piece *piece,
                                            struct lekha_batch *batch, size_t first, size_t end)
{
    if (!piece->is_renumbered || !lk_piece_is_solitary(piece))
        return NULL;
    for (int c = 0; c < batch->table->column_count; c++)
        for (size_t row = first; batch->table->columns[c].rule == LK_OVER_RANKS && row < end; row++)
            if (!batch->columns[c].absent[row])
                batch->columns[c].cells[row].u = 0;
    return &LK_MEMBERS(merge)[piece->first_member];
}

/* Rewrites rows that have one piece and member, and returns whether they stay. */
static bool rewrite(const struct lk_merge *merge, struct lekha_batch *batch, size_t first, size_t end)
{
    const struct lk_piece *piece = &LK_PIECES(merge)[batch->columns[LK_COL_JOB].cells[first].i];
    int64_t number = batch->columns[LK_COL_PROCESS].cells[first].i;
    const struct lk_member *member =
        number >= 0 ? &LK_MEMBERS(merge)[number] : adopt_shared(merge, piece, batch, first, end);
    if (piece->is_dropped || (member && member->is_dropped))
        return false;
    lk_batch_fill(batch, LK_COL_JOB, first, end - first, (union lk_cell){.i = piece->number});
    if (member)
        lk_batch_fill(batch, LK_COL_PROCESS, first, end - first, (union lk_cell){.i = member->row.process});
    if (member && piece->is_renumbered)
        lk_batch_fill(batch, LK_COL_RANK, first, end - first, (union lk_cell){.i = member->row.rank});
    shift_times(batch, piece, first, end);
    return true;
}

static bool rewrite_batch(const struct lk_merge *merge, struct merge_scan *state, struct lekha_batch *batch)
{
    const union lk_cell *jobs = batch->columns[LK_COL_JOB].cells, *processes = batch->columns[LK_COL_PROCESS].cells;
    bool *keep = lk_buffer_room(&state->keep, batch->rows), keeps_all = true, done = keep;
    for (size_t first = 0, end = 0; done && first < batch->rows; first = end) {
        while (end < batch->rows && jobs[end].i == jobs[first].i && processes[end].i == processes[first].i)
            end++;
        const struct lk_piece *piece = &LK_PIECES(merge)[jobs[first].i];
        bool stays = rewrite(merge, batch, first, end);
        keeps_all &= stays;
        for (size_t row = first; row < end; row++)
            keep[row] = stays;
        for (size_t row = first; done && stays && batch->table == LK_TABLE(heatmap) && row < end; row++) {
            struct lk_heatmap_row bin;
            lk_batch_get_row(batch, row, &bin);
            done = lk_heat_rebin(&state->rebinner, merge, piece, &bin);
        }
    }
    if (done && !keeps_all)
        lk_batch_keep(batch, keep);
    return done;
}

enum lekha_status lk_merge_next(struct lekha_scan *scan)
{
    struct merge_scan *state = lk_view_scan_state(scan, sizeof *state);
    if (!state)
        return lk_no_memory(&scan->log->error);
    bool is_heatmap = scan->batch.table == LK_TABLE(heatmap), at_end = false;
    state->rebinner.done.table = LK_TABLE(heatmap);
    while (!at_end && !scan->batch.rows) {
        enum lekha_status status = lk_view_pull(scan);
        if (status != LEKHA_OK)
            return status;
        at_end = !scan->batch.rows;
        if (at_end ? !lk_heat_flush(&state->rebinner) : !rewrite_batch(scan->log->state, state, &scan->batch))
            return lk_no_memory(&scan->log->error);
        if (is_heatmap) {
            struct lekha_batch spare = scan->batch;
            scan->batch = state->rebinner.done;
            state->rebinner.done = spare;
            lk_batch_clear(&state->rebinner.done);
        }
    }
    return LEKHA_OK;
}

void lk_merge_end_scan(struct lekha_scan *scan)
{
    struct merge_scan *state = scan->state;
    lk_buffer_free(&state->keep);
    lk_batch_free(&state->rebinner.done);
    lk_view_end_scan(scan);
}

/* Delivers the rows of the scratch log with their new numbers and times. */
#include "dataset/merge/pieces.h"

#include <string.h>

/* Whole nanoseconds are added as integers, so that a time on a grid of ticks stays exactly on it. */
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
        for (size_t row = first; lk_unit_is_time(unit) && row < end; row++)
            if (!column.absent[row] && (unit == LK_UNIT_TIME || column.cells[row].f != 0))
                column.cells[row].f = lk_piece_shift(piece, column.cells[row].f);
    }
}

/* When a piece of one process is joined to others, its rows of rank -1 become that process's own rows. */
static const struct lk_piece_member *claim_shared_rows(const struct lk_piece *piece, struct lekha_batch *batch,
                                                       size_t first, size_t end)
{
    if (!piece->is_renumbered || !lk_piece_is_one_process(piece))
        return NULL;
    for (int c = 0; c < batch->table->column_count; c++)
        for (size_t row = first; batch->table->columns[c].rule == LK_OVER_RANKS && row < end; row++)
            if (!batch->columns[c].absent[row])
                batch->columns[c].cells[row].u = 0;
    return piece->first_member;
}

/* Rewrites rows that have one piece and member, and returns whether they stay. */
static bool rewrite(const struct lk_merge *merge, struct lekha_batch *batch, size_t first, size_t end)
{
    const struct lk_piece *piece = &LK_PIECES(merge)[batch->columns[LK_COL_JOB].cells[first].i];
    int64_t number = batch->columns[LK_COL_PROCESS].cells[first].i;
    const struct lk_piece_member *member =
        number >= 0 ? &LK_MEMBERS(merge)[number] : claim_shared_rows(piece, batch, first, end);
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

bool lk_merge_rewrite(struct lekha_log *merged, struct lekha_batch *batch, bool *keep)
{
    const union lk_cell *jobs = batch->columns[LK_COL_JOB].cells, *processes = batch->columns[LK_COL_PROCESS].cells;
    for (size_t first = 0, end = 0; first < batch->rows; first = end) {
        while (end < batch->rows && jobs[end].i == jobs[first].i && processes[end].i == processes[first].i)
            end++;
        memset(keep + first, rewrite(merged->state, batch, first, end), end - first);
    }
    return true;
}

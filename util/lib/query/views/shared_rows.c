#include "query/views/shared_rows.h"

#include "query/records/scan.h"
#include "query/views/selection_note.h"

static const enum lk_role times[] = {LK_ROLE_READ_TIME, LK_ROLE_WRITE_TIME, LK_ROLE_METADATA_TIME,
                                     LK_ROLE_SLOWEST_TIME};
static const enum lk_role bytes[] = {LK_ROLE_BYTES_READ, LK_ROLE_BYTES_WRITTEN, LK_ROLE_SLOWEST_BYTES};

bool lk_narrowing_reads_column(const struct lekha_table *table, int column)
{
    struct lk_role_columns columns = lk_role_columns(table);
    bool reads = column == columns.of[LK_ROLE_SLOWEST_RANK];
    for (size_t i = 0; i < LK_COUNT_OF(times); i++)
        reads |= column == columns.of[times[i]] || (i < LK_COUNT_OF(bytes) && column == columns.of[bytes[i]]);
    return reads;
}

static double amount(const struct lekha_batch *batch, size_t row, int column)
{
    if (column < 0)
        return 0;
    union lk_cell cell = batch->columns[column].cells[row];
    return lk_or_zero(batch->table->columns[column].type == LEKHA_F64 ? cell.f : (double)cell.i);
}

/* The last role is the slowest rank's part of the sum of the others. */
static double share_of_slowest(const struct lekha_batch *batch, size_t row, const struct lk_role_columns *columns,
                               const enum lk_role *roles, size_t count)
{
    double sum = 0;
    for (size_t i = 0; i + 1 < count; i++)
        sum += amount(batch, row, columns->of[roles[i]]);
    return sum > 0 ? fmin(amount(batch, row, columns->of[roles[count - 1]]) / sum, 1) : 0;
}

static double selected_share(double of_slowest, bool has_slowest, double selected, double ranks)
{
    return has_slowest * of_slowest + (selected - has_slowest) * (1 - of_slowest) / (ranks - 1);
}

bool lk_narrow_shared_row(struct lekha_batch *batch, size_t row, const struct lk_selection *selection, int64_t ranks)
{
    struct lk_role_columns columns = lk_role_columns(batch->table);
    double selected = ranks > 0 ? (double)lk_count_ranks_in(&selection->ranks, 0, ranks - 1) : 0, all = (double)ranks;
    /* A layout is that of the file, whichever ranks used it. */
    if (batch->table == LK_TABLE(lustre))
        return selected > 0;
    if (columns.of[LK_ROLE_ID] < 0 || !selected || selected == all)
        return columns.of[LK_ROLE_ID] >= 0 && selected;
    int slowest_column = columns.of[LK_ROLE_SLOWEST_RANK];
    int64_t slowest = slowest_column < 0 ? -1 : batch->columns[slowest_column].cells[row].i;
    bool has_slowest = slowest >= 0 && lk_count_ranks_in(&selection->ranks, slowest, slowest);
    double of_time = share_of_slowest(batch, row, &columns, times, LK_COUNT_OF(times));
    double of_bytes = share_of_slowest(batch, row, &columns, bytes, LK_COUNT_OF(bytes));
    if (slowest < 0 || slowest >= ranks || of_time <= 1 / all)
        of_time = of_bytes = 1 / all;
    of_time = selected_share(of_time, has_slowest, selected, all);
    of_bytes = selected_share(of_bytes, has_slowest, selected, all);
    for (int c = 0; c < batch->table->column_count; c++) {
        const struct lk_column_schema *column = &batch->table->columns[c];
        union lk_cell *cell = &batch->columns[c].cells[row];
        bool stays = has_slowest && (c == slowest_column || c == columns.of[LK_ROLE_SLOWEST_TIME] ||
                                     c == columns.of[LK_ROLE_SLOWEST_BYTES]);
        if (!lk_batch_needs(batch, c) || batch->columns[c].absent[row])
            continue;
        if (column->rule == LK_OVER_RANKS && !stays)
            lk_batch_fill_absent(batch, c, row, 1);
        else if (column->rule == LK_SUM && column->type == LEKHA_F64 && cell->f > 0)
            cell->f *= of_time;
        else if (column->rule == LK_SUM && column->type == LEKHA_I64 && cell->i > 0)
            cell->i = llround(fmin(of_bytes * (double)cell->i, 0x1p62));
    }
    if (selected == 1)
        batch->columns[LK_COL_RANK].cells[row].i = LK_ITEMS(selection->ranks, struct lk_rank_range)->first;
    return true;
}

/* Darshan keeps one row for a file that all ranks share. This estimates the part of it that some ranks have. */
#ifndef LK_QUERY_VIEWS_SHARED_ROWS_H
#define LK_QUERY_VIEWS_SHARED_ROWS_H

#include "model/roles.h"
#include "query/views.h"

/* Whether lk_narrow_shared_row reads this column. */
bool lk_narrowing_reads_column(const struct lekha_table *table, int column);

/*
 * Turns a row of all `ranks` ranks into one of the selected ranks. The slowest rank has what the row says of it, and
 * the others have equal parts of the rest. Returns false if no rank is selected, or if the table is not one of files.
 * The selection's ranks must be united; see lk_unite_rank_ranges.
 */
bool lk_narrow_shared_row(struct lekha_batch *batch, size_t row, const struct lk_selection *selection, int64_t ranks);

#endif

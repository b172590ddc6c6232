/* Rows that a module keeps for something other than a file, such as a region or an MPI call site. */
#ifndef LK_CORE_CALLS_ROWS_H
#define LK_CORE_CALLS_ROWS_H

#include "core/spool/spool.h"
#include "format/records.h"
#include "format/rows.h"

/* A new, zeroed row of a table of records; NULL if there is no room. Publish it once its keys are set. */
static inline struct lk_spool_row *lk_row_new(enum lk_table_id table, int columns)
{
    struct lk_spool_row *row = lk_spool_alloc(sizeof *row + (size_t)columns * sizeof *row->cells);
    if (row) {
        row->table = table;
        row->columns = (uint32_t)columns;
    }
    return row;
}

#define LK_CELLS_OF(row, table) ((struct lk_##table##_cells *)(row)->cells)

#endif

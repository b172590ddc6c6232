/* What the exports of whole tables as text share. */
#ifndef LK_EXPORT_FIELDS_H
#define LK_EXPORT_FIELDS_H

#include "base/real.h"
#include "base/text.h"
#include "model/batch.h"

/* Whether a column is followed by another, COLUMN_name, with the text behind its ids. */
static inline bool lk_shows_name(const struct lekha_table *table, int column)
{
    return table->columns[column].unit == LK_UNIT_NAME && table->kind != LK_CATALOG;
}

/* Writes a field that is not text; -1 if it is absent. Needs LK_NUMBER_CAPACITY bytes, and returns the new end. */
static inline char *lk_put_field(char *at, enum lekha_type type, const struct lk_column *column, size_t row)
{
    union lk_cell cell = column->cells[row];
    if (column->absent[row])
        return mempcpy(at, "-1", 2);
    return type == LEKHA_I64   ? lk_put_i64(at, cell.i)
           : type == LEKHA_U64 ? lk_put_u64(at, cell.u)
                               : lk_put_real(at, cell.f);
}

#endif

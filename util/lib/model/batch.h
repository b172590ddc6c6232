/* Rows of one table, stored by column. Every reader fills these and every writer takes them. */
#ifndef LK_MODEL_BATCH_H
#define LK_MODEL_BATCH_H

#include "base/arena.h"
#include "model/schema.h"

/* One field. A row struct is an array of these, hence may_alias. */
union __attribute__((may_alias)) lk_cell {
    int64_t i;
    uint64_t u;
    double f;
    const char *text;
};

struct lk_column {
    union lk_cell *cells; /* An absent cell holds -1, or "" if it is text. */
    bool *absent;
};

struct lekha_batch {
    const struct lekha_table *table;
    size_t rows, capacity;
    struct lk_column *columns; /* NULL until there is capacity. */
    struct lk_arena texts;
    const bool *chosen; /* For each column, whether the scan that owns the batch needs it; NULL if it needs all. */
};

/* A reader need not fill a column of numbers that is not chosen. Its cells and its `absent` then hold anything. */
static inline bool lk_batch_needs(const struct lekha_batch *batch, int column)
{
    return !batch->chosen || batch->chosen[column];
}

/* The cells of a column by name: LK_CELLS(batch, posix, bytes_read)[row].i */
#define LK_CELLS(batch, table, column) ((batch)->columns[LK_COL(table, column)].cells)
#define LK_ABSENT(batch, table, column) ((batch)->columns[LK_COL(table, column)].absent)

/* The rows that a reader should put in one batch: a few MiB. */
size_t lk_batch_target(const struct lekha_table *table);

/* A batch starts as {.table = table}. Functions that return bool give false if memory ran out. */
bool lk_batch_reserve(struct lekha_batch *batch, size_t capacity);
void lk_batch_clear(struct lekha_batch *batch);
void lk_batch_free(struct lekha_batch *batch);

/* Appends a row struct and copies its text. NULL is absent; so is -1, unless the unit is SIGNED. */
bool lk_batch_add_row(struct lekha_batch *batch, const void *row);

/* Appends `count` rows of another batch of the same table, from row `first`, and copies their text. */
bool lk_batch_add_rows(struct lekha_batch *batch, const struct lekha_batch *from, size_t first, size_t count);

/* Fills a row struct. Its text stays the batch's. */
void lk_batch_get_row(const struct lekha_batch *batch, size_t index, void *row);

/* One field as a row struct holds it. */
static inline union lk_cell lk_batch_field(const struct lekha_batch *batch, int column, size_t row)
{
    if (__builtin_expect(batch->table->columns[column].type == LEKHA_TEXT, 0) && batch->columns[column].absent[row])
        return (union lk_cell){.text = NULL};
    return batch->columns[column].cells[row];
}

/* Drops the rows whose entry in `keep` is false. */
void lk_batch_keep(struct lekha_batch *batch, const bool *keep);

/* Gives `count` rows of a column, from row `first`, one value; or marks them absent. Text is not copied. */
void lk_batch_fill(struct lekha_batch *batch, int column, size_t first, size_t count, union lk_cell value);
void lk_batch_fill_absent(struct lekha_batch *batch, int column, size_t first, size_t count);

/* Makes every field of a row struct absent. */
void lk_row_clear(const struct lekha_table *table, void *row);

static inline bool lk_row_lacks(const struct lk_column_schema *column, union lk_cell cell)
{
    if (column->type == LEKHA_TEXT)
        return !cell.text;
    return column->unit != LK_UNIT_SIGNED && (column->type == LEKHA_F64 ? cell.f == -1 : cell.i == -1);
}

#endif

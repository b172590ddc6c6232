#include "model/batch.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { TARGET_CELLS = 1 << 19, TARGET_ROWS = 1 << 15 };

static union lk_cell absent_cell(enum lekha_type type)
{
    if (type == LEKHA_TEXT)
        return (union lk_cell){.text = ""};
    return type == LEKHA_F64 ? (union lk_cell){.f = -1} : (union lk_cell){.i = -1};
}

size_t lk_batch_target(const struct lekha_table *table)
{
    return MIN(TARGET_ROWS, TARGET_CELLS / (size_t)table->column_count);
}

bool lk_batch_reserve(struct lekha_batch *batch, size_t capacity)
{
    if (batch->columns && capacity <= batch->capacity)
        return true;
    if (capacity > UINT32_MAX)
        return false;
    /* An odd number of cache lines, so that the cells of one row fall in different cache sets. */
    capacity = MAX(capacity, 2 * batch->capacity);
    capacity = capacity > 8 ? roundup(capacity, 16) + 8 : capacity;
    size_t count = (size_t)batch->table->column_count;
    struct lk_column *columns = malloc(count * (sizeof *columns + capacity * (sizeof(union lk_cell) + sizeof(bool))));
    if (!columns)
        return false;
    union lk_cell *cells = (union lk_cell *)(columns + count);
    bool *absent = (bool *)(cells + count * capacity);
    for (size_t c = 0; c < count; c++) {
        columns[c] = (struct lk_column){cells + c * capacity, absent + c * capacity};
        if (batch->columns) {
            memcpy(columns[c].cells, batch->columns[c].cells, batch->rows * sizeof *cells);
            memcpy(columns[c].absent, batch->columns[c].absent, batch->rows);
        }
    }
    free(batch->columns);
    batch->columns = columns;
    batch->capacity = capacity;
    return true;
}

void lk_batch_clear(struct lekha_batch *batch)
{
    batch->rows = 0;
    lk_arena_free(&batch->texts);
}

void lk_batch_free(struct lekha_batch *batch)
{
    lk_batch_clear(batch);
    free(batch->columns);
    *batch = (struct lekha_batch){.table = batch->table};
}

void lk_batch_fill(struct lekha_batch *batch, int column, size_t first, size_t count, union lk_cell value)
{
    union lk_cell *cells = batch->columns[column].cells + first;
    /* memcpy moves many cells at a time, so the filled part is doubled. */
    size_t done = 0;
    for (; done < MIN(count, 32); done++)
        cells[done] = value;
    for (; done < count; done *= 2)
        memcpy(cells + done, cells, MIN(done, count - done) * sizeof *cells);
    memset(batch->columns[column].absent + first, false, count);
}

void lk_batch_fill_absent(struct lekha_batch *batch, int column, size_t first, size_t count)
{
    lk_batch_fill(batch, column, first, count, absent_cell(batch->table->columns[column].type));
    memset(batch->columns[column].absent + first, true, count);
}

static bool own_text(struct lekha_batch *batch, union lk_cell *cell)
{
    cell->text = *cell->text ? lk_arena_text(&batch->texts, cell->text, strlen(cell->text)) : "";
    return cell->text;
}

bool lk_batch_add_row(struct lekha_batch *batch, const void *row)
{
    if (!lk_batch_reserve(batch, batch->rows + 1))
        return false;
    /* In locals, because a store to a cell could change anything as far as the compiler knows. */
    const union lk_cell *fields = row;
    const struct lk_column_schema *schemas = batch->table->columns;
    const struct lk_column *columns = batch->columns;
    const bool *chosen = batch->chosen;
    size_t at = batch->rows;
    for (int c = 0, count = batch->table->column_count; c < count; c++) {
        if (chosen && !chosen[c])
            continue;
        union lk_cell field = fields[c];
        /* Most fields are numbers that are not negative, and so present whatever their type and unit. */
        bool absent = field.i < 0 && lk_row_lacks(&schemas[c], field);
        if (__builtin_expect(schemas[c].type == LEKHA_TEXT, 0)) {
            absent = !field.text;
            field.text = field.text ?: "";
            if (!own_text(batch, &field))
                return false;
        }
        struct lk_column column = columns[c];
        column.absent[at] = absent;
        column.cells[at] = field;
    }
    batch->rows++;
    return true;
}

bool lk_batch_add_rows(struct lekha_batch *batch, const struct lekha_batch *from, size_t first, size_t count)
{
    if (!count)
        return true;
    if (!lk_batch_reserve(batch, batch->rows + count))
        return false;
    for (int c = 0; c < batch->table->column_count; c++) {
        union lk_cell *cells = batch->columns[c].cells + batch->rows;
        memcpy(cells, from->columns[c].cells + first, count * sizeof *cells);
        memcpy(batch->columns[c].absent + batch->rows, from->columns[c].absent + first, count);
        for (size_t i = 0; batch->table->columns[c].type == LEKHA_TEXT && i < count; i++)
            if (!own_text(batch, &cells[i]))
                return false;
    }
    batch->rows += count;
    return true;
}

void lk_batch_get_row(const struct lekha_batch *batch, size_t index, void *row)
{
    union lk_cell *fields = row;
    const struct lk_column_schema *schemas = batch->table->columns;
    const struct lk_column *columns = batch->columns;
    for (int c = 0, count = batch->table->column_count; c < count; c++) {
        fields[c] = columns[c].cells[index];
        if (__builtin_expect(schemas[c].type == LEKHA_TEXT, 0) && columns[c].absent[index])
            fields[c].text = NULL;
    }
}

void lk_batch_keep(struct lekha_batch *batch, const bool *keep)
{
    size_t kept = 0;
    for (int c = 0; batch->rows && c < batch->table->column_count; c++) {
        struct lk_column column = batch->columns[c];
        uint8_t *absent = (uint8_t *)column.absent; /* In a column that is not needed, these are no valid bools. */
        kept = 0;
        for (size_t row = 0; row < batch->rows; row++) {
            column.cells[kept] = column.cells[row];
            absent[kept] = absent[row];
            kept += keep[row];
        }
    }
    batch->rows = kept;
}

void lk_row_clear(const struct lekha_table *table, void *row)
{
    union lk_cell *fields = row;
    static const union lk_cell lacking[] = {
        [LEKHA_I64] = {.i = -1}, [LEKHA_U64] = {.i = -1}, [LEKHA_F64] = {.f = -1}, [LEKHA_TEXT] = {.text = NULL}};
    const struct lk_column_schema *schemas = table->columns;
    for (int c = 0, count = table->column_count; c < count; c++)
        fields[c] = lacking[schemas[c].type];
}

size_t lekha_batch_rows(const struct lekha_batch *batch)
{
    return batch->rows;
}

static bool has_column(const struct lekha_batch *batch, int column)
{
    return column >= 0 && column < batch->table->column_count;
}

static const void *cells_of_type(const struct lekha_batch *batch, int column, enum lekha_type type)
{
    bool fits = has_column(batch, column) && batch->table->columns[column].type == type;
    return fits ? batch->columns[column].cells : NULL;
}

const int64_t *lekha_batch_i64(const struct lekha_batch *batch, int column)
{
    return cells_of_type(batch, column, LEKHA_I64);
}

const uint64_t *lekha_batch_u64(const struct lekha_batch *batch, int column)
{
    return cells_of_type(batch, column, LEKHA_U64);
}

const double *lekha_batch_f64(const struct lekha_batch *batch, int column)
{
    return cells_of_type(batch, column, LEKHA_F64);
}

const char *const *lekha_batch_text(const struct lekha_batch *batch, int column)
{
    return cells_of_type(batch, column, LEKHA_TEXT);
}

bool lekha_batch_recorded(const struct lekha_batch *batch, int column, size_t row)
{
    return has_column(batch, column) && row < batch->rows && !batch->columns[column].absent[row];
}

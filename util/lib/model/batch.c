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
    for (size_t i = 0; i < count; i++)
        cells[i] = value;
    memset(batch->columns[column].absent + first, false, count);
}

void lk_batch_fill_absent(struct lekha_batch *batch, int column, size_t first, size_t count)
{
    lk_batch_fill(batch, column, first, count, absent_cell(batch->table->columns[column].type));
    memset(batch->columns[column].absent + first, true, count);
}

bool lk_batch_extend(struct lekha_batch *batch, size_t count)
{
    if (!lk_batch_reserve(batch, batch->rows + count))
        return false;
    for (int c = 0; c < batch->table->column_count; c++)
        lk_batch_fill_absent(batch, c, batch->rows, count);
    batch->rows += count;
    return true;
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
    const union lk_cell *fields = row;
    for (int c = 0; c < batch->table->column_count; c++) {
        const struct lk_column_schema *schema = &batch->table->columns[c];
        union lk_cell *cell = &batch->columns[c].cells[batch->rows];
        bool absent = lk_row_lacks(schema, fields[c]);
        batch->columns[c].absent[batch->rows] = absent;
        *cell = absent ? absent_cell(schema->type) : fields[c];
        if (schema->type == LEKHA_TEXT && !own_text(batch, cell))
            return false;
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
    for (int c = 0; c < batch->table->column_count; c++) {
        fields[c] = batch->columns[c].cells[index];
        if (batch->table->columns[c].type == LEKHA_TEXT && batch->columns[c].absent[index])
            fields[c].text = NULL;
    }
}

void lk_batch_keep(struct lekha_batch *batch, const bool *keep)
{
    size_t kept = 0;
    for (int c = 0; batch->rows && c < batch->table->column_count; c++) {
        struct lk_column column = batch->columns[c];
        kept = 0;
        for (size_t row = 0; row < batch->rows; row++) {
            column.cells[kept] = column.cells[row];
            column.absent[kept] = column.absent[row];
            kept += keep[row];
        }
    }
    batch->rows = kept;
}

void lk_row_clear(const struct lekha_table *table, void *row)
{
    union lk_cell *fields = row;
    for (int c = 0; c < table->column_count; c++) {
        enum lekha_type type = table->columns[c].type;
        fields[c] = type == LEKHA_TEXT ? (union lk_cell){.text = NULL} : absent_cell(type);
    }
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

/* A row becomes a record of base/sort.h: its keys, its cells, and a byte for each that says if it is absent. */
#include "query/sort.h"

#include "base/map.h"
#include "base/sort.h"
#include "format/hash.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

struct lk_sorter {
    struct lk_sort sort;
    struct lk_record_sorter records;
    struct lk_sorted_reader reader;
    size_t rows, capacity;
    bool is_reading;
    struct lekha_batch out;
    struct lk_map texts; /* const char *, by hash. Records point to these copies, so each text is kept once. */
    struct lk_arena arena;
};

struct lk_sorter *lk_sorter_open(const struct lk_sort *sort, struct lk_error *error)
{
    size_t columns = (size_t)sort->table->column_count, keys = (size_t)sort->key_count;
    size_t words = keys + columns + howmany(columns, 8);
    if (words > LK_MAX_RECORD_WORDS) {
        lk_fail(error, LEKHA_TOO_LARGE, "the table %s has too many columns to be sorted", sort->table->name);
        return NULL;
    }
    struct lk_sorter *sorter = malloc(sizeof *sorter);
    /* Rows may come in any order, so that all runs are merged at once. Longer runs than usual keep those few. */
    size_t memory = sort->memory ?: LK_SORT_MEMORY, run_records = memory / 4 / (words * 8 + 32) + 1;
    if (sorter)
        *sorter = (struct lk_sorter){*sort,
                                     {words, keys, run_records, memory, 2 * memory / 3, .error = error},
                                     .reader.error = error,
                                     .capacity = 2 * memory / 3 / (words * 8),
                                     .out.table = sort->table};
    else
        lk_no_memory(error);
    return sorter;
}

size_t lk_sorter_capacity(const struct lk_sorter *sorter)
{
    return sorter ? sorter->capacity : 0;
}

static inline uint64_t key_of(const struct lekha_batch *batch, struct lk_sort_key key, size_t row)
{
    enum lekha_type type = batch->table->columns[key.column].type;
    union lk_cell cell = batch->columns[key.column].cells[row];
    uint64_t word = type == LEKHA_U64 ? cell.u : type == LEKHA_F64 ? lk_real_key(cell.f) : lk_signed_key(cell.i);
    return key.descending ? ~word : word;
}

static const char *keep_text(struct lk_sorter *sorter, const char *text)
{
    const char **kept = LK_MAP_ENTRY(sorter->texts, const char *, lk_name_id(text));
    if (kept && (*kept || (*kept = lk_arena_text(&sorter->arena, text, strlen(text)))))
        return *kept;
    sorter->records.status = lk_no_memory(sorter->records.error);
    return "";
}

enum lekha_status lk_sorter_add(struct lk_sorter *sorter, const struct lekha_batch *batch)
{
    size_t columns = (size_t)batch->table->column_count;
    /* Beyond the capacity, everything goes to the scratch file as it is sorted. */
    if ((sorter->rows += batch->rows) > sorter->capacity)
        sorter->records.max_packed = 0;
    bool has_text = false;
    for (size_t c = 0; c < columns; c++)
        has_text |= batch->table->columns[c].type == LEKHA_TEXT;
    for (size_t row = 0; row < batch->rows && lk_sorter_status(sorter) == LEKHA_OK; row++) {
        union lk_cell *cells = lk_sort_append(&sorter->records, 0);
        cells[sorter->records.words - 1].u = 0;
        for (int k = 0; k < sorter->sort.key_count; k++)
            cells++->u = key_of(batch, sorter->sort.keys[k], row);
        uint8_t *absent = (uint8_t *)(cells + columns);
        for (const struct lk_column *column = batch->columns, *end = column + columns; column < end; column++) {
            *cells++ = column->cells[row];
            *absent++ = column->absent[row];
        }
        for (size_t c = 0; has_text && c < columns; c++)
            if (batch->table->columns[c].type == LEKHA_TEXT)
                (cells - columns)[c].text = keep_text(sorter, batch->columns[c].cells[row].text);
    }
    return lk_sorter_status(sorter);
}

const struct lekha_batch *lk_sorter_next(struct lk_sorter *sorter)
{
    if (lk_sorter_status(sorter) != LEKHA_OK)
        return NULL;
    struct lk_sorted_reader *reader = &sorter->reader;
    struct lekha_batch *out = &sorter->out;
    if (!sorter->is_reading)
        lk_sorted_include(reader, &sorter->records, 0);
    sorter->is_reading = true;
    if (!lk_batch_reserve(out, (size_t)4 * LK_BLOCK_RECORDS))
        reader->status = lk_no_memory(reader->error);
    size_t columns = (size_t)out->table->column_count, keys = reader->key_words;
    for (out->rows = 0; out->rows + LK_BLOCK_RECORDS <= out->capacity && lk_sorted_refill(reader);) {
        size_t count = (size_t)(reader->end - reader->next);
        for (size_t c = 0; c < columns; c++) {
            struct lk_column to = out->columns[c];
            for (size_t i = 0, row = out->rows; i < count; i++, row++) {
                to.cells[row].u = reader->queue[i][keys + c];
                to.absent[row] = ((const uint8_t *)(reader->queue[i] + keys + columns))[c];
            }
        }
        out->rows += count;
    }
    return out->rows && reader->status == LEKHA_OK ? out : NULL;
}

enum lekha_status lk_sorter_status(const struct lk_sorter *sorter)
{
    return sorter ? sorter->records.status ?: sorter->reader.status : LEKHA_NO_MEMORY;
}

enum lekha_status lk_sorter_close(struct lk_sorter *sorter)
{
    enum lekha_status status = lk_sorter_status(sorter);
    if (!sorter)
        return status;
    lk_sorted_close(&sorter->reader);
    lk_sort_free(&sorter->records);
    lk_batch_free(&sorter->out);
    lk_map_free(&sorter->texts);
    lk_arena_free(&sorter->arena);
    free(sorter);
    return status;
}

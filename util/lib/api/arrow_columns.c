#include "api/arrow_columns.h"

#include "base/pages.h"
#include "base/text.h"
#include "format/hash.h"

#include <stdlib.h>

struct lk_arrow_column {
    struct lk_arrow_field field;
    enum lekha_type type;
    int64_t rows, nulls;
    struct lk_buffer validity; /* Empty while there is no null. */
    struct lk_buffer values;   /* Numbers, the int64_t offsets of texts, or int32_t places in the dictionary. */
    struct lk_buffer letters;
    const void *buffers[3];

    /* Of names. Two ids may have one name, which a dictionary must not repeat. */
    struct lk_arrow_column *dictionary;
    struct ArrowArray dictionary_array;
    struct lk_map places_by_id; /* int32_t; -1 for an id without a name. */
    struct lk_index known_names;
};

static struct lk_arrow_column *new_column(struct lk_arrow_field field, enum lekha_type type)
{
    struct lk_arrow_column *column = calloc(1, sizeof *column);
    if (!column)
        return NULL;
    column->field = field;
    column->type = type;
    /* No buffer of an array may be a null pointer, and the offsets of texts begin with a 0. */
    lk_buffer_room(&column->values, sizeof(int64_t));
    if (type == LEKHA_TEXT) {
        lk_buffer_add(&column->values, NULL, sizeof(int64_t));
        lk_buffer_room(&column->letters, 1);
    }
    return column;
}

struct lk_arrow_column *lk_arrow_column_new(const struct lekha_table *table, struct lk_arrow_field field)
{
    struct lk_arrow_column *column = new_column(field, table->columns[field.column].type);
    if (column && field.is_name && !(column->dictionary = new_column((struct lk_arrow_field){0}, LEKHA_TEXT))) {
        lk_arrow_column_free(column);
        return NULL;
    }
    return column;
}

static void free_own_part(struct lk_arrow_column *column)
{
    if (!column)
        return;
    lk_buffer_free(&column->validity);
    lk_buffer_free(&column->values);
    lk_buffer_free(&column->letters);
    lk_map_free(&column->places_by_id);
    lk_index_free(&column->known_names);
    free(column);
}

void lk_arrow_column_free(struct lk_arrow_column *column)
{
    free_own_part(column ? column->dictionary : NULL);
    free_own_part(column);
}

/* Makes the bits of that many rows, of which the new ones say that there is a value. */
static bool extend_validity(struct lk_arrow_column *column, int64_t rows)
{
    size_t missing = (size_t)(rows + 7) / 8 - column->validity.size;
    uint8_t *bytes = missing ? lk_buffer_add(&column->validity, NULL, missing) : NULL;
    if (bytes)
        memset(bytes, UINT8_MAX, missing);
    return !column->validity.failed;
}

static bool append_nulls(struct lk_arrow_column *column, const bool *absent, size_t count)
{
    if (!memchr(absent, true, count))
        return true;
    if (!extend_validity(column, column->rows + (int64_t)count))
        return false;
    uint8_t *bits = column->validity.bytes;
    int64_t nulls = 0;
    for (size_t i = 0, row = (size_t)column->rows; i < count; i++, row++) {
        bits[row / 8] &= (uint8_t) ~(absent[i] << row % 8);
        nulls += absent[i];
    }
    column->nulls += nulls;
    return true;
}

static bool append_text(struct lk_arrow_column *column, const char *text)
{
    if (*text)
        lk_buffer_add(&column->letters, text, strlen(text));
    return !column->letters.failed &&
           lk_buffer_add(&column->values, &(int64_t){(int64_t)column->letters.size}, sizeof(int64_t));
}

static bool append_texts(struct lk_arrow_column *column, const union lk_cell *cells, size_t count)
{
    struct lk_arena copies = {0};
    bool has_memory = true;
    for (size_t row = 0; has_memory && row < count; row++) {
        const char *text = lk_escape(&copies, cells[row].text, LK_ESCAPE_STRAY_BYTES);
        has_memory = text && append_text(column, text);
    }
    lk_arena_free(&copies);
    return has_memory;
}

/* NULL if memory ran out. */
static const int32_t *place_of(struct lk_arrow_column *column, const struct lekha_log *log, uint64_t id)
{
    size_t known = column->places_by_id.keys.count;
    int32_t *place = lk_map_entry(&column->places_by_id, id, &(int32_t){-1}, sizeof *place);
    const char *name = place && column->places_by_id.keys.count > known ? lekha_name(log, id) : NULL;
    if (!name)
        return place;
    struct lk_arena copy = {0};
    name = lk_escape(&copy, name, LK_ESCAPE_STRAY_BYTES);
    ssize_t number = name ? lk_index_add(&column->known_names, lk_name_id(name)) : -1;
    bool is_new = number == column->dictionary->rows;
    bool has_memory = number >= 0 && number < INT32_MAX && (!is_new || append_text(column->dictionary, name));
    column->dictionary->rows += is_new;
    *place = (int32_t)number;
    lk_arena_free(&copy);
    return has_memory ? place : NULL;
}

static bool append_names(struct lk_arrow_column *column, const struct lekha_log *log, const struct lk_column *ids,
                         size_t count)
{
    int32_t *places = lk_buffer_add(&column->values, NULL, count * sizeof *places);
    bool *is_null = malloc(count), has_memory = places && is_null;
    int32_t place = -1;
    for (size_t row = 0; has_memory && row < count; row++) {
        if (!row || ids->cells[row].u != ids->cells[row - 1].u) {
            const int32_t *found = place_of(column, log, ids->cells[row].u);
            has_memory = found;
            place = found ? *found : -1;
        }
        is_null[row] = place < 0 || ids->absent[row];
        places[row] = is_null[row] ? 0 : place;
    }
    has_memory = has_memory && append_nulls(column, is_null, count);
    free(is_null);
    return has_memory;
}

bool lk_arrow_column_append(struct lk_arrow_column *column, const struct lekha_log *log,
                            const struct lekha_batch *batch)
{
    const struct lk_column *source = &batch->columns[column->field.column];
    size_t count = batch->rows, capacity = column->values.capacity;
    bool has_memory = column->field.is_name
                          ? append_names(column, log, source, count)
                          : append_nulls(column, source->absent, count) &&
                                (column->type == LEKHA_TEXT ? append_texts(column, source->cells, count)
                                                            : lk_buffer_add(&column->values, source->cells,
                                                                            count * sizeof *source->cells) != NULL);
    column->rows += (int64_t)count;
    if (column->values.capacity > MAX(capacity, 2 * (size_t)LK_HUGE_PAGE))
        lk_prefer_huge_pages(column->values.bytes);
    return has_memory;
}

/* A consumer may have moved the dictionary out, which it marks by clearing `release`. */
static void release_array(struct ArrowArray *array)
{
    if (array->dictionary && array->dictionary->release)
        array->dictionary->release(array->dictionary);
    free_own_part(array->private_data);
    array->release = NULL;
}

static bool make_array(struct lk_arrow_column *column, struct ArrowArray *array)
{
    bool has_memory =
        (!column->nulls || extend_validity(column, column->rows)) && !column->values.failed && !column->letters.failed;
    column->buffers[0] = column->nulls ? column->validity.bytes : NULL;
    column->buffers[1] = column->values.bytes;
    column->buffers[2] = column->letters.bytes;
    *array = (struct ArrowArray){.length = column->rows,
                                 .null_count = column->nulls,
                                 .n_buffers = column->type == LEKHA_TEXT ? 3 : 2,
                                 .buffers = column->buffers,
                                 .dictionary = column->dictionary ? &column->dictionary_array : NULL,
                                 .release = release_array,
                                 .private_data = column};
    return has_memory;
}

bool lk_arrow_column_finish(struct lk_arrow_column *column, struct ArrowArray *array)
{
    bool has_dictionary = !column->dictionary || make_array(column->dictionary, &column->dictionary_array);
    lk_map_free(&column->places_by_id);
    return make_array(column, array) && has_dictionary;
}

/* Reads the columns of a payload, trusting nothing in it. */
#include "format/varint.h"
#include "formats/native/columns.h"

#include <string.h>
#include <sys/param.h>

/* The column that is being decoded. */
struct column_input {
    struct lk_column_coder *coder;
    struct lk_cursor *in;
    union lk_cell *cells;
    size_t rows;
    bool is_real, is_needed;
};

/* Most codes are one or two bytes, which need no loop. */
static inline uint64_t take_code(struct lk_cursor *in)
{
    if (__builtin_expect(in->end - in->at >= 2, 1)) {
        if (in->at[0] < 0x80)
            return *in->at++;
        if (in->at[1] < 0x80) {
            in->at += 2;
            return (in->at[-2] & 0x7f) | (uint64_t)in->at[-1] << 7;
        }
    }
    return lk_varint_take(in);
}

/* Called with constants, so that each case gets a loop of its own. */
static inline __attribute__((always_inline)) void predict(const struct column_input *column,
                                                          enum lk_predictor predictor, uint64_t factor, bool is_real)
{
    struct lk_column_coder *coder = column->coder;
    uint64_t *integers = LK_ITEMS(coder->integers, uint64_t), above = 0;
    uint64_t *latest = memset(coder->latest_of_key.bytes, 0, coder->key_count * sizeof(uint64_t));
    const uint64_t *before = LK_ITEMS(coder->integers_before, uint64_t), *keys = LK_ITEMS(coder->keys, uint64_t);
    union lk_cell *cells = column->cells;
    struct lk_cursor in = *column->in;
    double divisor = (double)factor;
    for (size_t row = 0, rows = column->rows; row < rows; row++) {
        uint64_t value = lk_unzigzag(take_code(&in));
        if (predictor == LK_FROM_ROW_ABOVE)
            value += above;
        else if (predictor == LK_FROM_COLUMN_BEFORE)
            value += before[row];
        else if (predictor == LK_FROM_SAME_KEY)
            value = latest[keys[row]] += value;
        integers[row] = above = value;
        if (is_real)
            cells[row].f = (double)(int64_t)value / divisor;
        else
            cells[row].u = value * factor;
    }
    *column->in = in;
}

static inline __attribute__((always_inline)) void predict_any(const struct column_input *column, uint64_t predictor,
                                                              uint64_t factor, bool is_real)
{
    switch (predictor) {
    case LK_FROM_ROW_ABOVE: predict(column, LK_FROM_ROW_ABOVE, factor, is_real); break;
    case LK_FROM_COLUMN_BEFORE: predict(column, LK_FROM_COLUMN_BEFORE, factor, is_real); break;
    case LK_FROM_SAME_KEY: predict(column, LK_FROM_SAME_KEY, factor, is_real); break;
    default: predict(column, LK_FROM_ZERO, factor, is_real);
    }
}

/* Not inlined, which leaves its loops all the registers. */
static __attribute__((noinline)) void decode_integers(const struct column_input *column)
{
    uint64_t factor = lk_varint_take(column->in), predictor = lk_varint_take(column->in);
    if (column->is_real)
        predict_any(column, predictor, factor, true);
    else
        predict_any(column, predictor, factor, false);
    lk_column_coder_advance(column->coder);
}

/* A varint ends with its only byte whose top bit is clear, so eight bytes can be counted at once. */
static void skip_varints(struct lk_cursor *in, size_t count)
{
    for (uint64_t word; count >= sizeof word && (size_t)(in->end - in->at) >= sizeof word; in->at += sizeof word) {
        memcpy(&word, in->at, sizeof word);
        count -= (~word >> 7 & 0x0101010101010101) * 0x0101010101010101 >> 56;
    }
    while (count && in->at < in->end)
        count -= *in->at++ < 0x80;
    in->overrun |= count > 0;
}

/*
 * A column that is not needed is stepped over. The next may be predicted from it, so coder->skipped lists where it
 * lies, after those that it is itself predicted from. They are decoded once a needed column turns out to rest on them.
 */
static enum lekha_status take_integers(const struct column_input *column)
{
    struct lk_column_coder *coder = column->coder;
    struct lk_cursor start = *column->in;
    uint64_t factor = lk_varint_take(column->in), predictor = lk_varint_take(column->in);
    if (!factor || predictor >= LK_PREDICTOR_COUNT || (predictor == LK_FROM_SAME_KEY && !coder->key_count) ||
        (predictor == LK_FROM_COLUMN_BEFORE && !coder->has_integers_before && !coder->skipped.size))
        return LEKHA_DAMAGED;
    if (predictor != LK_FROM_COLUMN_BEFORE)
        coder->skipped.size = 0;
    if (!column->is_needed) {
        skip_varints(column->in, column->rows);
        return lk_buffer_add(&coder->skipped, &start, sizeof start) ? LEKHA_OK : LEKHA_NO_MEMORY;
    }
    LK_EACH(struct lk_cursor, skipped, coder->skipped)
        decode_integers(&(struct column_input){coder, skipped, column->cells, column->rows, false, true});
    coder->skipped.size = 0;
    *column->in = start;
    decode_integers(column);
    return LEKHA_OK;
}

static bool take_dictionary(const struct column_input *column)
{
    union lk_cell *cells = column->cells;
    /* The integers at hand are free to hold the entry numbers of a later dictionary. */
    bool has_keys = column->coder->key_count;
    uint64_t *entries =
        has_keys ? LK_ITEMS(column->coder->integers, uint64_t) : LK_ITEMS(column->coder->keys, uint64_t);
    struct lk_cursor in = *column->in;
    size_t count = 0, rows = column->rows;
    for (size_t row = 0; row < rows; row++) {
        uint64_t code = take_code(&in);
        if (code > count)
            return false;
        entries[row] = code ? code - 1 : count++;
    }
    *column->in = in;
    const uint8_t *values = lk_bytes_take(column->in, count * sizeof(uint64_t));
    if (!values)
        return false;
    if (!has_keys)
        column->coder->key_count = count;
    for (size_t row = 0; row < rows; row++) {
        uint64_t value;
        memcpy(&value, values + entries[row] * sizeof value, sizeof value);
        cells[row].u = le64toh(value);
    }
    return true;
}

static bool take_planes(const struct column_input *column)
{
    const uint8_t *planes = lk_bytes_take(column->in, column->rows * sizeof(uint64_t));
    for (size_t row = 0; planes && column->is_needed && row < column->rows; row++) {
        uint64_t value = 0;
        for (size_t plane = 0; plane < sizeof value; plane++)
            value |= (uint64_t)planes[plane * column->rows + row] << 8 * plane;
        column->cells[row].u = value;
    }
    return planes;
}

static enum lekha_status take_strings(const struct column_input *column, struct lk_arena *texts)
{
    for (size_t row = 0; row < column->rows; row++) {
        const char *text = (const char *)column->in->at;
        size_t length = strnlen(text, (size_t)(column->in->end - column->in->at));
        if (!lk_bytes_take(column->in, length + 1))
            return LEKHA_DAMAGED;
        if (!(column->cells[row].text = length ? lk_arena_text(texts, text, length) : ""))
            return LEKHA_NO_MEMORY;
    }
    return LEKHA_OK;
}

static enum lekha_status take_values(const struct column_input *column, uint64_t encoding, struct lk_arena *texts)
{
    switch (encoding) {
    case LK_INTEGERS: return take_integers(column);
    case LK_DICTIONARY: return take_dictionary(column) ? LEKHA_OK : LEKHA_DAMAGED;
    case LK_PLANES: return take_planes(column) ? LEKHA_OK : LEKHA_DAMAGED;
    case LK_STRINGS: return take_strings(column, texts);
    default: return LEKHA_DAMAGED;
    }
}

/* A column that this release does not know is not needed, and `spare` stands in for its cells. */
static enum lekha_status take_column(struct lk_column_coder *coder, struct lk_cursor *in, struct lekha_batch *batch,
                                     struct lk_buffer *spare, bool *stored)
{
    size_t rows = batch->rows;
    int c = lk_column_by_id(batch->table, lk_varint_take(in));
    const uint8_t *absences = lk_varint_take(in) ? lk_bytes_take(in, howmany(rows, 8)) : NULL;
    uint64_t encoding = lk_varint_take(in);
    enum lekha_type type = c < 0 ? LEKHA_I64 : batch->table->columns[c].type;
    if (in->overrun || (c >= 0 && (stored[c] || (type == LEKHA_TEXT) != (encoding == LK_STRINGS))))
        return LEKHA_DAMAGED;

    union lk_cell *cells = c < 0 ? lk_buffer_room(spare, rows * sizeof *cells) : batch->columns[c].cells;
    if (!cells)
        return LEKHA_NO_MEMORY;
    struct column_input column = {coder, in, cells, rows, type == LEKHA_F64, c >= 0 && lk_batch_needs(batch, c)};
    union lk_cell constant = {.u = encoding == LK_CONSTANT ? lk_varint_take(in) : 0};
    enum lekha_status status = encoding == LK_CONSTANT ? LEKHA_OK : take_values(&column, encoding, &batch->texts);
    if (status != LEKHA_OK || in->overrun)
        return status != LEKHA_OK ? status : LEKHA_DAMAGED;
    if (c >= 0)
        stored[c] = true;
    if (column.is_needed) {
        if (encoding == LK_CONSTANT)
            lk_batch_fill(batch, c, 0, rows, constant);
        else
            memset(batch->columns[c].absent, false, rows);
        for (size_t row = 0; absences && row < rows; row++)
            if (absences[row / 8] >> row % 8 & 1)
                lk_batch_fill_absent(batch, c, row, 1);
    }
    return LEKHA_OK;
}

enum lekha_status lk_columns_decode(struct lk_column_coder *coder, const uint8_t *payload, size_t size, size_t rows,
                                    struct lekha_batch *batch)
{
    if (!lk_column_coder_reset(coder, rows) || !lk_batch_reserve(batch, rows))
        return LEKHA_NO_MEMORY;
    bool stored[batch->table->column_count];
    memset(stored, false, sizeof stored);
    struct lk_cursor in = {payload, payload + size, false};
    struct lk_buffer spare = {0};
    enum lekha_status status = LEKHA_OK;
    batch->rows = rows;
    while (status == LEKHA_OK && in.at < in.end)
        status = take_column(coder, &in, batch, &spare, stored);
    for (int c = 0; c < batch->table->column_count; c++)
        if (!stored[c] && lk_batch_needs(batch, c))
            lk_batch_fill_absent(batch, c, 0, rows);
    lk_buffer_free(&spare);
    if (status != LEKHA_OK)
        lk_batch_clear(batch);
    return status;
}

/* Chooses an encoding for each column and writes it. The state that decode.c shares is kept here too. */
#include "base/map.h"
#include "format/varint.h"
#include "formats/native/columns.h"

#include <math.h>
#include <string.h>
#include <sys/param.h>

enum { SAMPLE_ROWS = 1024, FEW_SAMPLE_ROWS = 48, NANOSECONDS = 1000000000 };

/* The column that is being encoded. */
struct column_output {
    struct lk_column_coder *coder;
    const union lk_cell *cells;
    const bool *absent;
    size_t rows, first_recorded;
    struct lk_buffer *out;
};

static void put_absences(const struct column_output *column)
{
    bool any = memchr(column->absent, true, column->rows);
    lk_buffer_add_varint(column->out, any);
    uint8_t *bitmap = any ? lk_buffer_add(column->out, NULL, howmany(column->rows, 8)) : NULL;
    for (size_t row = 0; bitmap && row < column->rows; row++)
        bitmap[row / 8] |= (uint8_t)(column->absent[row] << row % 8);
}

static bool is_constant(const struct column_output *column)
{
    const union lk_cell *cells = column->cells + column->first_recorded;
    size_t rows = column->rows - column->first_recorded;
    if (memcmp(cells, cells + 1, (rows - 1) * sizeof *cells) == 0)
        return true;
    for (size_t row = 0; row < rows; row++)
        if (cells[row].u != cells->u && !column->absent[column->first_recorded + row])
            return false;
    return true;
}

/* Fills coder->integers with value x scale, if that is exact for every row. An absent row repeats the one above. */
static bool scale_reals(const struct column_output *column, uint64_t scale)
{
    uint64_t *integers = LK_ITEMS(column->coder->integers, uint64_t);
    int64_t integer = 0;
    for (size_t row = 0; row < column->rows; row++) {
        if (!column->absent[row]) {
            double scaled = column->cells[row].f * (double)scale;
            if (!(fabs(scaled) < 0x1p53))
                return false;
            integer = (int64_t)(scaled + copysign(0.5, scaled));
            if ((union lk_cell){.f = (double)integer / (double)scale}.u != column->cells[row].u)
                return false;
        }
        integers[row] = (uint64_t)integer;
    }
    return true;
}

/* Fills coder->integers with value / divisor, for the largest divisor of all rows, and returns that. */
static uint64_t divide_integers(const struct column_output *column)
{
    uint64_t *integers = LK_ITEMS(column->coder->integers, uint64_t), divisor = 0, latest = 0;
    for (size_t row = 0; row < column->rows; row++)
        integers[row] = latest = column->absent[row] ? latest : column->cells[row].u;
    for (size_t row = 0; row < column->rows && divisor != 1; row++) {
        uint64_t value = (int64_t)integers[row] < 0 ? 1 : integers[row];
        for (uint64_t rest; divisor && (rest = value % divisor); divisor = rest)
            value = divisor;
        divisor = divisor ?: value;
    }
    for (size_t row = 0; divisor > 1 && row < column->rows; row++)
        integers[row] /= divisor;
    return divisor ?: 1;
}

/* Call it for the rows in order, after begin_residuals. */
static inline __attribute__((always_inline)) uint64_t residual(const struct lk_column_coder *coder,
                                                               enum lk_predictor predictor, size_t row)
{
    const uint64_t *integers = LK_ITEMS(coder->integers, uint64_t);
    uint64_t predicted = 0;
    if (predictor == LK_FROM_ROW_ABOVE) {
        predicted = row ? integers[row - 1] : 0;
    } else if (predictor == LK_FROM_COLUMN_BEFORE) {
        predicted = LK_ITEMS(coder->integers_before, uint64_t)[row];
    } else if (predictor == LK_FROM_SAME_KEY) {
        uint64_t *latest = &LK_ITEMS(coder->latest_of_key, uint64_t)[LK_ITEMS(coder->keys, uint64_t)[row]];
        predicted = *latest;
        *latest = integers[row];
    }
    return lk_zigzag(integers[row] - predicted);
}

/* Returns a copy, which the compiler can keep in registers while bytes are written. */
static struct lk_column_coder begin_residuals(const struct lk_column_coder *coder, enum lk_predictor predictor)
{
    if (predictor == LK_FROM_SAME_KEY)
        memset(coder->latest_of_key.bytes, 0, coder->key_count * sizeof(uint64_t));
    return *coder;
}

/* Writes the residuals of the first `rows` integers to `out`, and returns the end. */
static uint8_t *put_residuals(const struct lk_column_coder *coder, enum lk_predictor predictor, size_t rows,
                              uint8_t *out)
{
    const struct lk_column_coder copy = begin_residuals(coder, predictor);
    for (size_t row = 0; row < rows; row++)
        out = lk_varint_put(out, residual(&copy, predictor, row));
    return out;
}

/* The significant bits of a varint: the value's, and the mark of each byte but the last. */
static unsigned varint_bits(uint64_t value)
{
    unsigned highest = 63 - (unsigned)__builtin_clzll(value | 1);
    return highest + highest / 7 + (value != 0);
}

/* The predictor whose residuals in a sample have the fewest significant bits. */
static enum lk_predictor choose_predictor(const struct lk_column_coder *coder, size_t rows)
{
    enum lk_predictor best = LK_FROM_ZERO;
    size_t least = SIZE_MAX, sample = MIN(rows, coder->samples_few_rows ? FEW_SAMPLE_ROWS : SAMPLE_ROWS);
    for (enum lk_predictor predictor = 0; predictor < LK_PREDICTOR_COUNT; predictor++) {
        if ((predictor == LK_FROM_COLUMN_BEFORE && !coder->has_integers_before) ||
            (predictor == LK_FROM_SAME_KEY && !coder->key_count))
            continue;
        const struct lk_column_coder copy = begin_residuals(coder, predictor);
        size_t bits = 0;
        for (size_t row = 0; row < sample && bits < least; row++)
            bits += varint_bits(residual(&copy, predictor, row));
        if (bits < least) {
            least = bits;
            best = predictor;
        }
    }
    return best;
}

static void put_integers(const struct column_output *column, uint64_t factor)
{
    lk_buffer_add_varint(column->out, LK_INTEGERS);
    lk_buffer_add_varint(column->out, factor);
    uint8_t *room = lk_buffer_room(column->out, 1 + column->rows * LK_VARINT_MAX);
    if (!room)
        return;
    room[0] = (uint8_t)choose_predictor(column->coder, column->rows);
    column->out->size += (size_t)(put_residuals(column->coder, room[0], column->rows, room + 1) - room);
    lk_column_coder_advance(column->coder);
}

/* Ids do not compress, so each is written once. */
static void put_dictionary(const struct column_output *column)
{
    struct lk_index entries = {0};
    uint64_t *keys = column->coder->key_count ? NULL : LK_ITEMS(column->coder->keys, uint64_t);
    lk_buffer_add_varint(column->out, LK_DICTIONARY);
    ssize_t entry = 0;
    for (size_t row = 0; row < column->rows && entry >= 0; row++) {
        size_t known = entries.count;
        if (!row || column->cells[row].u != column->cells[row - 1].u)
            entry = lk_index_add(&entries, column->cells[row].u);
        bool is_new = entries.count > known;
        lk_buffer_add_varint(column->out, is_new ? 0 : (uint64_t)entry + 1);
        if (keys)
            keys[row] = (uint64_t)entry;
    }
    uint8_t *values = lk_buffer_add(column->out, NULL, entries.count * sizeof(uint64_t));
    for (size_t i = 0; values && i < entries.count * sizeof(uint64_t); i++)
        values[i] = (uint8_t)(entries.keys[i / 8] >> i % 8 * 8);
    if (keys && entry >= 0)
        column->coder->key_count = entries.count;
    column->out->failed |= entry < 0;
    lk_index_free(&entries);
}

static void put_planes(const struct column_output *column)
{
    lk_buffer_add_varint(column->out, LK_PLANES);
    uint8_t *out = lk_buffer_add(column->out, NULL, column->rows * sizeof(uint64_t));
    for (unsigned shift = 0; out && shift < 64; shift += 8)
        for (size_t row = 0; row < column->rows; row++)
            *out++ = (uint8_t)(column->cells[row].u >> shift);
}

static void put_strings(const struct column_output *column)
{
    lk_buffer_add_varint(column->out, LK_STRINGS);
    for (size_t row = 0; row < column->rows; row++)
        lk_buffer_add(column->out, column->cells[row].text, strlen(column->cells[row].text) + 1);
}

static void put_reals(const struct column_output *column, uint64_t ticks_per_second)
{
    const uint64_t scales[] = {ticks_per_second, 1, NANOSECONDS};
    for (size_t i = 0; i < LK_COUNT_OF(scales); i++) {
        if (scales[i] && scale_reals(column, scales[i])) {
            put_integers(column, scales[i]);
            return;
        }
    }
    put_planes(column);
}

bool lk_columns_encode(struct lk_column_coder *coder, const struct lekha_batch *batch, uint64_t ticks_per_second,
                       struct lk_buffer *out, struct lk_buffer *column_ends)
{
    if (!lk_column_coder_reset(coder, batch->rows))
        return false;
    for (int c = 0; batch->rows && c < batch->table->column_count; c++) {
        const struct lk_column_schema *schema = &batch->table->columns[c];
        const bool *absent = batch->columns[c].absent, *recorded = memchr(absent, false, batch->rows);
        if (!recorded)
            continue;
        struct column_output column = {coder,       batch->columns[c].cells,     absent,
                                       batch->rows, (size_t)(recorded - absent), out};
        lk_buffer_add_varint(out, schema->id);
        put_absences(&column);
        if (schema->type == LEKHA_TEXT) {
            put_strings(&column);
        } else if (is_constant(&column)) {
            lk_buffer_add_varint(out, LK_CONSTANT);
            lk_buffer_add_varint(out, column.cells[column.first_recorded].u);
        } else if (schema->type == LEKHA_F64) {
            put_reals(&column, ticks_per_second);
        } else if (schema->unit == LK_UNIT_NAME) {
            put_dictionary(&column);
        } else {
            put_integers(&column, divide_integers(&column));
        }
        lk_buffer_add(column_ends, &out->size, sizeof out->size);
    }
    return !out->failed && !column_ends->failed;
}

bool lk_column_coder_reset(struct lk_column_coder *coder, size_t rows)
{
    coder->has_integers_before = false;
    coder->key_count = coder->skipped.size = 0;
    size_t size = rows * sizeof(uint64_t);
    return lk_buffer_room(&coder->integers, size) && lk_buffer_room(&coder->integers_before, size) &&
           lk_buffer_room(&coder->keys, size) && lk_buffer_room(&coder->latest_of_key, size);
}

void lk_column_coder_advance(struct lk_column_coder *coder)
{
    struct lk_buffer spare = coder->integers_before;
    coder->integers_before = coder->integers;
    coder->integers = spare;
    coder->has_integers_before = true;
}

void lk_column_coder_free(struct lk_column_coder *coder)
{
    lk_buffer_free(&coder->integers);
    lk_buffer_free(&coder->integers_before);
    lk_buffer_free(&coder->keys);
    lk_buffer_free(&coder->skipped);
    lk_buffer_free(&coder->latest_of_key);
}

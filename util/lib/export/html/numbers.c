/* The page's numbers and grids, in short forms. */
#include "export/html/contents.h"

#include <float.h>
#include <math.h>
#include <stdlib.h>
#include <sys/param.h>
#include <zlib.h>

void lk_json_rounded(struct lk_json *json, const char *key, double value)
{
    if (value == floor(value) || !isfinite(value)) {
        lk_json_amount(json, key, value);
        return;
    }
    lk_json_member(json, key);
    lk_text_format(&json->text, "%.6g", value);
}

void lk_json_numbers(struct lk_json *json, const char *key, const double *values, size_t count)
{
    lk_json_array(json, key);
    for (size_t i = 0; i < count; i++)
        lk_json_rounded(json, NULL, values[i]);
    lk_json_end_array(json);
}

/* Without padding. */
static void put_base64(struct lk_json *json, const uint8_t *bytes, size_t size)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    lk_json_member(json, NULL);
    lk_text_char(&json->text, '"');
    for (size_t at = 0; at < size; at += 3) {
        uint32_t bits =
            bytes[at] << 16 | (at + 1 < size ? bytes[at + 1] << 8 : 0) | (at + 2 < size ? bytes[at + 2] : 0);
        char *out = lk_text_room(&json->text, 4);
        for (int i = 0; i < 4; i++)
            out[i] = digits[bits >> (18 - 6 * i) & 63];
        lk_text_commit(&json->text, out + 1 + MIN(size - at, 3));
    }
    lk_text_char(&json->text, '"');
}

static size_t cell_count(const struct lk_grid *grid)
{
    return (size_t)((grid->x.end - grid->x.first) * (grid->y.end - grid->y.first));
}

/* Less than half a byte, or half a microsecond, is nothing. */
static bool is_filled(const struct lk_grid *grid, int64_t column, int64_t row, int which)
{
    return lk_grid_cell(grid, column, row)[which] >= 0.5;
}

static size_t filled_cells(const struct lk_grid *grid, int which)
{
    size_t count = 0;
    for (int64_t row = grid->y.first; row < grid->y.end; row++)
        for (int64_t column = grid->x.first; column < grid->x.end; column++)
            count += is_filled(grid, column, row, which);
    return count;
}

/*
 * One of a grid's two amounts, row by row. First comes a bitmap of the cells that hold anything, from the top bit of
 * each byte. Their values follow as big-endian IEEE 754 floats: the first byte of each, then the second of each, and
 * so on, which compresses better than whole floats.
 */
static void encode_plane(const struct lk_grid *grid, int which, size_t count, uint8_t *raw)
{
    uint8_t *values = raw + howmany(cell_count(grid), 8);
    size_t cell = 0;
    for (int64_t row = grid->y.first; row < grid->y.end; row++) {
        for (int64_t column = grid->x.first; column < grid->x.end; column++, cell++) {
            if (!is_filled(grid, column, row, which))
                continue;
            float value = (float)MIN(lk_grid_cell(grid, column, row)[which], FLT_MAX);
            uint32_t bits;
            memcpy(&bits, &value, sizeof bits);
            raw[cell / 8] |= 0x80 >> cell % 8;
            for (size_t byte = 0; byte < sizeof bits; byte++)
                values[byte * count] = (uint8_t)(bits >> (24 - 8 * byte));
            values++;
        }
    }
}

static bool pack_plane(const struct lk_grid *grid, int which, struct lk_buffer *packed)
{
    size_t count = filled_cells(grid, which), size = howmany(cell_count(grid), 8) + count * sizeof(float);
    uLongf packed_size = compressBound(size);
    uint8_t *raw = calloc(size + 1, 1), *room = lk_buffer_room(packed, packed_size);
    if (raw)
        encode_plane(grid, which, count, raw);
    bool is_packed = raw && room && compress2(room, &packed_size, raw, size, Z_BEST_SPEED) == Z_OK;
    packed->size = is_packed ? packed_size : 0;
    free(raw);
    return is_packed;
}

static void put_axis(struct lk_json *json, const char *key, const struct lk_axis *axis, double unit)
{
    lk_json_object(json, key);
    lk_json_real(json, "from", (double)axis->first * axis->step * unit);
    lk_json_real(json, "step", axis->step * unit);
    lk_json_i64(json, "count", axis->end - axis->first);
    lk_json_end_object(json);
}

bool lk_json_grids(struct lk_json *json, const char *key, const struct lk_grid *grids, int planes, double x_unit)
{
    struct lk_buffer packed[LK_ACTIVITY_CLASSES] = {0};
    uint64_t size = lk_json_size(json);
    for (int i = 0; i < planes; i++) {
        if (!pack_plane(&grids[i / 2], i % 2, &packed[i]))
            json->text.status = lk_no_memory(json->text.output->error);
        size += packed[i].size * 4 / 3;
    }
    if (size <= LK_PAGE_DATA_END) {
        lk_json_object(json, key);
        put_axis(json, "x", &grids->x, x_unit);
        put_axis(json, "y", &grids->y, 1);
        lk_json_array(json, "packed");
        for (int i = 0; i < planes; i++)
            put_base64(json, packed[i].bytes, packed[i].size);
        lk_json_end_array(json);
    }
    for (int i = 0; i < planes; i++)
        lk_buffer_free(&packed[i]);
    return size <= LK_PAGE_DATA_END;
}

#include "export/html/page.h"

#include <float.h>
#include <math.h>
#include <sys/param.h>
#include <zlib.h>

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

/*
 * One of a grid's two amounts, row by row, compressed with zlib. First comes a bitmap of the cells that hold anything,
 * from the top bit of each byte. Their values follow as big-endian IEEE 754 floats: the first byte of each, then the
 * second of each, and so on, which compresses better than whole floats.
 */
static void put_plane(struct lk_json *json, struct lk_grid grid, int which)
{
    enum { MAX_CELLS = LK_CHART_CELLS * LK_CHART_CELLS };
    uint8_t raw[MAX_CELLS / 8 + MAX_CELLS * sizeof(float)], packed[sizeof raw + 1024];
    float values[MAX_CELLS];
    size_t cells = 0, count = 0;
    memset(raw, 0, MAX_CELLS / 8);
    for (int64_t row = grid.y.first; row < grid.y.end; row++) {
        for (int64_t column = grid.x.first; column < grid.x.end; column++, cells++) {
            if (lk_grid_cell(&grid, column, row)[which] < 0.5)
                continue;
            raw[cells / 8] |= 0x80 >> cells % 8;
            values[count++] = (float)MIN(lk_grid_cell(&grid, column, row)[which], FLT_MAX);
        }
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t bits;
        memcpy(&bits, &values[i], sizeof bits);
        for (size_t byte = 0; byte < sizeof bits; byte++)
            raw[howmany(cells, 8) + byte * count + i] = (uint8_t)(bits >> (24 - 8 * byte));
    }
    uLongf size = sizeof packed;
    if (compress2(packed, &size, raw, howmany(cells, 8) + count * sizeof(float), Z_BEST_SPEED) == Z_OK)
        put_base64(json, packed, size);
    else
        json->text.status = lk_no_memory(json->text.output->error);
}

/* Six digits are enough to draw and to show. */
static void put_real(struct lk_json *json, double value)
{
    lk_json_member(json, NULL);
    lk_text_format(&json->text, value == floor(value) ? "%.15g" : "%.6g", value);
}

static void put_reals(struct lk_json *json, const double *values, size_t count)
{
    lk_json_array(json, NULL);
    for (size_t i = 0; i < count; i++)
        put_real(json, values[i]);
    lk_json_end_array(json);
}

static void put_axis(struct lk_json *json, const char *key, const struct lk_axis *axis, double unit)
{
    lk_json_object(json, key);
    lk_json_real(json, "from", (double)axis->first * axis->step * unit);
    lk_json_real(json, "step", axis->step * unit);
    lk_json_i64(json, "count", axis->end - axis->first);
    lk_json_end_object(json);
}

static void put_grid(struct lk_json *json, const struct lk_grid *grid, double x_unit)
{
    put_axis(json, "x", &grid->x, x_unit);
    put_axis(json, "y", &grid->y, 1);
    lk_json_array(json, "packed");
    put_plane(json, *grid, 0);
    put_plane(json, *grid, 1);
    lk_json_end_array(json);
}

/* Returns false if the page has no room for the chart. Each amount of a cell takes at most about 33 bits, or 5.5
 * letters. */
static bool put_io_chart(struct lk_json *json, const struct lk_io_chart *chart, const char *file)
{
    const struct lk_grid *grid = &chart->grid;
    if (!grid->cells)
        return true;
    if (lk_json_size(json) + 11 * (uint64_t)((grid->x.end - grid->x.first) * (grid->y.end - grid->y.first)) >
        LK_PAGE_DATA_END)
        return false;
    lk_json_object(json, NULL);
    lk_json_short_string(json, "interface", chart->interface);
    lk_json_short_string(json, "file", file);
    lk_json_i64(json, "calls", chart->calls);
    put_grid(json, grid, chart->seconds);
    lk_json_end_object(json);
    return true;
}

static void put_series(struct lk_json *json, const struct lk_series *series)
{
    static const char *const kinds[] = {"memory", "duration", "counter"};
    lk_json_object(json, NULL);
    lk_json_string(json, "kind", kinds[series->kind]);
    lk_json_short_string(json, "component", series->component);
    lk_json_short_string(json, "name", series->name);
    lk_json_short_string(json, "unit", series->unit);
    lk_json_i64(json, "step", INT64_C(1) << series->shift);
    lk_json_i64(json, "lastFrame", series->last_frame);
    lk_json_array(json, "points");
    for (int i = 0; i < LK_SERIES_POINTS; i++) {
        const struct lk_series_point *point = &series->points[i];
        double mean = fmin(fmax(point->sum / (double)MAX(point->count, 1), point->least), point->most);
        if (point->count)
            put_reals(json, (double[]){i, point->least, mean, point->most}, 4);
    }
    lk_json_end_array(json);
    lk_json_end_object(json);
}

static void put_maps(struct lk_json *json, const struct lk_charts *charts)
{
    bool has_all_heatmaps = true, has_all_offsets = !charts->has_more_files;
    lk_json_array(json, "heatmaps");
    for (size_t i = 0; i < LK_MAX_HEATMAPS; i++)
        has_all_heatmaps &= put_io_chart(json, &charts->heatmaps[i], NULL);
    lk_json_end_array(json);
    lk_json_array(json, "offsets");
    for (size_t file = 0; file < LK_MAX_PLOTTED_FILES; file++)
        for (const struct lk_io_chart *plot = charts->offsets[file]; plot < charts->offsets[file] + LK_INTERFACE_COUNT;
             plot++)
            has_all_offsets &= put_io_chart(json, plot, lekha_name(charts->summary->log, plot->id));
    lk_json_end_array(json);
    lk_json_bool(json, "hasMoreHeatmaps", !has_all_heatmaps);
    lk_json_bool(json, "hasMoreOffsets", !has_all_offsets);
}

static void put_spans(struct lk_json *json, const struct lk_charts *charts)
{
    lk_json_array(json, "spans");
    for (const struct lk_file_span *span = charts->spans; span < charts->spans + LK_MAX_SPANS; span++) {
        if (!span->directions[LEKHA_READ].to && !span->directions[LEKHA_WRITE].to)
            continue;
        lk_json_object(json, NULL);
        lk_json_short_string(json, "file", lekha_name(charts->summary->log, span->id));
        lk_json_array(json, "sides");
        for (const struct lk_stretch *time = span->directions; time < span->directions + LK_DIRECTIONS; time++)
            put_reals(json, (double[]){time->from, time->to}, 2);
        lk_json_end_array(json);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

/* Streams count no sizes, so theirs come from the trace. */
static void put_sizes(struct lk_json *json, const struct lk_charts *charts)
{
    lk_json_object(json, "sizes");
    for (int i = 0; i < LK_INTERFACE_COUNT; i++) {
        lk_json_array(json, lk_interfaces[i].name);
        for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
            const double *counted = charts->summary->interfaces[i].sizes[direction];
            put_reals(json, i == LK_INTERFACE_STDIO ? charts->stream_sizes[direction] : counted, LK_SIZE_BINS);
        }
        lk_json_end_array(json);
    }
    lk_json_end_object(json);
}

static void put_rank_bars(struct lk_json *json, const struct lk_charts *charts)
{
    lk_json_i64(json, "ranksPerBar", charts->ranks_per_bar);
    lk_json_array(json, "rankBars");
    for (int64_t i = 0; i < LK_RANK_BARS && i * charts->ranks_per_bar < charts->ranks; i++) {
        if (charts->rank_bars[i].job)
            lk_json_rank_load(json, NULL, charts->rank_bars[i].job, charts->rank_bars[i].shown);
        else
            lk_json_string(json, NULL, NULL);
    }
    lk_json_end_array(json);
}

void lk_json_charts(struct lk_json *json, const struct lk_charts *charts)
{
    lk_json_amount(json, "span", charts->seconds);
    lk_json_i64(json, "rankCount", charts->ranks);
    lk_json_i64(json, "impossibleRows", charts->impossible_rows);
    put_rank_bars(json, charts);
    put_spans(json, charts);
    put_sizes(json, charts);
    if (charts->messages.cells) {
        lk_json_object(json, "messages");
        put_grid(json, &charts->messages, 1);
        lk_json_end_object(json);
    }
    lk_json_array(json, "series");
    LK_EACH(const struct lk_series, series, charts->series.items)
        put_series(json, series);
    lk_json_end_array(json);
    lk_json_bool(json, "hasMoreSeries", charts->has_more_series);
    put_maps(json, charts);
}

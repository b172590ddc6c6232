/* Grids and series. */
#include "export/html/data.h"

#include <math.h>
#include <sys/param.h>

/* A word of 18 bits is an exponent of 2 above a mantissa; the greatest exponent makes the mantissa a run of zeros. */
enum { MANTISSA_BITS = 12, MANTISSAS = 1 << MANTISSA_BITS, ZEROS = 63 };

static void put_word(struct lk_text *text, unsigned exponent, unsigned mantissa)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    lk_text_bytes(text, (char[]){digits[exponent], digits[mantissa >> 6], digits[mantissa & 63]}, 3);
}

static void put_value(struct lk_text *text, double value)
{
    int exponent = value < MANTISSAS ? 0 : MIN(ilogb(value) + 1 - MANTISSA_BITS, ZEROS - 1);
    put_word(text, (unsigned)exponent, (unsigned)MIN(value / (double)(INT64_C(1) << exponent) + 0.5, MANTISSAS - 1));
}

static void put_plane(struct lk_json *json, const struct lk_grid *grid, int which)
{
    unsigned zeros = 0;
    lk_json_member(json, NULL);
    lk_text_char(&json->text, '"');
    for (int64_t row = grid->y.first; row < grid->y.end; row++) {
        for (int64_t column = grid->x.first; column < grid->x.end; column++) {
            double value = lk_grid_cell(grid, column, row)[which];
            bool is_empty = value < 0.5;
            if (zeros && (!is_empty || zeros == MANTISSAS - 1)) {
                put_word(&json->text, ZEROS, zeros);
                zeros = 0;
            }
            if (is_empty)
                zeros++;
            else
                put_value(&json->text, value);
        }
    }
    lk_text_char(&json->text, '"');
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
    lk_json_array(json, "planes");
    put_plane(json, grid, 0);
    put_plane(json, grid, 1);
    lk_json_end_array(json);
}

static void put_io_chart(struct lk_json *json, const struct lk_io_chart *chart, const char *file)
{
    lk_json_object(json, NULL);
    lk_html_text(json, "interface", chart->interface);
    lk_html_text(json, "file", file);
    lk_json_i64(json, "calls", chart->calls);
    put_grid(json, &chart->grid, chart->seconds);
    lk_json_end_object(json);
}

static double bytes_in(const struct lk_grid *grid)
{
    double bytes = 0;
    for (int64_t row = grid->y.first; row < grid->y.end; row++)
        for (int64_t column = grid->x.first; column < grid->x.end; column++)
            bytes += lk_grid_cell(grid, column, row)[LEKHA_READ] + lk_grid_cell(grid, column, row)[LEKHA_WRITE];
    return bytes;
}

/* The trace's map is the better one if its bins are finer and it misses no bytes. Darshan rounds each bin's down. */
static bool is_better(const struct lk_io_chart *traced, const struct lk_io_chart *recorded)
{
    return traced->grid.x.step * traced->seconds < recorded->grid.x.step * recorded->seconds &&
           bytes_in(&traced->grid) >= 0.999 * bytes_in(&recorded->grid);
}

static void put_heatmaps(struct lk_json *json, const struct lk_charts *charts)
{
    const struct lk_io_chart *maps[LK_MAX_HEATMAPS];
    size_t count = 0;
    for (; count < LK_MAX_HEATMAPS && charts->heatmaps[count].grid.cells; count++)
        maps[count] = &charts->heatmaps[count];
    for (const struct lk_io_chart *traced = charts->traced; traced < charts->traced + LK_LAYER_COUNT; traced++) {
        if (!traced->grid.cells)
            continue;
        size_t place = 0;
        while (place < count && strcmp(maps[place]->interface, traced->interface) != 0)
            place++;
        if (place < count ? is_better(traced, maps[place]) : count < LK_MAX_HEATMAPS) {
            maps[place] = traced;
            count = MAX(count, place + 1);
        }
    }
    lk_json_array(json, "heatmaps");
    for (size_t i = 0; i < count; i++)
        put_io_chart(json, maps[i], NULL);
    lk_json_end_array(json);
}

static void put_series(struct lk_json *json, const struct lk_series *series)
{
    static const char *const kinds[] = {"memory", "duration", "counter"};
    lk_json_object(json, NULL);
    lk_json_string(json, "kind", kinds[series->kind]);
    lk_html_text(json, "component", series->component);
    lk_html_text(json, "name", series->name);
    lk_html_text(json, "unit", series->unit);
    lk_json_i64(json, "step", INT64_C(1) << series->shift);
    lk_json_i64(json, "lastFrame", series->last_frame);
    lk_json_array(json, "points");
    for (int i = 0; i < LK_SERIES_POINTS; i++) {
        const struct lk_series_point *point = &series->points[i];
        if (!point->count)
            continue;
        lk_json_array(json, NULL);
        lk_json_i64(json, NULL, i);
        lk_html_real(json, NULL, point->least);
        lk_html_real(json, NULL, fmin(fmax(point->sum / (double)point->count, point->least), point->most));
        lk_html_real(json, NULL, point->most);
        lk_json_end_array(json);
    }
    lk_json_end_array(json);
    lk_json_end_object(json);
}

static void put_offsets(struct lk_json *json, const struct lk_charts *charts)
{
    bool has_more = charts->has_more_files;
    lk_json_array(json, "offsets");
    for (size_t file = 0; file < LK_MAX_PLOTTED_FILES; file++) {
        for (size_t layer = 0; layer < LK_LAYER_COUNT; layer++) {
            const struct lk_io_chart *plot = &charts->offsets[file][layer];
            if (plot->grid.cells && lk_html_size(json) < LK_HTML_BYTES)
                put_io_chart(json, plot, lekha_name(charts->log, plot->id));
            else if (plot->grid.cells)
                has_more = true;
        }
    }
    lk_json_end_array(json);
    lk_json_bool(json, "hasMoreOffsets", has_more);
}

static void put_spans(struct lk_json *json, const struct lk_charts *charts)
{
    lk_json_array(json, "spans");
    for (const struct lk_file_span *span = charts->spans; span < charts->spans + LK_MAX_SPANS; span++) {
        if (!span->sides[LEKHA_READ].to && !span->sides[LEKHA_WRITE].to)
            continue;
        lk_json_object(json, NULL);
        lk_html_text(json, "file", lekha_name(charts->log, span->id));
        lk_json_array(json, "sides");
        for (size_t side = 0; side < LK_SIDES; side++)
            lk_html_amounts(json, NULL, (double[]){span->sides[side].from, span->sides[side].to}, 2);
        lk_json_end_array(json);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

void lk_html_charts(struct lk_json *json, const struct lk_charts *charts)
{
    lk_html_amount(json, "span", charts->seconds);
    lk_json_i64(json, "rankCount", charts->ranks);
    lk_json_i64(json, "impossibleRows", charts->impossible_rows);
    put_heatmaps(json, charts);
    put_spans(json, charts);
    lk_json_array(json, "streamSizes");
    for (size_t side = 0; side < LK_SIDES; side++)
        lk_html_amounts(json, NULL, charts->stream_sizes[side], LK_SIZE_BINS);
    lk_json_end_array(json);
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
    put_offsets(json, charts);
}

/* The data of the page's charts. */
#include "export/html/contents.h"

#include <math.h>
#include <sys/param.h>

enum { MAX_BAR_BYTES = 14 * (1 + LK_TIME_CLASSES) };

/* Returns false if the page has no room for the chart. */
static bool put_io_chart(struct lk_json *json, const struct lk_io_chart *chart, const char *file)
{
    if (!chart->grid.cells)
        return true;
    if (!lk_json_grids(json, NULL, &chart->grid, LK_DIRECTIONS, chart->seconds))
        return false;
    lk_json_short_string(json, "interface", chart->interface);
    lk_json_short_string(json, "file", file);
    lk_json_i64(json, "calls", chart->calls);
    lk_json_i64(json, "job", chart->job);
    lk_json_real(json, "finest", chart->seconds);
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
            lk_json_numbers(json, NULL, (double[]){i, point->least, mean, point->most}, 4);
    }
    lk_json_end_array(json);
    lk_json_end_object(json);
}

static void put_stretch(struct lk_json *json, const char *key, struct lk_stretch stretch)
{
    lk_json_array(json, key);
    lk_json_amount(json, NULL, stretch.from);
    lk_json_amount(json, NULL, stretch.to);
    lk_json_end_array(json);
}

/* A bar has the rank that it shows, and that rank's time in each class. Returns false if there is no room for them. */
static bool put_rank_bars(struct lk_json *json, const struct lk_time_maps *maps)
{
    bool has_room = lk_json_size(json) + (uint64_t)maps->bar_count * MAX_BAR_BYTES < LK_PAGE_DATA_END;
    lk_json_i64(json, "ranksPerBar", MAX(maps->ranks_per_bar, 1));
    lk_json_array(json, "rankBars");
    for (int64_t i = 0; has_room && i < maps->bar_count; i++) {
        const struct lk_rank_load *shown = maps->rank_bars[i].shown;
        double values[1 + LK_TIME_CLASSES] = {shown ? (double)shown->rank : LK_UNKNOWN};
        if (shown)
            memcpy(values + 1, shown->elapsed.seconds, sizeof shown->elapsed.seconds);
        lk_json_numbers(json, NULL, values, shown ? LK_COUNT_OF(values) : 0);
    }
    lk_json_end_array(json);
    return has_room;
}

/* Returns false if the page had no room for some map. */
static bool put_time_maps(struct lk_json *json, const struct lk_time_maps *maps)
{
    const struct lk_activity_chart *activity = &maps->activity;
    bool has_bars = put_rank_bars(json, maps), has_all = true;
    put_stretch(json, "shownTime", maps->shown_time);
    lk_json_amount(json, "latestShown", maps->latest_shown);
    lk_json_amount(json, "dataEnd", maps->data_end);
    lk_json_real(json, "firstSecond", maps->first_second);
    lk_json_amount(json, "firstRank", maps->first_rank);
    put_stretch(json, "shownRanks", maps->shown_ranks);
    if (activity->grids->cells &&
        (has_all = lk_json_grids(json, "activity", activity->grids, LK_ACTIVITY_CLASSES, activity->seconds))) {
        lk_json_real(json, "finest", activity->seconds);
        lk_json_end_object(json);
    }
    lk_json_array(json, "heatmaps");
    for (size_t i = 0; i < LK_MAX_HEATMAPS; i++)
        has_all &= put_io_chart(json, &maps->heatmaps[i], NULL);
    lk_json_end_array(json);
    return has_all && has_bars;
}

/* Likewise. */
static bool put_maps(struct lk_json *json, const struct lk_charts *charts)
{
    bool has_all = put_time_maps(json, charts->maps);
    lk_json_array(json, "jobMaps");
    for (size_t i = 1; i < charts->map_count; i++) {
        lk_json_object(json, NULL);
        lk_json_i64(json, "job", (int64_t)charts->maps[i].job);
        has_all &= put_time_maps(json, &charts->maps[i]);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
    if (!charts->messages.cells)
        return has_all;
    if (!lk_json_grids(json, "messages", &charts->messages, 2, 1))
        return false;
    lk_json_end_object(json);
    return has_all;
}

static void put_all_series(struct lk_json *json, const struct lk_charts *charts)
{
    bool has_more = charts->has_more_series;
    lk_json_array(json, "series");
    LK_EACH(const struct lk_series, series, charts->series.items) {
        if (lk_json_size(json) < LK_PAGE_DATA_END)
            put_series(json, series);
        else
            has_more = true;
    }
    lk_json_end_array(json);
    lk_json_bool(json, "hasMoreSeries", has_more);
}

static void put_offsets(struct lk_json *json, const struct lk_charts *charts)
{
    bool has_all_offsets = !charts->has_more_files;
    lk_json_array(json, "offsets");
    for (size_t file = 0; file < LK_MAX_PLOTTED_FILES; file++)
        for (const struct lk_io_chart *plot = charts->offsets[file]; plot < charts->offsets[file] + LK_INTERFACE_COUNT;
             plot++)
            has_all_offsets &= put_io_chart(json, plot, lekha_name(charts->summary->log, plot->id));
    lk_json_end_array(json);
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
            lk_json_numbers(json, NULL, (double[]){time->from, time->to}, 2);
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
            lk_json_numbers(json, NULL, i == LK_INTERFACE_STDIO ? charts->stream_sizes[direction] : counted,
                            LK_SIZE_BINS);
        }
        lk_json_end_array(json);
    }
    lk_json_end_object(json);
}

static void put_rank_runs(struct lk_json *json, const struct lk_charts *charts)
{
    lk_json_array(json, "rankRuns");
    for (size_t i = 0; charts->jobs && i < charts->jobs->run_count; i++) {
        const struct lk_rank_run *run = &charts->jobs->runs[i];
        lk_json_numbers(json, NULL, (double[]){(double)run->row, (double)run->first}, 2);
    }
    lk_json_end_array(json);
}

void lk_json_charts(struct lk_json *json, const struct lk_charts *charts)
{
    const struct lk_summary *summary = charts->summary;
    lk_json_amount(json, "span", charts->seconds);
    lk_json_bool(json, "hasWindowEnd", summary->job_count && isfinite(summary->jobs->window.until));
    lk_json_bool(json, "hasTrace", lekha_has_rows(summary->log, LK_TABLE(trace)));
    lk_json_i64(json, "impossibleRows", charts->impossible_rows);
    put_rank_runs(json, charts);
    put_spans(json, charts);
    put_sizes(json, charts);
    lk_json_bool(json, "hasMoreMaps", !put_maps(json, charts));
    put_all_series(json, charts);
    put_offsets(json, charts);
}

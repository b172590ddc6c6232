/* Memory, duration and counters by frame. */
#include "report/charts/axes.h"

#include <math.h>
#include <sys/param.h>

static void merge_point(struct lk_series_point *total, struct lk_series_point part)
{
    if (!part.count)
        return;
    total->least = total->count ? MIN(total->least, part.least) : part.least;
    total->most = total->count ? MAX(total->most, part.most) : part.most;
    total->sum += part.sum;
    total->count += part.count;
}

static void add_value(struct lk_series *series, int64_t frame, double value)
{
    for (; frame >> series->shift >= LK_SERIES_POINTS; series->shift++) {
        for (size_t i = 1; i < LK_SERIES_POINTS; i++) {
            merge_point(&series->points[i / 2], series->points[i]);
            series->points[i] = (struct lk_series_point){0};
        }
    }
    series->last_frame = MAX(series->last_frame, frame);
    merge_point(&series->points[frame >> series->shift], (struct lk_series_point){value, value, value, 1});
}

static size_t current_component(const struct lk_charts *charts)
{
    return charts->summary->jobs[charts->records.job_index].component;
}

static uint64_t series_key(const struct lk_charts *charts, enum lk_series_kind kind, uint64_t id)
{
    return lk_key_pair(lk_key_pair(current_component(charts), kind), id);
}

static void add_sample(struct lk_charts *charts, enum lk_series_kind kind, uint64_t id, int64_t frame, double value)
{
    if (frame < 0 || !isfinite(value) || (kind != LK_SERIES_COUNTER && value < 0)) {
        charts->impossible_rows++;
        return;
    }
    struct lk_series *series = LK_MAP_FIND(charts->series, struct lk_series, series_key(charts, kind, id));
    if (!series && charts->series.keys.count == LK_MAX_SERIES) {
        charts->has_more_series = true;
        return;
    }
    if (!series) {
        series = LK_MAP_ENTRY(charts->series, struct lk_series, series_key(charts, kind, id));
        if (!lk_records_check(&charts->records, series))
            return;
        series->kind = kind;
        series->component = charts->summary->components[current_component(charts)].name;
        series->name = kind == LK_SERIES_COUNTER ? lekha_name(charts->records.log, id) : NULL;
    }
    add_value(series, frame, value);
}

void lk_chart_frames(struct lk_charts *charts)
{
    struct lk_records *records = &charts->records;
    for (lk_records_start(records, LK_TABLE(frames)); lk_records_next(records);) {
        struct lk_frames_row row;
        lk_batch_get_row(records->batch, records->row, &row);
        if (row.resident != -1)
            add_sample(charts, LK_SERIES_MEMORY, 0, row.frame, (double)row.resident);
        if (row.cause == LEKHA_FRAME_CALLED)
            add_sample(charts, LK_SERIES_DURATION, 0, row.frame, row.end - row.start);
    }
    for (lk_records_start(records, LK_TABLE(frame_counters)); lk_records_next(records);)
        if (!LK_ABSENT(records->batch, frame_counters, last)[records->row])
            add_sample(charts, LK_SERIES_COUNTER, LK_CELL(records, frame_counters, id).u,
                       LK_CELL(records, frame_counters, frame).i, LK_CELL(records, frame_counters, last).f);
    for (lk_records_start(records, LK_TABLE(counter_definitions)); lk_records_next(records);) {
        uint64_t key = series_key(charts, LK_SERIES_COUNTER, LK_CELL(records, counter_definitions, id).u);
        struct lk_series *series = LK_MAP_FIND(charts->series, struct lk_series, key);
        if (series)
            series->unit = lekha_name(records->log, LK_CELL(records, counter_definitions, unit).u) ?: series->unit;
    }
}

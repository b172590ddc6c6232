/* Memory, duration and counters by frame. */
#include "format/hash.h"
#include "query/catalog/components.h"
#include "report/charts/parts.h"

#include <math.h>
#include <sys/param.h>

struct framing {
    const struct lk_jobs_row *job;
    uint64_t component;
};

struct sample {
    int64_t job, frame;
    enum lk_series_kind kind;
    uint64_t id;
    double value;
};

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

static bool enter_job(const struct lk_charts *charts, struct framing *framing, int64_t job)
{
    if ((!framing->job || framing->job->job != job) && (framing->job = lk_catalog_job(&charts->log->catalog, job)))
        framing->component = lk_name_id(lk_component_of(framing->job));
    return framing->job != NULL;
}

static uint64_t key_of(const struct framing *framing, enum lk_series_kind kind, uint64_t id)
{
    return lk_key_pair(lk_key_pair(framing->component, kind), id);
}

static bool add_sample(struct lk_charts *charts, struct framing *framing, struct sample sample)
{
    if (!enter_job(charts, framing, sample.job) || sample.frame < 0 || !isfinite(sample.value) ||
        (sample.kind != LK_SERIES_COUNTER && sample.value < 0)) {
        charts->impossible_rows++;
        return true;
    }
    uint64_t key = key_of(framing, sample.kind, sample.id);
    struct lk_series *series = LK_MAP_FIND(charts->series, struct lk_series, key);
    if (!series && charts->series.keys.count == LK_MAX_SERIES) {
        charts->has_more_series = true;
        return true;
    }
    if (!series) {
        if (!(series = lk_map_entry(&charts->series, key, NULL, sizeof *series)))
            return false;
        series->kind = sample.kind;
        series->component = lk_component_of(framing->job);
        series->name = sample.kind == LK_SERIES_COUNTER ? lekha_name(charts->log, sample.id) : NULL;
    }
    add_value(series, sample.frame, sample.value);
    return true;
}

static bool add_frames(struct lk_charts *charts, const struct lekha_batch *batch, void *framing)
{
    for (size_t i = 0; i < batch->rows; i++) {
        struct lk_frames_row row;
        lk_batch_get_row(batch, i, &row);
        struct sample memory = {row.job, row.frame, LK_SERIES_MEMORY, 0, (double)row.resident};
        struct sample duration = {row.job, row.frame, LK_SERIES_DURATION, 0, row.end - row.start};
        if ((row.resident != -1 && !add_sample(charts, framing, memory)) ||
            (row.cause == LEKHA_FRAME_CALLED && !add_sample(charts, framing, duration)))
            return false;
    }
    return true;
}

static bool add_counters(struct lk_charts *charts, const struct lekha_batch *batch, void *framing)
{
    for (size_t i = 0; i < batch->rows; i++) {
        struct lk_frame_counters_row row;
        lk_batch_get_row(batch, i, &row);
        if (!LK_ABSENT(batch, frame_counters, last)[i] &&
            !add_sample(charts, framing, (struct sample){row.job, row.frame, LK_SERIES_COUNTER, row.id, row.last}))
            return false;
    }
    return true;
}

static bool add_units(struct lk_charts *charts, const struct lekha_batch *batch, void *context)
{
    struct framing *framing = context;
    for (size_t i = 0; i < batch->rows; i++) {
        struct lk_counter_definitions_row row;
        lk_batch_get_row(batch, i, &row);
        if (!enter_job(charts, framing, row.job) || LK_ABSENT(batch, counter_definitions, unit)[i])
            continue;
        struct lk_series *series =
            LK_MAP_FIND(charts->series, struct lk_series, key_of(framing, LK_SERIES_COUNTER, row.id));
        if (series)
            series->unit = lekha_name(charts->log, row.unit);
    }
    return true;
}

enum lekha_status lk_chart_frames(struct lk_charts *charts)
{
    struct framing framing = {0};
    enum lekha_status status = lk_charts_scan(charts, LK_TABLE(frames), add_frames, &framing);
    status = status ?: lk_charts_scan(charts, LK_TABLE(frame_counters), add_counters, &framing);
    return status ?: lk_charts_scan(charts, LK_TABLE(counter_definitions), add_units, &framing);
}

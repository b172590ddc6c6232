/* I/O over time: by rank from the heatmap and the trace, and by offset from the trace. */
#include "report/charts/axes.h"

#include <string.h>
#include <sys/param.h>

enum { OFFSET_CELLS = 128 };

#define TRACE_UNIT 1e-6   /* Seconds. */
#define CLOCK_SLACK (-1.) /* A call may seem to begin this much before its job, whose start is in whole seconds. */

static bool open_heatmap(const struct lk_time_maps *maps, struct lk_io_chart *chart, const char *interface, uint64_t id,
                         double seconds)
{
    *chart = (struct lk_io_chart){.interface = interface, .id = id, .seconds = seconds, .job = -1};
    return lk_open_rank_map(maps, &chart->grid, seconds, maps->cells);
}

/* The part of a call or a bin that lies in the job's window, where 0 is its start and 1 its end. It may be empty. */
static struct lk_stretch part_in_window(const struct lk_job_axes *axes, double start, double end)
{
    if (start >= axes->window.from && end <= axes->window.to)
        return (struct lk_stretch){0, 1};
    if (end <= axes->window.from || start >= axes->window.to)
        return (struct lk_stretch){0, 0};
    return (struct lk_stretch){MAX(axes->window.from - start, 0) / (end - start),
                               (MIN(axes->window.to, end) - start) / (end - start)};
}

static struct lk_stretch part_of(double from, double length, struct lk_stretch part)
{
    return (struct lk_stretch){from + part.from * length, from + part.to * length};
}

static const char *interface_name(const char *heatmap)
{
    int interface = lk_interface_of_heatmap(heatmap);
    const char *colon = strchr(heatmap, ':');
    return interface >= 0 ? lk_interfaces[interface].name : colon ? colon + 1 : heatmap;
}

/* The map with this id, or an unused one, or NULL. */
static struct lk_io_chart *heatmap_for(struct lk_time_maps *maps, uint64_t id)
{
    for (size_t i = 0; i < LK_MAX_HEATMAPS; i++)
        if (maps->heatmaps[i].id == id || !maps->heatmaps[i].grid.cells)
            return &maps->heatmaps[i];
    return NULL;
}

/*
 * The part of a bin over which its bytes are spread. That is less than all if the run ends inside it, or a short job
 * would seem slow. Some ranks may outlast the recorded run time a little, so a later bin keeps a quarter at least.
 */
static double used_part_of_bin(double bin, double width, double run_time)
{
    double part = run_time / width - bin;
    return part > 0 && part < 1 ? MAX(part, bin ? 0.25 : 0) : 1;
}

static bool add_bin_to_maps(struct lk_charts *charts, struct lk_time_maps *maps, const int64_t *bytes, double bin,
                            double width)
{
    const struct lk_records *records = &charts->records;
    const struct lk_job_axes *axes = lk_current_axes(charts);
    uint64_t id = LK_CELL(records, heatmap, id).u;
    struct lk_io_chart *map = heatmap_for(maps, id);
    if (!map) {
        charts->impossible_rows += maps == axes->maps[0] && (bytes[0] || bytes[1]);
        return true;
    }
    if (!map->grid.cells && !open_heatmap(maps, map, interface_name(lekha_name(records->log, id) ?: "?"), id, width))
        return false;
    /* In this order, bins of the map's own width fall on whole numbers exactly. */
    double scale = width / map->seconds, from = (axes->delay - maps->first_second) / map->seconds + bin * scale;
    double used = used_part_of_bin(bin, width, charts->summary->jobs[records->job_index].row->run_time);
    struct lk_stretch part = part_in_window(axes, bin * width, (bin + used) * width);
    struct lk_stretch time = part_of(from, used * scale, part);
    for (int direction = 0; part.to > 0 && direction < LK_DIRECTIONS; direction++) {
        if (bytes[direction] <= 0)
            continue;
        maps->data_end = MAX(maps->data_end, maps->first_second + time.to * map->seconds);
        if (!lk_grid_queue_add(&charts->queue, &map->grid, time, lk_row_in(maps, axes, records->rank), direction,
                               (double)bytes[direction] * (part.to - part.from)))
            return false;
    }
    return true;
}

static bool add_bin(struct lk_charts *charts, const struct lk_records *records)
{
    const struct lk_job_axes *axes = lk_current_axes(charts);
    int64_t bytes[] = {LK_CELL(records, heatmap, bytes_read).i, LK_CELL(records, heatmap, bytes_written).i};
    double bin = (double)LK_CELL(records, heatmap, bin).i, width = LK_CELL(records, heatmap, bin_width).f;
    if (!lk_axes_have_rank(axes, records->rank) || bin < 0 ||
        !(width >= LK_FINEST_BIN && (bin + 1) * width <= axes->latest) || bytes[0] < -1 || bytes[1] < -1) {
        charts->impossible_rows += bytes[0] || bytes[1];
        return true;
    }
    LK_EACH_MAPS(maps, axes)
        if (!add_bin_to_maps(charts, maps, bytes, bin, width))
            return false;
    return true;
}

struct trace_charts {
    struct lk_index files;               /* Numbered as charts->offsets. */
    size_t owners[LK_MAX_PLOTTED_FILES]; /* If jobs lie apart: the number plus 1 of the job that each file is plotted
                                            for. */
    int64_t layer;                       /* Of the latest call. */
    int interface;                       /* Of that layer, or -1. */
};

static bool plot_offset(struct lk_charts *charts, struct trace_charts *trace, struct lk_stretch time,
                        struct lk_stretch offsets, double bytes)
{
    const struct lk_records *records = &charts->records;
    uint64_t id = LK_CELL(records, trace, id).u;
    size_t owner = charts->has_own_times ? records->job_index + 1 : 0;
    uint64_t key = id;
    ssize_t file = lk_index_find(&trace->files, key);
    if (file >= 0 && trace->owners[file] && trace->owners[file] != owner)
        file = lk_index_find(&trace->files, key = lk_key_pair(id, owner));
    if (file < 0 && trace->files.count == LK_MAX_PLOTTED_FILES) {
        charts->has_more_files = true;
        return true;
    }
    if (file < 0 && (file = lk_index_add(&trace->files, key)) < 0)
        return false;
    trace->owners[file] = owner;
    struct lk_io_chart *plot = &charts->offsets[file][trace->interface];
    if (!plot->grid.cells) {
        *plot = (struct lk_io_chart){
            .interface = lk_interfaces[trace->interface].name, id, TRACE_UNIT, .job = (ssize_t)owner - 1};
        if (!lk_grid_open(&plot->grid, LK_CHART_CELLS, OFFSET_CELLS))
            return false;
    }
    plot->calls++;
    return lk_grid_queue_add(&charts->queue, &plot->grid, time, offsets, (int)LK_CELL(records, trace, operation).i,
                             bytes);
}

static bool add_call(struct lk_charts *charts, const struct lk_records *records, struct trace_charts *trace)
{
    const struct lk_job_axes *axes = lk_current_axes(charts);
    int64_t operation = LK_CELL(records, trace, operation).i, length = LK_CELL(records, trace, length).i;
    if (LK_CELL(records, trace, layer).i != trace->layer)
        trace->interface = lk_interface_of_trace_layer(trace->layer = LK_CELL(records, trace, layer).i);
    if ((uint64_t)operation > LEKHA_WRITE || trace->interface < 0 || !length)
        return true;
    double start = LK_CELL(records, trace, start).f, end = LK_CELL(records, trace, end).f;
    double offset = (double)LK_CELL(records, trace, offset).i;
    if (!lk_axes_have_rank(axes, records->rank) || length < 0 ||
        !(start > CLOCK_SLACK && start <= end && end <= axes->latest) || offset + (double)length >= LK_GRID_LIMIT) {
        charts->impossible_rows++;
        return true;
    }
    start = MAX(start, 0);
    end = MAX(end, 0);
    struct lk_stretch part = part_in_window(axes, start, end);
    if (!part.to)
        return true;
    struct lk_stretch time = part_of((axes->delay + start) * (1 / TRACE_UNIT), (end - start) * (1 / TRACE_UNIT), part);
    double bytes = (double)length * (part.to - part.from);
    if (trace->interface == LK_INTERFACE_STDIO)
        charts->stream_sizes[operation][lk_size_bin((double)length)]++;
    if (offset >= 0 && !plot_offset(charts, trace, time, part_of(offset, (double)length, part), bytes))
        return false;
    LK_EACH_MAPS(maps, axes) {
        struct lk_io_chart *map = &maps->traced[trace->interface];
        if (!map->grid.cells && !open_heatmap(maps, map, lk_interfaces[trace->interface].name, 0, TRACE_UNIT))
            return false;
        map->calls++;
        maps->data_end = MAX(maps->data_end, (time.to + 1) * TRACE_UNIT);
        double begin = (axes->delay - maps->first_second + start) * (1 / TRACE_UNIT);
        if (!lk_grid_queue_add(&charts->queue, &map->grid, part_of(begin, (end - start) * (1 / TRACE_UNIT), part),
                               lk_row_in(maps, axes, records->rank), (int)operation, bytes))
            return false;
    }
    return true;
}

/* Darshan may trace only some files, and lists them. A few places stay free for files that have no counters. */
static void reserve_plots(struct lk_charts *charts, struct lk_records *records, struct lk_index *plotted)
{
    struct lk_index traced = {0};
    for (lk_records_start(records, LK_TABLE(dxt_records)); lk_records_next(records);)
        if (LK_CELL(records, dxt_records, write_count).i || LK_CELL(records, dxt_records, read_count).i)
            lk_records_check(records, lk_index_add(&traced, LK_CELL(records, dxt_records, id).u) >= 0);
    lk_choose_files(charts, LK_MAX_PLOTTED_FILES * 3 / 4, &traced, plotted);
    lk_index_free(&traced);
}

static double bytes_in(const struct lk_grid *grid)
{
    double bytes = 0;
    for (int64_t row = grid->y.first; row < grid->y.end; row++)
        for (int64_t column = grid->x.first; column < grid->x.end; column++)
            bytes += lk_both_directions(lk_grid_cell(grid, column, row));
    return bytes;
}

/* The trace's map is the better one if its bins are finer and it misses no bytes. Darshan rounds each bin's down. */
static void keep_better_heatmap(struct lk_time_maps *maps, struct lk_io_chart *traced)
{
    struct lk_io_chart *map = maps->heatmaps, *end = map + LK_MAX_HEATMAPS;
    while (map < end && map->grid.cells && strcmp(map->interface, traced->interface) != 0)
        map++;
    if (map < end && (!map->grid.cells || (traced->grid.x.step * traced->seconds < map->grid.x.step * map->seconds &&
                                           bytes_in(&traced->grid) >= 0.999 * bytes_in(&map->grid)))) {
        lk_grid_free(&map->grid);
        *map = *traced;
    } else {
        lk_grid_free(&traced->grid);
    }
}

void lk_chart_io(struct lk_charts *charts)
{
    static const int columns[] = {
        LK_COL_START,          LK_COL_END,           LK_COL(trace, id), LK_COL(trace, layer), LK_COL(trace, operation),
        LK_COL(trace, offset), LK_COL(trace, length)};
    struct lk_records *records = &charts->records;
    lk_records_start(records, LK_TABLE(heatmap));
    lk_scan_read_ahead(records->scan);
    while (lk_records_next(records))
        lk_records_check(records, add_bin(charts, records));

    struct trace_charts trace = {.layer = -1, .interface = -1};
    reserve_plots(charts, records, &trace.files);
    lk_records_start(records, LK_TABLE(trace));
    for (size_t i = 0; i < LK_COUNT_OF(columns); i++)
        lk_scan_choose(records->scan, columns[i]);
    lk_scan_read_ahead(records->scan);
    while (lk_records_next(records))
        lk_records_check(records, add_call(charts, records, &trace));
    lk_records_check(records, lk_grid_queue_flush(&charts->queue));
    for (struct lk_time_maps *maps = charts->maps; maps < charts->maps + charts->map_count; maps++)
        for (int i = 0; i < LK_INTERFACE_COUNT; i++)
            if (maps->traced[i].grid.cells)
                keep_better_heatmap(maps, &maps->traced[i]);
    lk_index_free(&trace.files);
}

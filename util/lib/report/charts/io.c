/* I/O over time: by rank from the heatmap and the trace, and by offset from the trace. */
#include "report/charts/parts.h"

#include <string.h>
#include <sys/param.h>

enum { OFFSET_CELLS = 128 };

#define TRACE_UNIT 1e-6   /* Seconds. */
#define FINEST_BIN 1e-8   /* Likewise. */
#define CLOCK_SLACK (-1.) /* A call may seem to begin this much before its job, whose start is in whole seconds. */

static bool open_chart(struct lk_io_chart *chart, const char *interface, uint64_t id, double seconds, int64_t rows)
{
    *chart = (struct lk_io_chart){.interface = interface, .id = id, .seconds = seconds};
    return lk_grid_open(&chart->grid, LK_CHART_CELLS, rows);
}

/* The cells start out as fine as the whole run allows. */
static bool open_heatmap(const struct lk_charts *charts, struct lk_io_chart *chart, const char *interface, uint64_t id,
                         double seconds)
{
    return open_chart(chart, interface, id, seconds, LK_CHART_CELLS) &&
           lk_grid_add(&chart->grid, (struct lk_stretch){0, charts->seconds / seconds},
                       (struct lk_stretch){0, (double)MIN(MAX(charts->ranks, 1), INT32_MAX)}, 0, 0);
}

static const char *interface_of(const char *heatmap)
{
    const char *colon = strchr(heatmap, ':'), *name = colon ? colon + 1 : heatmap;
    return strcmp(name, "MPIIO") == 0 ? lk_layers[LEKHA_LAYER_MPIIO].module : name;
}

/* The map with this id, or an unused one, or NULL. */
static struct lk_io_chart *heatmap_for(struct lk_charts *charts, uint64_t id)
{
    for (size_t i = 0; i < LK_MAX_HEATMAPS; i++)
        if (charts->heatmaps[i].id == id || !charts->heatmaps[i].grid.cells)
            return &charts->heatmaps[i];
    return NULL;
}

static bool add_bins(struct lk_charts *charts, const struct lekha_batch *batch, void *seat_memory)
{
    struct lk_seat *seat = seat_memory;
    for (size_t row = 0; row < batch->rows; row++) {
        uint64_t id = LK_CELLS(batch, heatmap, id)[row].u;
        int64_t rank = LK_CELLS(batch, heatmap, rank)[row].i;
        int64_t bytes[] = {LK_CELLS(batch, heatmap, bytes_read)[row].i, LK_CELLS(batch, heatmap, bytes_written)[row].i};
        double bin = (double)LK_CELLS(batch, heatmap, bin)[row].i, width = LK_CELLS(batch, heatmap, bin_width)[row].f;
        struct lk_io_chart *map = heatmap_for(charts, id);
        if (!map || !lk_seat_take(charts, LK_CELLS(batch, heatmap, job)[row].i, rank, seat) || bin < 0 ||
            !(width >= FINEST_BIN && (bin + 1) * width <= seat->latest) || bytes[0] < -1 || bytes[1] < -1) {
            charts->impossible_rows += bytes[0] || bytes[1];
            continue;
        }
        if (!map->grid.cells && !open_heatmap(charts, map, interface_of(lekha_name(charts->log, id) ?: "?"), id, width))
            return false;
        /* In this order, bins of the map's own width fall on whole numbers exactly. */
        double scale = width / map->seconds, from = seat->delay / map->seconds + bin * scale;
        for (int which = LEKHA_READ; which <= LEKHA_WRITE; which++)
            if (bytes[which] > 0 && !lk_grid_add(&map->grid, (struct lk_stretch){from, from + scale},
                                                 lk_rank_at(seat, rank), which, (double)bytes[which]))
                return false;
    }
    return true;
}

enum lekha_status lk_chart_heatmaps(struct lk_charts *charts)
{
    return lk_charts_scan(charts, LK_TABLE(heatmap), add_bins, &(struct lk_seat){0});
}

struct plotting {
    struct lk_seat seat;
    struct lk_index files; /* Numbered as charts->offsets. */
};

struct call {
    uint64_t id;
    int64_t layer, operation, offset, length;
    struct lk_stretch time;
};

static bool plot_offset(struct lk_charts *charts, struct plotting *plotting, const struct call *call)
{
    ssize_t file = lk_index_find(&plotting->files, call->id);
    if (file < 0 && plotting->files.count == LK_MAX_PLOTTED_FILES) {
        charts->has_more_files = true;
        return true;
    }
    if (file < 0 && (file = lk_index_add(&plotting->files, call->id)) < 0)
        return false;
    struct lk_io_chart *plot = &charts->offsets[file][call->layer];
    if (!plot->grid.cells && !open_chart(plot, lk_layers[call->layer].module, call->id, TRACE_UNIT, OFFSET_CELLS))
        return false;
    plot->calls++;
    struct lk_stretch bytes = {(double)call->offset, (double)call->offset + (double)call->length};
    return lk_grid_add(&plot->grid, call->time, bytes, (int)call->operation, (double)call->length);
}

static size_t size_bin(int64_t size)
{
    static const int64_t edges[LK_SIZE_BINS] = {100,     1 << 10,  10 << 10,  100 << 10, 1 << 20,
                                                4 << 20, 10 << 20, 100 << 20, 1 << 30,   INT64_MAX};
    size_t bin = 0;
    while (size > edges[bin])
        bin++;
    return bin;
}

static bool add_calls(struct lk_charts *charts, const struct lekha_batch *batch, void *context)
{
    struct plotting *plotting = context;
    struct lk_seat *seat = &plotting->seat;
    for (size_t row = 0; row < batch->rows; row++) {
        struct call call = {.id = LK_CELLS(batch, trace, id)[row].u,
                            .layer = LK_CELLS(batch, trace, layer)[row].i,
                            .operation = LK_CELLS(batch, trace, operation)[row].i,
                            .offset = LK_CELLS(batch, trace, offset)[row].i,
                            .length = LK_CELLS(batch, trace, length)[row].i};
        if ((uint64_t)call.operation > LEKHA_WRITE || (uint64_t)call.layer >= LK_LAYER_COUNT || !call.length)
            continue;
        int64_t rank = LK_CELLS(batch, trace, rank)[row].i;
        double start = LK_CELLS(batch, trace, start)[row].f, end = LK_CELLS(batch, trace, end)[row].f;
        if (!lk_seat_take(charts, LK_CELLS(batch, trace, job)[row].i, rank, seat) || call.length < 0 ||
            !(start > CLOCK_SLACK && start <= end && end <= seat->latest) ||
            (double)call.offset + (double)call.length >= LK_GRID_LIMIT) {
            charts->impossible_rows++;
            continue;
        }
        call.time = (struct lk_stretch){(seat->delay + MAX(start, 0)) * (1 / TRACE_UNIT),
                                        (seat->delay + MAX(end, 0)) * (1 / TRACE_UNIT)};
        struct lk_io_chart *map = &charts->traced[call.layer];
        if (!map->grid.cells && !open_heatmap(charts, map, lk_layers[call.layer].module, 0, TRACE_UNIT))
            return false;
        map->calls++;
        if (call.layer == LEKHA_LAYER_STDIO)
            charts->stream_sizes[call.operation][size_bin(call.length)]++;
        if (!lk_grid_add(&map->grid, call.time, lk_rank_at(seat, rank), (int)call.operation, (double)call.length) ||
            (call.offset >= 0 && !plot_offset(charts, plotting, &call)))
            return false;
    }
    return true;
}

static bool note_traced(struct lk_charts *charts, const struct lekha_batch *batch, void *traced)
{
    (void)charts;
    for (size_t row = 0; row < batch->rows; row++)
        if ((LK_CELLS(batch, dxt_records, write_count)[row].i || LK_CELLS(batch, dxt_records, read_count)[row].i) &&
            lk_index_add(traced, LK_CELLS(batch, dxt_records, id)[row].u) < 0)
            return false;
    return true;
}

/* Darshan may trace only some files, and lists them. A few places stay free for files that have no counters. */
static enum lekha_status reserve_plots(struct lk_charts *charts, const uint64_t *files, size_t file_count,
                                       struct lk_index *plotted)
{
    struct lk_index traced = {0};
    enum lekha_status status = lk_charts_scan(charts, LK_TABLE(dxt_records), note_traced, &traced);
    for (size_t i = 0; status == LEKHA_OK && i < file_count && plotted->count < LK_MAX_PLOTTED_FILES * 3 / 4; i++)
        if ((!traced.count || lk_index_find(&traced, files[i]) >= 0) && lk_index_add(plotted, files[i]) < 0)
            status = lk_no_memory(&charts->log->error);
    lk_index_free(&traced);
    return status;
}

enum lekha_status lk_chart_trace(struct lk_charts *charts, const uint64_t *files, size_t file_count)
{
    struct plotting plotting = {0};
    enum lekha_status status = reserve_plots(charts, files, file_count, &plotting.files)
                                   ?: lk_charts_scan(charts, LK_TABLE(trace), add_calls, &plotting);
    lk_index_free(&plotting.files);
    return status;
}

/*
 * A log binned for drawing, in memory that follows neither its events nor its ranks. Each table is read once.
 * All jobs share one axis of time and one of ranks, placed as query/views/flatten.h says. Names point into the catalog.
 */
#ifndef LK_REPORT_CHARTS_H
#define LK_REPORT_CHARTS_H

#include "base/map.h"
#include "query/aggregate/grid.h"
#include "query/catalog/modules.h"
#include "query/views/flatten.h"
#include "report/summary.h"

enum { LK_MAX_HEATMAPS = 5, LK_MAX_PLOTTED_FILES = 16, LK_MAX_SPANS = 10, LK_MAX_SERIES = 48, LK_SERIES_POINTS = 256 };

/* Time across; bytes read and bytes written in each cell, at LEKHA_READ and LEKHA_WRITE. */
struct lk_io_chart {
    const char *interface;
    uint64_t id;    /* Of the file, or of a recorded heatmap. */
    double seconds; /* One unit of the grid's x. */
    int64_t calls;  /* 0 unless it comes from the trace. */
    struct lk_grid grid;
};

/* From the first to the last read, and write, of any rank; zeros if there was none. */
struct lk_file_span {
    uint64_t id;
    struct lk_stretch sides[LK_SIDES];
};

struct lk_series_point {
    double least, most, sum;
    int64_t count;
};

enum lk_series_kind { LK_SERIES_MEMORY, LK_SERIES_DURATION, LK_SERIES_COUNTER };

/* A value by frame, over all processes of a component. Point n holds the frames whose number >> shift is n. */
struct lk_series {
    enum lk_series_kind kind;
    const char *component;
    const char *name, *unit; /* Of a counter; NULL if unknown. */
    int shift;
    int64_t last_frame;
    struct lk_series_point points[LK_SERIES_POINTS];
};

struct lk_charts {
    struct lekha_log *log;
    struct lk_placement *placements; /* As the catalog's jobs. */
    int64_t ranks;
    double seconds;

    struct lk_io_chart heatmaps[LK_MAX_HEATMAPS];                     /* Ranks up; as recorded. */
    struct lk_io_chart traced[LK_LAYER_COUNT];                        /* Ranks up; from the trace. */
    struct lk_io_chart offsets[LK_MAX_PLOTTED_FILES][LK_LAYER_COUNT]; /* Offsets up. */
    struct lk_grid messages; /* Receivers across, senders up; bytes and messages in each cell. */
    struct lk_map series;    /* struct lk_series. */

    struct lk_file_span spans[LK_MAX_SPANS];     /* Only of a log that has neither heatmap nor trace. */
    double stream_sizes[LK_SIDES][LK_SIZE_BINS]; /* Traced stream calls, binned as other interfaces count theirs. */

    bool has_more_files, has_more_series; /* Than there was room for. */
    int64_t impossible_rows;              /* Left out for a time, rank or size that cannot be. */
};

/*
 * `files` lists ids, the most interesting first. Offsets are plotted for the first of them that were traced, and with
 * any room left for other files. A chart of something that was not recorded has no cells.
 * Free the charts whether or not this fails.
 */
enum lekha_status lk_charts_read(struct lekha_log *log, const uint64_t *files, size_t file_count,
                                 struct lk_charts *charts);
void lk_charts_free(struct lk_charts *charts);

#endif

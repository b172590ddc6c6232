/*
 * A log binned for drawing, in memory that follows neither its events nor its ranks. Each table is read once.
 * All jobs share one axis of time and one of ranks, placed as query/views.h says. If they lie far apart, time counts
 * from each job's own start, and no map or plot holds several jobs. A leading job has maps of its own then, and also if
 * it would be too small to read on the shared axes. Names point into the catalog.
 */
#ifndef LK_REPORT_CHARTS_H
#define LK_REPORT_CHARTS_H

#include "query/aggregate/grid.h"
#include "report/summary.h"

enum { LK_MAX_HEATMAPS = LK_INTERFACE_COUNT, LK_MAX_PLOTTED_FILES = 16, LK_MAX_SPANS = 10 };
enum { LK_MAX_SERIES = 48, LK_SERIES_POINTS = 256, LK_RANK_BARS = 1024, LK_OWN_RANK_BARS = 256 };
enum { LK_CHART_CELLS = 256 };       /* The most along an axis of a plot of offsets, or of the matrix of messages. */
enum { LK_MAP_CELLS = 512 * 256 };   /* The most in a heatmap. The fewer ranks it has, the finer its times are. */
enum { LK_MAX_JOBS_WITH_MAPS = 32 }; /* Of their own. */
enum { LK_ACTIVITY_CLASSES = LK_TIME_MPI + 1, LK_ACTIVITY_UNITS = 1000000 /* In a second. */ };

/* Selected ranks that follow each other, and the row of the first of them. */
struct lk_rank_run {
    int64_t first, end, row;
};

/* Where a job lies on the shared axes. */
struct lk_job_axes {
    int64_t first_rank, ranks; /* `ranks` is 0 if the job cannot be placed. */
    double delay;
    double latest; /* No time of the job can be later. */

    /* What the selection has left of it, in its own seconds and ranks. The charts hold nothing outside the window. */
    struct lk_stretch window, selected_ranks;

    /* The same ranks as rows. A rank's row is its number, unless the job is the only one and has `runs` without gaps.
     */
    struct lk_stretch rows;
    const struct lk_rank_run *runs;
    size_t run_count;

    struct lk_time_maps *maps[3]; /* Those that it is drawn in, followed by NULL. */
};

/* A bar stands for several ranks, and shows the one with the most I/O time, so that no straggler is averaged away. */
struct lk_rank_bar {
    const struct lk_job_summary *job; /* NULL if no time of those ranks was recorded. */
    const struct lk_rank_load *shown;
};

/* Time across; bytes read and bytes written in each cell, at LEKHA_READ and LEKHA_WRITE. */
struct lk_io_chart {
    const char *interface;
    uint64_t id;    /* Of the file, or of a recorded heatmap. */
    double seconds; /* One unit of the grid's x. */
    int64_t calls;  /* 0 unless it comes from the trace. */
    struct lk_grid grid;
    ssize_t job; /* Of a plot of offsets: the one job in it, or -1 for all. */
};

/* Time across and ranks up. Amount n % 2 of grid n / 2 is the time that processes spent in lk_time_class n. */
struct lk_activity_chart {
    double seconds; /* One unit of the grids' x, and the time between two samples. */
    struct lk_grid grids[(LK_ACTIVITY_CLASSES + 1) / 2];
};

/* The maps of ranks against time: of all jobs, or of one. */
struct lk_time_maps {
    size_t job;                                /* That one. */
    struct lk_stretch shown_time, shown_ranks; /* The parts of the two axes that the selection has left. */
    double first_second,
        first_rank;      /* Where the grids count from, so that their cells fit that job's bins and ranks. */
    double latest_shown; /* Data may lie after the run time, and so after `shown_time`, but not after this. */
    double data_end;     /* Of all that the maps hold. */
    int64_t cells;       /* The most in a heatmap. */
    struct lk_activity_chart activity;
    struct lk_io_chart heatmaps[LK_MAX_HEATMAPS];  /* Those in use come first. */
    struct lk_io_chart traced[LK_INTERFACE_COUNT]; /* The trace's heatmaps, until they are compared with those. */
    struct lk_rank_bar *rank_bars;                 /* From the first shown rank on. */
    int64_t bar_count, ranks_per_bar;
};

/* From the first to the last read, and write, of any rank; zeros if there was none. */
struct lk_file_span {
    uint64_t id;
    struct lk_stretch directions[LK_DIRECTIONS];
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
    const struct lk_summary *summary;
    struct lk_records records;
    struct lk_grid_queue queue; /* Of the heatmaps and the plots of offsets, while they are read. */
    struct lk_job_axes *jobs;   /* As the summary's. */
    struct lk_buffer rank_runs; /* What the `runs` of a job point into. */
    int64_t ranks;
    double seconds;

    /* The first are of all jobs, and have only axes if the jobs lie apart. The leading jobs' own maps follow. */
    struct lk_time_maps maps[1 + LK_MAX_JOBS_WITH_MAPS];
    bool has_own_times;
    size_t map_count;

    struct lk_io_chart offsets[LK_MAX_PLOTTED_FILES][LK_INTERFACE_COUNT]; /* Offsets up. */
    struct lk_grid messages; /* Receivers across, senders up; bytes and messages in each cell. */
    struct lk_map series;    /* struct lk_series. */

    struct lk_file_span spans[LK_MAX_SPANS]; /* Only of a log that has neither heatmap nor trace. */
    double stream_sizes[LK_DIRECTIONS]
                       [LK_SIZE_BINS]; /* Traced stream calls, binned as other interfaces count theirs. */

    bool has_more_files, has_more_series; /* Than there was room for. */
    int64_t impossible_rows;              /* Left out for a time, rank or size that cannot be. */
};

/*
 * Offsets are plotted for the first of the summary's files, in their present order, that were traced, and with any room
 * left for other files. A chart of something that was not recorded has no cells. Free the charts even if this fails.
 */
enum lekha_status lk_charts_read(const struct lk_summary *summary, struct lk_charts *charts);
void lk_charts_free(struct lk_charts *charts);

#endif

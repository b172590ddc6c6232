/* What the running jobs of a node are doing now, for lekha-top. Rates come from two views, one after the other. */
#ifndef LK_REPORT_LIVE_H
#define LK_REPORT_LIVE_H

#include "formats/spool/running.h"
#include "report/summary.h"

/* The first four are known for each thread, and the rest only for a whole process. */
enum lk_live_measure {
    LK_LIVE_BYTES_READ,
    LK_LIVE_BYTES_WRITTEN,
    LK_LIVE_READS,
    LK_LIVE_WRITES,
    LK_LIVE_BYTES_SENT,
    LK_LIVE_MPI_CALLS,
    LK_LIVE_IO_SECONDS,
    LK_LIVE_MPI_SECONDS,
    LK_LIVE_MEASURES,
    LK_LIVE_THREAD_MEASURES = LK_LIVE_BYTES_SENT,
};

/* A rate is for a second, over the time since the earlier view; LK_UNKNOWN if that view cannot tell. */
struct lk_live_figures {
    double totals[LK_LIVE_MEASURES], rates[LK_LIVE_MEASURES];
};

struct lk_live_thread_view {
    const struct lk_processes_row *process;
    int64_t id;
    const struct lk_thread_call *call; /* NULL if it is in none. */
    struct lk_live_figures figures;
};

struct lk_live_process {
    const struct lk_processes_row *row;
    const struct lk_job_summary *job;
    struct lk_live_figures figures;
    const struct lk_live_thread_view *threads; /* By id, but the main thread first. */
    size_t thread_count;
};

struct lk_live_file {
    const char *name;
    double bytes[LK_DIRECTIONS], rates[LK_DIRECTIONS];
};

/* The processes that will write one log. */
struct lk_live_run {
    const struct lk_running_spool *spool;
    struct lekha_log *log;
    struct lk_summary *summary;
    double time;                    /* When it was read, by the monotonic clock. */
    double interval;                /* Since the earlier view; LK_UNKNOWN if that lacks the run. */
    double age;                     /* Since the run began. */
    struct lk_live_figures figures; /* Summed over its processes. */
    struct lk_buffer processes;     /* struct lk_live_process, by job and rank. */
    struct lk_buffer threads;
    struct lk_buffer files; /* struct lk_live_file: those in use, the busiest first. */
    struct lk_map totals;   /* struct lk_live_figures of each process, thread and file, for the next view. */
};

/* A zeroed one is empty. */
struct lk_live_view {
    struct lk_buffer spools; /* struct lk_running_spool. */
    struct lk_buffer runs;   /* struct lk_live_run. */
    struct lk_buffer faults; /* struct lk_error: why a spool could not be read. */
};

/*
 * Reads the runs that will write `log_path`, or whose spool that is; all runs if it is NULL. `earlier` may be empty.
 * Returns false if memory ran out. Free the view either way.
 */
bool lk_live_view_read(struct lk_live_view *view, const struct lk_live_view *earlier, const char *log_path,
                       bool of_all_users);

/* Closes the spools, whose room the job cannot reuse while they are open. Only the next view can use what is left. */
void lk_live_view_release(struct lk_live_view *view);

void lk_live_view_free(struct lk_live_view *view);

#endif

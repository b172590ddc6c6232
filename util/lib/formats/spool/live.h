/* A quick look at what a run is doing now. */
#ifndef LK_FORMATS_SPOOL_LIVE_H
#define LK_FORMATS_SPOOL_LIVE_H

#include "model/log.h"

/*
 * Opens the spool at `fd`, which stays the caller's, as a log of only the processes that are running. It has their
 * elapsed time, their calls in flight, their MPI tables and the rows of the files that they have in use. It leaves out
 * ended processes, packed rows of closed files, heatmaps and events, so that it costs little however long the run is.
 */
enum lekha_status lk_spool_open_live(int fd, const char *path, struct lekha_log **log);

/* What the outermost calls of one thread have done so far, on any file. */
struct lk_live_thread {
    int64_t job, process;
    int64_t thread; /* The kernel's id; 0 for threads that have ended. A later thread may carry on their counts. */
    uint64_t calls_read, calls_written, bytes_read, bytes_written;
};

/* Points at the threads of such a log, which owns them, and returns how many there are. */
size_t lk_spool_live_threads(const struct lekha_log *log, const struct lk_live_thread **threads);

#endif

/* A log as the text that Darshan's two parsers print. docs/from-darshan.md describes the lines. */
#ifndef LK_EXPORT_LISTING_H
#define LK_EXPORT_LISTING_H

#include "query/views.h"

struct lk_counter_options {
    bool base, total, file, perf, file_list, file_list_detailed, regions;
    bool mpi;      /* Communication by rank, function, call site and pair of ranks. */
    bool extra;    /* Our further counters and tables too. */
    bool per_rank; /* Each rank's own records, and none of rank -1 made from them. */
};

struct lk_trace_options {
    bool threads;
    bool all_events; /* Opens, closes, syncs and the STDIO layer too. */
};

/* These put views over *log, as query/views/view.h describes, and print to standard output. */
enum lekha_status lk_list_counters(struct lekha_log **log, const struct lk_selection *selection,
                                   const struct lk_counter_options *options);
enum lekha_status lk_list_trace(struct lekha_log **log, const struct lk_selection *selection,
                                const struct lk_trace_options *options);

#endif

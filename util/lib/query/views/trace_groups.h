/*
 * The trace as Darshan keeps it: a group of events for each layer, rank and file, with its writes before its reads.
 *
 * Layers come as POSIX, MPI-IO, STDIO; those of libraries are left out. Darshan's own logs keep their stored order of
 * groups and of events. In other logs, groups go by rank and then by first use, and events in order of completion.
 * Memory follows the number of groups.
 */
#ifndef LK_QUERY_VIEWS_TRACE_GROUPS_H
#define LK_QUERY_VIEWS_TRACE_GROUPS_H

#include "model/log.h"

struct lk_trace_group {
    int64_t job, rank;
    uint64_t id;
    enum lekha_layer layer;
    int64_t writes, reads, others; /* Its events come in this order. */
    int64_t threads;               /* Distinct thread ids; an absent one counts as one. Only with LK_GROUP_THREADS. */
    const char *host;              /* NULL if unknown. */
    int64_t shared_record;         /* As in `dxt_records`, or 0. */
};

/* A stretch of a group's events: `count` cells of each of these columns of `trace`. */
struct lk_trace_span {
    size_t count;
    const union lk_cell *operation, *thread, *start, *end, *offset, *length;
};

struct lk_trace_groups;

enum lk_group_flags {
    LK_GROUP_OTHERS = 1,  /* Keep opens, closes and syncs. */
    LK_GROUP_THREADS = 2, /* Count each group's threads. */
};

/*
 * Reads the trace to count, and once more if need be. A long trace needs a scratch file unless it is in order already.
 * Failures go to log->error and end the iteration; the result may be NULL, which the functions below accept.
 */
struct lk_trace_groups *lk_trace_groups_open(struct lekha_log *log, unsigned flags);

/* NULL at the end. Events of the group before that were not taken are skipped. */
const struct lk_trace_group *lk_trace_groups_next(struct lk_trace_groups *groups);

/* The next events of the current group, valid until the next call; false at its end. */
bool lk_trace_groups_take(struct lk_trace_groups *groups, struct lk_trace_span *span);

/* Returns the first failure. */
enum lekha_status lk_trace_groups_close(struct lk_trace_groups *groups);

#endif

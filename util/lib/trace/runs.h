/* Reads sorted runs of events as one sorted sequence. */
#ifndef LK_TRACE_RUNS_H
#define LK_TRACE_RUNS_H

#include "trace/blocks.h"

/* The first three fields of an event, by which events are sorted. */
struct lk_event_key {
    uint64_t start, order, serial;
};

struct lk_tape_run {
    uint64_t at, end;
    uint64_t start; /* Of its first event. */
};

/* Starts with its first five fields. Each run takes 16 KiB from its first event to its last. */
struct lk_run_reader {
    const struct lk_tape *tape;
    struct lk_buffer runs; /* It owns them. */
    uint64_t origin;       /* Is taken off each start. */
    enum lekha_status *status;
    struct lk_error *error;

    struct lk_event **next, **stop, *queue[LK_BLOCK_EVENTS]; /* The next events, which stay in their blocks. */
    size_t begun;                                            /* How many runs. */
    uint64_t waiting_start;                                  /* Of the next; LK_NEVER if none is left. */
    struct lk_buffer cursors;
    struct lk_run_cursor *spent, *idle; /* The first has no event left in its block but those in the queue. */
    struct lk_contender *tree;
    size_t leaves;
};

static inline bool lk_event_precedes(const struct lk_event *a, const struct lk_event *b)
{
    return a->start != b->start   ? a->start < b->start
           : a->order != b->order ? a->order < b->order
                                  : a->serial < b->serial;
}

struct lk_event *lk_runs_turn(struct lk_run_reader *reader);
void lk_runs_close(struct lk_run_reader *reader);

/* An event lasts until the next call, and may be changed. NULL after the last. */
static inline struct lk_event *lk_runs_next(struct lk_run_reader *reader)
{
    return reader->next < reader->stop ? *reader->next++ : lk_runs_turn(reader);
}

#endif

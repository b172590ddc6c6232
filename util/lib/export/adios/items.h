/* The rows of trace frames that are not written yet: counted for each step, and in order of step and time. */
#ifndef LK_EXPORT_ADIOS_ITEMS_H
#define LK_EXPORT_ADIOS_ITEMS_H

#include "base/threads.h"
#include "export/adios/frames.h"
#include "export/adios/streams.h"
#include "trace/lanes.h"

#include <pthread.h>

/* Takes the place of a struct lk_event in a lane. */
struct __attribute__((may_alias)) lk_message_item {
    uint64_t step, time_ns, serial, thread, kind, tag, bytes, partner;
};
_Static_assert(sizeof(struct lk_message_item) == sizeof(struct lk_event), "a lane holds it");

struct lk_items {
    struct lk_adios *adios;
    struct lk_timeline timeline;
    struct lk_map counts;           /* By step: a uint64_t for each array. */
    struct lk_item_stream *streams; /* One for each thread of the timeline. */
    struct lk_lanes messages;       /* One lane. They are logged as they complete, so they need sorting. */
    struct lk_error error;          /* Of that lane and of merging, which has a thread of its own. */
    pthread_mutex_t lock;           /* Over `adios` and `counts`, while workers walk threads. */
    struct lk_tape tapes[LK_MAX_WORKERS];
};

/* Items of one step. */
struct lk_item_batch {
    int64_t step;
    size_t count;
    struct lk_trace_item items[1 << 14];
};

static inline enum lk_trace_array lk_array_of(enum lk_trace_item_kind kind)
{
    return kind <= LK_ITEM_EXIT ? LK_TIMER_ROWS : kind <= LK_ITEM_IO_BYTES ? LK_COUNTER_ROWS : LK_MESSAGE_ROWS;
}

/* gather.c. Failures, here and below, are noted in adios->bp. Free them either way. */
void lk_items_gather(struct lk_items *items, struct lk_adios *adios);
void lk_items_free(struct lk_items *items);

/* merge.c. NULL if there is a failure, which the other two accept. */
struct lk_item_merge *lk_item_merge_open(struct lk_items *items);

/* A batch lasts until the next call. NULL after the last. */
const struct lk_item_batch *lk_item_merge_next(struct lk_item_merge *merge);
void lk_item_merge_close(struct lk_item_merge *merge);

#endif

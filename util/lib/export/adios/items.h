/* The rows of trace frames that are not written yet: counted for each step, and in order of step and time. */
#ifndef LK_EXPORT_ADIOS_ITEMS_H
#define LK_EXPORT_ADIOS_ITEMS_H

#include "base/threads.h"
#include "export/adios/streams.h"
#include "export/adios/writer.h"
#include "trace/timeline.h"

/* Messages are logged as they complete, so unlike the other items they need sorting. */
struct lk_message_item {
    uint64_t step, time_ns; /* The sort key. */
    uint64_t bytes;
    uint32_t kind, tag, thread;
    int32_t partner;
};

/* Items of one step. */
struct lk_item_batch {
    int64_t step;
    size_t count;
    struct lk_trace_item items[1 << 14];
};

struct lk_item_counts {
    uint64_t rows[LK_TRACE_ARRAYS];
};

struct lk_trace_items {
    struct lk_adios *adios;
    struct lk_timeline timeline;
    struct lk_map counts; /* struct lk_item_counts, by step. */
    pthread_mutex_t lock; /* Guards `adios` and `counts` while workers walk the threads. */
    struct lk_spill_buffer spills[LK_MAX_WORKERS];
    struct lk_item_stream *streams; /* One for each thread of the timeline, and a last one for the messages. */
    struct lk_record_sorter messages;
    struct lk_error error; /* Of `messages`, and of merging, which has a thread of its own. */
};

static inline enum lk_trace_array lk_array_of(enum lk_item_kind kind)
{
    return kind <= LK_ITEM_EXIT ? LK_TIMER_ROWS : kind <= LK_ITEM_IO_BYTES ? LK_COUNTER_ROWS : LK_MESSAGE_ROWS;
}

/* Reads adios->log. Failures, here and below, are noted in adios->bp. Close the items either way. */
void lk_trace_items_open(struct lk_trace_items *items, struct lk_adios *adios);

void lk_trace_items_close(struct lk_trace_items *items);

/* merge.c. Returns NULL after a failure, which the other two functions accept. */
struct lk_item_merge *lk_item_merge_open(struct lk_trace_items *items);

/* Returns the next items, which last until the next call; NULL at the end. */
const struct lk_item_batch *lk_item_merge_next(struct lk_item_merge *merge);
void lk_item_merge_close(struct lk_item_merge *merge);

#endif

/* The rows of trace frames that are not written yet: counted for each step, and in order of step and time. */
#ifndef LK_EXPORT_ADIOS_ITEMS_H
#define LK_EXPORT_ADIOS_ITEMS_H

#include "base/threads.h"
#include "export/adios/writer.h"
#include "trace/timeline.h"

#include <endian.h>

enum lk_trace_item_kind {
    LK_ITEM_ENTRY,
    LK_ITEM_EXIT,
    LK_ITEM_VALUE,
    LK_ITEM_IO_BYTES,
    LK_ITEM_SEND,
    LK_ITEM_RECV,
    LK_ITEM_STEP, /* Only in a stream: the following items are of the step `amount`. */
};

/* A row of a trace frame, with the timeline's indices where the file has numbers. */
struct lk_trace_item {
    uint64_t time_ns, amount;
    uint32_t kind, subject; /* A function, a counter or a tag. */
    uint32_t thread;        /* One of lk_adios.threads. */
    int32_t partner;
};

/*
 * A thread's items are in order already and need only merging, for which base/sort.h would be slower:
 * docs/architecture.md has the figure. So they go to a spill file, at a few bytes each.
 *
 * An item is stored as a byte with its kind and two lengths, the time since the last item, the subject and, unless it
 * is an entry or an exit, the amount. Each number is copied as 8 bytes that the next partly overwrites, which needs no
 * branch but this much space.
 */
enum { LK_ITEM_CAPACITY = 32 };

struct lk_item_stream {
    struct lk_trace_item item; /* The next item of the merge. */
    const uint8_t *in, *stop;
    uint64_t step; /* Of that item; UINT64_MAX after the last. */
    uint8_t *buffer;
    const struct lk_spill_buffer *spill;
    uint64_t at, end; /* What is not yet in the buffer. */
};

static inline uint8_t *lk_stream_put_number(uint8_t *out, uint64_t value, unsigned *extra_bytes)
{
    memcpy(out, &(uint64_t){htole64(value)}, sizeof value);
    *extra_bytes = (63 ^ (unsigned)__builtin_clzll(value | 1)) / 8;
    return out + 1 + *extra_bytes;
}

static inline uint8_t *lk_stream_put(uint8_t *head, enum lk_trace_item_kind kind, uint64_t elapsed_ns, uint32_t subject,
                                     uint64_t amount)
{
    unsigned time_bytes, subject_bytes, amount_bytes;
    uint8_t *out = lk_stream_put_number(head + 1, elapsed_ns, &time_bytes);
    out = lk_stream_put_number(out, subject, &subject_bytes);
    *head = (uint8_t)(kind << 5 | subject_bytes << 3 | time_bytes);
    if (kind <= LK_ITEM_EXIT)
        return out;
    uint8_t *end = lk_stream_put_number(out + 1, amount, &amount_bytes);
    *out = (uint8_t)amount_bytes;
    return end;
}

static inline uint64_t lk_stream_take_number(const uint8_t **in, unsigned extra_bytes)
{
    uint64_t value;
    memcpy(&value, *in, sizeof value);
    *in += 1 + extra_bytes;
    return le64toh(value) & UINT64_MAX >> (56 - 8 * extra_bytes);
}

/* Decodes the buffer's next item into stream->item. */
static inline void lk_stream_take(struct lk_item_stream *stream)
{
    const uint8_t *in = stream->in;
    unsigned head = *in++;
    stream->item.kind = head >> 5;
    stream->item.time_ns += lk_stream_take_number(&in, head & 7);
    stream->item.subject = (uint32_t)lk_stream_take_number(&in, head >> 3 & 3);
    if (head >> 5 > LK_ITEM_EXIT) {
        unsigned amount_bytes = *in++;
        stream->item.amount = lk_stream_take_number(&in, amount_bytes);
    }
    stream->in = in;
}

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

static inline enum lk_trace_array lk_array_of(enum lk_trace_item_kind kind)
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

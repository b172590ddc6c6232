/* Merges the threads' streams and the messages, a step at a time, while ADIOS is busy with earlier items. */

#include "export/adios/items.h"

#include <stdlib.h>
#include <sys/param.h>

enum { BATCHES = 32, ALL_BUFFERS = 4 << 20, MIN_BUFFER = 1 << 10, MAX_BUFFER = 32 << 10 };

static const uint64_t no_time = UINT64_C(1) << 63, no_step = UINT64_MAX;

/* Of a tournament tree: node i holds the winner of nodes 2i and 2i + 1, and the leaves are the streams. */
struct node {
    uint64_t time_ns;
    size_t stream;
};

struct lk_item_merge {
    struct lk_item_batch batches[BATCHES];
    struct lk_trace_items *items;
    struct lk_prefetch_queue queue;
    uint64_t rows; /* That were handed out. */

    enum lekha_status status; /* This and what follows belong to the queue's thread. */
    struct lk_item_stream *streams;
    size_t count; /* Of threads. One more stream stands for the messages. */
    struct lk_sorted_reader messages;
    uint8_t *buffers;
    size_t buffer_size, leaves;
    struct node *tree;
    uint64_t step;
};

/* Returns whether the stream has another item. */
static __attribute__((noinline)) bool refill(struct lk_item_merge *merge, struct lk_item_stream *stream)
{
    if (stream->at == stream->end)
        return false;
    size_t kept = stream->in ? (size_t)(stream->stop + LK_ITEM_CAPACITY - stream->in) : 0;
    size_t size = MIN(merge->buffer_size - LK_ITEM_CAPACITY - kept, stream->end - stream->at);
    if (kept)
        memmove(stream->buffer, stream->in, kept);
    merge->status =
        merge->status ?: lk_spill_read(stream->spill, stream->at, stream->buffer + kept, size, &merge->items->error);
    stream->at += size;
    stream->in = stream->buffer;
    stream->stop = stream->buffer + kept + size - (stream->at < stream->end ? LK_ITEM_CAPACITY : 0);
    return merge->status == LEKHA_OK;
}

static void take_message(struct lk_item_merge *merge, struct lk_item_stream *stream)
{
    const struct lk_message_item *next = lk_sorted_next(&merge->messages);
    stream->step = next ? next->step : no_step;
    if (next)
        stream->item =
            (struct lk_trace_item){next->time_ns, next->bytes, next->kind, next->tag, next->thread, next->partner};
}

static inline __attribute__((always_inline)) void advance(struct lk_item_merge *merge, struct lk_item_stream *stream)
{
    for (;; stream->step = stream->item.amount) {
        if (stream->in >= stream->stop && !refill(merge, stream))
            break;
        lk_stream_take(stream);
        if (stream->item.kind != LK_ITEM_STEP)
            return;
    }
    stream->step = no_step;
    if (stream == &merge->streams[merge->count])
        take_message(merge, stream);
}

/* Gives a leaf a new time, and returns the earliest of all. The lower leaf wins a tie. No branch depends on who wins.
 */
static inline struct node replay(struct node *tree, size_t leaves, struct node best)
{
    for (size_t at = leaves + best.stream; at > 1; at /= 2) {
        struct node other = tree[at ^ 1];
        tree[at] = best;
        best.stream ^= (best.stream ^ other.stream) & -(size_t)(other.time_ns + !(at & 1) <= best.time_ns);
        best.time_ns = MIN(best.time_ns, other.time_ns);
    }
    return tree[1] = best;
}

/* Builds the tree from the streams of the earliest step. Returns false if no item is left. */
static bool begin_step(struct lk_item_merge *merge)
{
    struct node *tree = merge->tree;
    merge->step = no_step;
    for (size_t i = 0; i <= merge->count; i++)
        merge->step = MIN(merge->step, merge->streams[i].step);
    for (size_t i = 0; i < merge->leaves; i++) {
        bool is_due = i <= merge->count && merge->step != no_step && merge->streams[i].step == merge->step;
        tree[merge->leaves + i] = (struct node){is_due ? merge->streams[i].item.time_ns : no_time, i};
    }
    for (size_t at = merge->leaves - 1; at > 0; at--)
        tree[at] = tree[2 * at + (tree[2 * at + 1].time_ns < tree[2 * at].time_ns)];
    return merge->step != no_step;
}

static bool fill_batch(void *context, size_t slot)
{
    struct lk_item_merge *merge = context;
    if (merge->status != LEKHA_OK || (merge->tree[1].time_ns == no_time && !begin_step(merge)))
        return false;
    struct lk_item_batch *batch = &merge->batches[slot];
    struct node *tree = merge->tree, first = tree[1];
    struct lk_item_stream *streams = merge->streams;
    size_t count = 0, leaves = merge->leaves;
    for (uint64_t step = merge->step; count < LK_COUNT_OF(batch->items) && first.time_ns != no_time; count++) {
        struct lk_item_stream *stream = &streams[first.stream];
        /* Copied field by field: a wide load would stall on the narrow stores that have just filled the item. */
        const volatile struct lk_trace_item *due = &stream->item;
        batch->items[count] =
            (struct lk_trace_item){first.time_ns, due->amount, due->kind, due->subject, due->thread, due->partner};
        advance(merge, stream);
        first.time_ns = stream->step == step ? stream->item.time_ns : no_time;
        first = replay(tree, leaves, first);
    }
    batch->step = (int64_t)merge->step;
    batch->count = count;
    return true;
}

struct lk_item_merge *lk_item_merge_open(struct lk_trace_items *items)
{
    size_t count = LK_THREAD_COUNT(&items->timeline), leaves = 1;
    size_t buffer_size = MIN(MAX(ALL_BUFFERS / (count + 1), MIN_BUFFER), MAX_BUFFER);
    while (leaves <= count)
        leaves *= 2;
    struct lk_item_merge *merge = calloc(1, sizeof *merge);
    if (!merge || !(merge->tree = calloc(2 * leaves, sizeof *merge->tree)) ||
        !(merge->buffers = calloc(count + 1, buffer_size))) {
        lk_bp_require(&items->adios->bp, false);
        lk_item_merge_close(merge);
        return NULL;
    }
    merge->items = items;
    merge->queue = (struct lk_prefetch_queue){.fill = fill_batch, .context = merge, .slots = BATCHES};
    merge->streams = items->streams;
    merge->count = count;
    merge->messages.error = &items->error;
    lk_sorted_include(&merge->messages, &items->messages, 0);
    merge->buffer_size = buffer_size;
    merge->leaves = leaves;
    for (size_t i = 0; i <= count; i++) {
        merge->streams[i].buffer = merge->buffers + i * buffer_size;
        advance(merge, &merge->streams[i]);
    }
    begin_step(merge);
    return merge;
}

const struct lk_item_batch *lk_item_merge_next(struct lk_item_merge *merge)
{
    if (!merge)
        return NULL;
    ssize_t slot = lk_prefetch_next(&merge->queue);
    if (slot < 0) {
        struct lk_bp *bp = &merge->items->adios->bp;
        if (bp->status == LEKHA_OK && (merge->status ?: merge->messages.status) != LEKHA_OK)
            bp->status = lk_pass_on(bp->error, &merge->items->error);
        return NULL;
    }
    if ((merge->rows += merge->batches[slot].count) >= LK_COUNT_OF(merge->batches->items))
        lk_prefetch_start(&merge->queue);
    return &merge->batches[slot];
}

void lk_item_merge_close(struct lk_item_merge *merge)
{
    if (!merge)
        return;
    lk_prefetch_stop(&merge->queue);
    lk_sorted_close(&merge->messages);
    free(merge->buffers);
    free(merge->tree);
    free(merge);
}

/* A tournament among the runs that have begun and not ended. In a trace those are few, however many it has. */
#include "trace/runs.h"

#include "base/order.h"
#include "trace/tournament.h"

#include <stdlib.h>
#include <sys/param.h>

struct lk_run_cursor {
    struct lk_event *next, *end; /* Equal while it is idle. */
    size_t number;               /* Its leaf. */
    struct lk_run_cursor *next_idle;
    struct lk_block_reader reader;
    _Alignas(sizeof(struct lk_event)) struct lk_event events[LK_BLOCK_EVENTS];
};

#define CURSOR_AT(reader, number) (LK_ITEMS((reader)->cursors, struct lk_run_cursor *)[number])

static bool wins_tie(const void *context, size_t first, size_t second)
{
    const struct lk_run_reader *reader = context;
    return lk_event_precedes(CURSOR_AT(reader, first)->next, CURSOR_AT(reader, second)->next);
}

static inline struct lk_contender compete(struct lk_run_reader *reader, const struct lk_run_cursor *cursor)
{
    return lk_compete(reader->tree, reader->leaves, cursor->number,
                      cursor->next < cursor->end ? cursor->next->start : LK_NEVER, wins_tie, reader);
}

static void refill(struct lk_run_reader *reader, struct lk_run_cursor *cursor)
{
    size_t count = 0;
    *reader->status = *reader->status ?: lk_blocks_read(&cursor->reader, cursor->events, &count, reader->error);
    cursor->next = cursor->events;
    cursor->end = cursor->events + count;
    if (!count) {
        cursor->next_idle = reader->idle;
        reader->idle = cursor;
    }
}

static bool widen_tree(struct lk_run_reader *reader)
{
    size_t leaves = MAX(1, 2 * reader->leaves);
    struct lk_contender *tree = reallocarray(reader->tree, 2 * leaves, sizeof *tree);
    if (!tree)
        return false;
    reader->tree = tree;
    reader->leaves = leaves;
    for (size_t at = 0; at < 2 * leaves; at++)
        tree[at] = (struct lk_contender){LK_NEVER, 0};
    for (size_t i = 0; i < leaves / 2; i++)
        compete(reader, CURSOR_AT(reader, i));
    return true;
}

static struct lk_run_cursor *take_cursor(struct lk_run_reader *reader)
{
    struct lk_run_cursor *cursor = reader->idle;
    if (cursor) {
        reader->idle = cursor->next_idle;
        return cursor;
    }
    size_t number = LK_ITEM_COUNT(reader->cursors, struct lk_run_cursor *);
    if ((number == reader->leaves && !widen_tree(reader)) || !lk_buffer_room(&reader->cursors, sizeof(void *)) ||
        !(cursor = aligned_alloc(_Alignof(struct lk_run_cursor), sizeof *cursor)))
        return NULL;
    cursor->number = number;
    lk_buffer_add(&reader->cursors, &cursor, sizeof(void *));
    return cursor;
}

static int by_start(const void *left, const void *right)
{
    const struct lk_tape_run *a = left, *b = right;
    return LK_COMPARE(a->start, b->start) ?: LK_COMPARE(a->at, b->at);
}

/* Begins the runs that may hold the next event. False if there is none. */
static bool begin_runs(struct lk_run_reader *reader)
{
    size_t count = LK_ITEM_COUNT(reader->runs, struct lk_tape_run);
    if (count && !reader->begun)
        qsort(reader->runs.bytes, count, sizeof(struct lk_tape_run), by_start);
    for (reader->waiting_start = LK_NEVER; reader->begun < count; reader->begun++) {
        const struct lk_tape_run *run = &LK_ITEMS(reader->runs, struct lk_tape_run)[reader->begun];
        if (reader->tree && run->start - reader->origin > reader->tree[1].key) {
            reader->waiting_start = run->start - reader->origin;
            break;
        }
        struct lk_run_cursor *cursor = take_cursor(reader);
        if (!cursor) {
            *reader->status = lk_no_memory(reader->error);
            return false;
        }
        cursor->reader = (struct lk_block_reader){reader->tape, run->at, run->end, .origin = reader->origin};
        refill(reader, cursor);
        compete(reader, cursor);
    }
    return reader->tree && reader->tree[1].key != LK_NEVER;
}

/* Events of the foremost run that start before this precede all of the others. */
static uint64_t end_of_lead(const struct lk_run_reader *reader, const struct lk_run_cursor *cursor)
{
    uint64_t rival = reader->waiting_start;
    for (size_t at = reader->leaves + cursor->number; at > 1; at /= 2)
        rival = MIN(rival, reader->tree[at ^ 1].key);
    return rival;
}

/* Stops at the end of any block, as the next would take the place of events that are queued. */
static void fill_queue(struct lk_run_reader *reader)
{
    struct lk_event **out = reader->queue, **end = out + LK_BLOCK_EVENTS;
    struct lk_run_cursor *last = NULL, *before_last = NULL;
    for (struct lk_contender first = reader->tree[1]; out < end && first.key < reader->waiting_start;) {
        struct lk_run_cursor *cursor = CURSOR_AT(reader, first.leaf);
        struct lk_event *next = cursor->next;
        *out++ = next++;
        if (cursor == last && cursor == before_last) {
            const struct lk_event *stop = next + MIN(cursor->end - next, end - out);
            for (uint64_t rival = end_of_lead(reader, cursor); next < stop && next->start < rival;)
                *out++ = next++;
        }
        if ((cursor->next = next) == cursor->end) {
            reader->spent = cursor;
            break;
        }
        first = compete(reader, cursor);
        before_last = last;
        last = cursor;
    }
    reader->next = reader->queue;
    reader->stop = out;
}

struct lk_event *lk_runs_turn(struct lk_run_reader *reader)
{
    if (reader->spent) {
        refill(reader, reader->spent);
        compete(reader, reader->spent);
        reader->spent = NULL;
    }
    if (!begin_runs(reader))
        return NULL;
    fill_queue(reader);
    return *reader->next++;
}

void lk_runs_close(struct lk_run_reader *reader)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(reader->cursors, struct lk_run_cursor *); i++)
        free(CURSOR_AT(reader, i));
    lk_buffer_free(&reader->cursors);
    lk_buffer_free(&reader->runs);
    free(reader->tree);
}

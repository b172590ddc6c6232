/* A lane's events are sorted in runs that fit the processor's cache. A run that carries on from the last joins it. */
#include "trace/lanes.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { RUN_EVENTS = 8192, MAX_HELD = 1 << 19, FAN_IN = 2048 };

typedef const struct lk_event *event_place;

static bool require(struct lk_lanes *lanes, bool has_memory)
{
    if (!has_memory)
        lanes->status = lk_no_memory(lanes->error);
    return lanes->status == LEKHA_OK;
}

/*
 * One pass through a stack, from the back, puts nested calls that came as they ended in the order of their starts.
 * The stack grows from the front of `order`. Returns whether that has sorted them.
 */
static bool sort_nested(const struct lk_event *events, size_t count, event_place *order)
{
    static const struct lk_event latest = {.start = LK_NEVER};
    event_place *top = order, *out = order + count, after = &latest;
    bool is_sorted = true;
    for (event_place in = events + count; in > events; *top++ = in) {
        for (in--; top > order && !lk_event_precedes(top[-1], in); after = *--out = *--top)
            is_sorted &= !lk_event_precedes(after, top[-1]);
    }
    return is_sorted && !lk_event_precedes(after, top[-1]);
}

static void merge_sort(event_place *order, size_t count, event_place *spare)
{
    if (count < 2)
        return;
    event_place *out = order, *right = order + count / 2, *end = order + count;
    merge_sort(order, count / 2, spare);
    merge_sort(right, count - count / 2, spare);
    if (!lk_event_precedes(*right, right[-1]))
        return;
    while (!lk_event_precedes(*right, *out))
        out++;
    event_place *left = spare, *left_end = mempcpy(spare, out, (size_t)(right - out) * sizeof(event_place));
    while (left < left_end)
        *out++ = right < end && lk_event_precedes(*right, *left) ? *right++ : *left++;
}

/* The run that takes events from `first` on: the lane's last if they follow it in the file and in order. */
static struct lk_tape_run *run_for(struct lk_lanes *lanes, struct lk_lane *lane, const struct lk_event *first)
{
    uint64_t at = lk_tape_size(&lanes->tape);
    size_t count = LK_ITEM_COUNT(lane->runs, struct lk_tape_run);
    struct lk_tape_run *run = count ? &LK_ITEMS(lane->runs, struct lk_tape_run)[count - 1] : NULL;
    const struct lk_event last = {.start = lane->last.start, .order = lane->last.order, .serial = lane->last.serial};
    if (run && run->end == at && !lk_event_precedes(first, &last))
        return run;
    return lk_buffer_add(&lane->runs, &(struct lk_tape_run){at, at, first->start}, sizeof *run);
}

static void write_held(struct lk_lanes *lanes, struct lk_lane *lane)
{
    size_t count = lane->count;
    lane->count = 0;
    if (count && !lanes->order)
        lanes->order = malloc((RUN_EVENTS + RUN_EVENTS / 2) * sizeof(event_place));
    event_place *order = lanes->order;
    if (!count || !require(lanes, order))
        return;
    if (!sort_nested(lane->held, count, order))
        merge_sort(order, count, order + RUN_EVENTS);
    struct lk_tape_run *run = run_for(lanes, lane, order[0]);
    if (!require(lanes, run))
        return;
    for (size_t first = 0; first < count && lanes->status == LEKHA_OK; first += LK_BLOCK_EVENTS)
        lanes->status = lk_blocks_add(&lanes->tape, order + first, MIN(LK_BLOCK_EVENTS, count - first), lanes->error);
    run->end = lk_tape_size(&lanes->tape);
    memcpy(&lane->last, order[count - 1], sizeof lane->last);
}

static void settle(struct lk_lanes *lanes, struct lk_lane *lane)
{
    write_held(lanes, lane);
    lanes->held -= lane->capacity;
    free(lane->held);
    lane->held = NULL;
    lane->capacity = 0;
}

void lk_lanes_settle(struct lk_lanes *lanes)
{
    LK_EACH(struct lk_lane, lane, lanes->lanes)
        settle(lanes, lane);
}

struct lk_event *lk_lane_grow(struct lk_lanes *lanes, struct lk_lane *lane)
{
    if (lane->capacity == RUN_EVENTS) {
        write_held(lanes, lane);
        return &lane->held[lane->count++];
    }
    if (lanes->held >= MAX_HELD)
        lk_lanes_settle(lanes);
    uint32_t capacity = MAX(8, 2 * lane->capacity);
    struct lk_event *held = realloc(lane->held, capacity * sizeof *held);
    if (!held) {
        require(lanes, false);
        return &lanes->sink;
    }
    lanes->held += capacity - lane->capacity;
    lane->held = held;
    lane->capacity = capacity;
    return &held[lane->count++];
}

uint32_t lk_lanes_add(struct lk_lanes *lanes)
{
    size_t number = LK_ITEM_COUNT(lanes->lanes, struct lk_lane);
    return require(lanes, lk_buffer_add(&lanes->lanes, NULL, sizeof(struct lk_lane))) ? (uint32_t)number : LK_NO_INDEX;
}

/* Replaces the first runs of a lane with one. */
static void join_runs(struct lk_lanes *lanes, uint32_t number, size_t count)
{
    struct lk_lane *lane = &LK_ITEMS(lanes->lanes, struct lk_lane)[number];
    struct lk_buffer joined = {0};
    if (!require(lanes, lk_buffer_add(&joined, lane->runs.bytes, count * sizeof(struct lk_tape_run))))
        return;
    lane->runs.size -= joined.size;
    memmove(lane->runs.bytes, lane->runs.bytes + joined.size, lane->runs.size);
    struct lk_run_reader reader = {&lanes->tape, joined, .status = &lanes->status, .error = lanes->error};
    for (const struct lk_event *event; (event = lk_runs_next(&reader));)
        *lk_lane_append(lanes, number) = *event;
    lk_runs_close(&reader);
    settle(lanes, lane);
}

/* Leaves no more runs than can be merged at once. */
static struct lk_lane *seal(struct lk_lanes *lanes, uint32_t number)
{
    struct lk_lane *lane = &LK_ITEMS(lanes->lanes, struct lk_lane)[number];
    settle(lanes, lane);
    for (size_t count; (count = LK_ITEM_COUNT(lane->runs, struct lk_tape_run)) > FAN_IN && lanes->status == LEKHA_OK;)
        join_runs(lanes, number, MIN(FAN_IN, count - FAN_IN + 1));
    return lane;
}

void lk_lanes_seal(struct lk_lanes *lanes)
{
    lk_lanes_settle(lanes);
    for (uint32_t i = 0; i < LK_ITEM_COUNT(lanes->lanes, struct lk_lane); i++)
        seal(lanes, i);
}

struct lk_run_reader lk_lane_open(struct lk_lanes *lanes, uint32_t number, uint64_t origin)
{
    struct lk_lane *lane = seal(lanes, number);
    struct lk_run_reader reader = {&lanes->tape, lane->runs, origin, .status = &lanes->status, .error = lanes->error};
    lane->runs = (struct lk_buffer){0};
    return reader;
}

void lk_lanes_free(struct lk_lanes *lanes)
{
    LK_EACH(struct lk_lane, lane, lanes->lanes) {
        free(lane->held);
        lk_buffer_free(&lane->runs);
    }
    lk_tape_free(&lanes->tape);
    lk_buffer_free(&lanes->lanes);
    free(lanes->order);
}

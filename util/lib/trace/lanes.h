/*
 * Many sorted sequences of events, in bounded memory. Unlike analysis/sort.h it never compares events of different
 * lanes, and takes linear time for those that come in order of their start or of their end, as a trace's do.
 * No event may start at LK_NEVER.
 */
#ifndef LK_TRACE_LANES_H
#define LK_TRACE_LANES_H

#include "trace/runs.h"

struct lk_lane {
    struct lk_event *held;
    uint32_t count, capacity;
    struct lk_buffer runs;    /* struct lk_tape_run */
    struct lk_event_key last; /* Of the last run. */
};

/* Starts as {.error = error}. After a failure events are dropped, and `status` tells. */
struct lk_lanes {
    struct lk_error *error;
    enum lekha_status status;
    struct lk_buffer lanes;
    size_t held; /* The summed capacity. */
    const struct lk_event **order;
    struct lk_event sink;
    struct lk_tape tape;
};

/* Returns the number of a new lane, or LK_NO_INDEX if memory ran out. */
uint32_t lk_lanes_add(struct lk_lanes *lanes);

struct lk_event *lk_lane_grow(struct lk_lanes *lanes, struct lk_lane *lane);

/* Room for one more event, to be filled before the next call. */
static inline struct lk_event *lk_lane_append(struct lk_lanes *lanes, uint32_t number)
{
    struct lk_lane *lane = &LK_ITEMS(lanes->lanes, struct lk_lane)[number];
    return lane->count < lane->capacity ? &lane->held[lane->count++] : lk_lane_grow(lanes, lane);
}

/* Sorts and packs all that is held. Between tables it keeps their events apart, which makes sorting cheap. */
void lk_lanes_settle(struct lk_lanes *lanes);

/* After this, and with no more appends, copies of the struct can read different lanes side by side. */
void lk_lanes_seal(struct lk_lanes *lanes);

/* Takes a lane's events out, with their starts since `origin`. Other lanes may grow meanwhile. */
struct lk_run_reader lk_lane_open(struct lk_lanes *lanes, uint32_t number, uint64_t origin);

void lk_lanes_free(struct lk_lanes *lanes);

#endif

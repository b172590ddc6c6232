/*
 * Many sorted sequences of events, in bounded memory. Unlike analysis/sort.h it never compares events of different
 * lanes, and takes linear time for those that come in order of their start or of their end, as a trace's do.
 */
#ifndef LK_ANALYSIS_TIMELINE_LANES_H
#define LK_ANALYSIS_TIMELINE_LANES_H

#include "analysis/timeline.h"
#include "write/output.h"

struct lk_lane {
    struct lk_event *held;
    uint32_t count, capacity;
    struct lk_buffer runs;
};

/* Starts as {.error = error}. After a failure events are dropped, and `status` tells. */
struct lk_lanes {
    struct lk_error *error;
    enum lekha_status status;
    struct lk_buffer lanes;
    size_t held; /* The summed capacity. */
    struct lk_event *spare, sink;
    struct lk_output scratch;
    struct lk_buffer tail; /* What follows the scratch file's end. */
};

struct lk_lane_reader {
    struct lk_lanes *lanes;
    struct lk_lane_cursor *cursors, **heap;
    size_t count;
    struct lk_event *next, *stop; /* Events of the foremost run that no other run's precede. */
};

static inline bool lk_event_precedes(const struct lk_event *a, const struct lk_event *b)
{
    return a->start != b->start   ? a->start < b->start
           : a->order != b->order ? a->order < b->order
                                  : a->serial < b->serial;
}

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

/* Takes the events out of a lane, in order. Others may be appended to meanwhile. An event lasts until the next call. */
void lk_lane_open(struct lk_lane_reader *reader, struct lk_lanes *lanes, uint32_t number);
struct lk_event *lk_lane_turn(struct lk_lane_reader *reader);
void lk_lane_close(struct lk_lane_reader *reader);

static inline struct lk_event *lk_lane_next(struct lk_lane_reader *reader)
{
    return reader->next < reader->stop ? reader->next++ : lk_lane_turn(reader);
}

void lk_lanes_free(struct lk_lanes *lanes);

#endif

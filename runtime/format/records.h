/* The objects of a spool that hold what was recorded: names, counters, heatmaps and events. */
#ifndef LK_FORMAT_RECORDS_H
#define LK_FORMAT_RECORDS_H

#include "format/spool.h"

enum {
    LK_HEAT_BINS = 200,
    LK_HEAT_FIRST_WIDTH_NS = 100000000,
    LK_HEAT_LAYERS = 4,
    LK_UNDO_ENTRIES = 40,
    LK_EVENT_FIELDS = 15,
    LK_STREAKS = 4,
    LK_STREAK_SUMS = 8,
};

struct lk_undo {
    uint64_t address, old_value;
};

/* `count` like transfers that their cells do not hold yet. A reader adds them, after taking back what is unfinished. */
struct lk_spool_streak {
    uint64_t count;
    uint64_t highest_address, highest, advance; /* That cell is at least highest + count * advance. */
    struct {
        uint64_t address, step; /* That cell lacks count * step. Address 0 ends the list. */
    } sums[LK_STREAK_SUMS];
};

/* The totals of one recorder. A recorder belongs to one thread at a time. */
struct lk_spool_recorder {
    struct lk_spool_object object;
    uint64_t excluded_calls, excluded_bytes[2], other_bytes[2]; /* By enum lekha_operation. */
    uint64_t dropped_events, folded_opens;
    struct lk_anchor latest;
    uint64_t heatmaps[LK_HEAT_LAYERS]; /* Addresses, by enum lekha_layer. */
    uint64_t folder_stats, folder_stat_ticks;
    uint64_t unbinned_bytes; /* Those that no heatmap had room for. */
    uint64_t cut_traces;     /* A bit for each enum lekha_layer of which an event was dropped. */
    uint64_t reserved[4];
    uint64_t undo_count; /* Above 0 only within an operation, which a reader then takes back, last entry first. */
    struct lk_undo undo[LK_UNDO_ENTRIES];
    struct lk_spool_streak streaks[LK_STREAKS];
};

struct lk_spool_name {
    struct lk_spool_object object;
    uint64_t id;
    uint64_t serial; /* From 1 in each image. Events hold this in place of the id, as it is shorter. */
    char text[];
};

/*
 * Part of a row of a table of records; the parts of one process that have equal keys are combined on reading.
 * Cells are in the schema's order, -1 if absent. Durations and times are ticks, and the owner columns are unused.
 */
struct lk_spool_row {
    struct lk_spool_object object;
    uint32_t table, columns;
    uint64_t tallies[2];                  /* Addresses, by the number of the top-four list. */
    uint64_t name_serial, recorder, next; /* The runtime's own. */
    uint64_t cells[];
};

/* How often each value occurred. */
struct lk_spool_tally {
    struct lk_spool_object object;
    uint32_t slots, words; /* A slot is a count, then `words` words of the value. */
    uint64_t evictions;    /* Above 0 once the counts are only lower bounds. */
    uint64_t cells[];
};

struct lk_spool_heatmap {
    struct lk_spool_object object;
    uint64_t doublings; /* Of LK_HEAT_FIRST_WIDTH_NS. Bin 0 begins at the origin. */
    uint64_t bytes[LK_HEAT_BINS][2];
};

/*
 * Rows of a table of events. The fields are the thread and then the columns after `end`. Each event is varints: a mask
 * of the fields that changed, start minus the previous end (zigzag), the duration, and each change (zigzag).
 * All begin at 0 in each object.
 */
struct lk_spool_events {
    struct lk_spool_object object;
    uint32_t table, fields;
    uint64_t used;
    uint8_t bytes[];
};

#endif

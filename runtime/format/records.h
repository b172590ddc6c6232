/* The objects of a spool that hold what was recorded: names, counters, heatmaps and events. */
#ifndef LK_FORMAT_RECORDS_H
#define LK_FORMAT_RECORDS_H

#include "format/spool.h"

enum {
    LK_HEAT_BINS = 200,
    LK_HEAT_FIRST_WIDTH_NS = 100000000,
    LK_MAX_LAYERS = 16,
    LK_UNDO_ENTRIES = 48,
    LK_EVENT_FIELDS = 15,
    LK_SMALL_TALLY_SLOTS = 8,
};

/* A word that an unfinished change has overwritten; see format/change.h. */
struct lk_undo {
    uint64_t address, old_value;
};

/* What a recorder counts apart from any file's record. */
struct lk_recorder_totals {
    uint64_t excluded_calls, excluded_bytes[2], other_bytes[2]; /* By enum lekha_operation. */
    uint64_t scratch_bytes_written;                             /* A part of the excluded bytes. */
    uint64_t dropped_events, folded_opens;
    uint64_t folder_stats, folder_stat_ticks;
    uint64_t unbinned_bytes; /* Those that no heatmap had room for. */
    uint64_t cut_traces;     /* A bit for each layer of which an event was dropped. */
};

/* A recorder belongs to one thread at a time, which alone changes it and the objects that it leads to. */
struct lk_spool_recorder {
    struct lk_spool_object object;
    /*
     * Entries are numbered from the recorder's start, and number `first` is at the start of the journal. Those from
     * `traced` up to `written` are not in the trace yet, and those from `folded` on are in no counter.
     */
    uint64_t written, traced, folded, first;
    uint64_t journal; /* The address of an object that holds entries; see format/journal.h. */
    uint64_t thread;  /* The one that wrote those entries. */
    uint64_t memory_alignment;
    uint8_t columns[LK_MAX_LAYERS]; /* Of each layer's table, which a later release may lengthen. */
    struct lk_anchor latest;
    struct lk_recorder_totals totals;
    uint64_t heatmaps[LK_MAX_LAYERS]; /* Addresses, by layer. */
    uint64_t undo_count;              /* Above 0 only within a change, which a reader then takes back. */
    struct lk_undo undo[LK_UNDO_ENTRIES];
};

/* The name under which calls are counted when there is no room for their file's. It has no object, and a serial of its
 * own. */
#define LK_FOLDED "<FOLDED>"
#define LK_FOLDED_SERIAL UINT32_MAX

struct lk_spool_name {
    struct lk_spool_object object;
    uint64_t id;       /* The hash of `text`, unless what is recorded under this name belongs to another. */
    uint32_t serial;   /* From 1 in each image. Entries and events hold this in place of the id, as it is shorter. */
    int32_t alignment; /* The block size of a file's file system; 0 if unknown. */
    char text[];
};

/*
 * Part of a row of a table of records; the parts of one process that have equal keys are combined on reading.
 * Cells are in the schema's order, -1 if absent. Durations and times are ticks, and the owner columns are unused.
 */
struct lk_spool_row {
    struct lk_spool_object object;
    uint32_t table, columns;
    uint64_t tallies[2];                /* Addresses, by enum lk_tally_list. Only version 1 has any. */
    uint64_t name_serial, unused, next; /* The runtime's own. */
    uint64_t cells[];
};

/* What one recorder has counted for one file in one layer. */
struct lk_spool_record {
    struct lk_spool_object object;
    uint32_t name; /* A serial. */
    uint16_t layer;
    uint16_t moves;    /* Rises when `counters` changes, so that a reader of a running spool can tell. */
    uint64_t counters; /* The address of a struct lk_spool_counters; plus LK_PACKED if that is in the packed form. */
};

enum { LK_PACKED = 1 };

/* The numbers of the top-four lists. */
enum lk_tally_list { LK_TALLY_SIZES, LK_TALLY_STRIDES, LK_TALLY_LISTS };

/* How often each of a few values occurred. */
struct lk_small_tally {
    uint64_t larger;                  /* The address of a struct lk_spool_tally that has taken over, or 0. */
    uint64_t rare_filter, rare_count; /* The runtime's own; see core/calls/tally.h. */
    uint64_t values[LK_SMALL_TALLY_SLOTS], counts[LK_SMALL_TALLY_SLOTS];
};

/* The cells are as in struct lk_spool_row, but without the file's id and alignments, which the reader adds. */
struct lk_counters {
    struct lk_small_tally tallies[LK_TALLY_LISTS];
    uint64_t cells[];
};

/* Holds the words of a struct lk_counters: as they are, or in the form of format/packed_words.h and padded with zeros.
 */
struct lk_spool_counters {
    struct lk_spool_object object;
    uint64_t words[];
};

/* How often each value occurred. */
struct lk_spool_tally {
    struct lk_spool_object object;
    uint32_t slots, words; /* A slot is a count, then `words` words of the value. */
    uint64_t overflows;    /* Above 0 once the counts are only lower bounds. */
    uint64_t cells[];
};

struct lk_spool_heatmap {
    struct lk_spool_object object;
    uint64_t doublings; /* Of LK_HEAT_FIRST_WIDTH_NS. Bin 0 begins at the origin. */
    uint64_t bytes[LK_HEAT_BINS][2];
};

/* Rows of a table of events, in the form of format/events.h. */
struct lk_spool_events {
    struct lk_spool_object object;
    uint32_t table, fields;
    uint64_t used;
    uint8_t bytes[];
};

#endif

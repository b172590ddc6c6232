/* The part of the spool reader that recovers counters, heatmaps and events. */
#ifndef LK_FORMATS_SPOOL_COUNTERS_H
#define LK_FORMATS_SPOOL_COUNTERS_H

#include "format/journal.h"
#include "formats/spool/spool.h"
#include "model/combine.h"

/* What is needed of a recorder, of any version. */
struct lk_held_recorder {
    struct lk_found found;
    const uint64_t *heatmaps; /* Addresses, by layer. */
    uint32_t heatmap_count;
    uint32_t entry_count;
    const struct lk_entry *entries; /* Those that its thread had not folded. All have been checked. */
    uint64_t traced, folded;        /* As they stood before any counters were read. */
};

/* What one thread of one image has counted of a row. */
struct lk_row_part {
    const void *bytes;
    uint32_t size, image;
    uint32_t next; /* The next part of the same row, or LK_NO_INDEX. */
    uint32_t name; /* Of a file's row: the serial of its name. */
    uint8_t layer;
    enum __attribute__((packed)) {
        LK_PART_ROW,      /* A struct lk_spool_row. */
        LK_PART_COUNTERS, /* A struct lk_counters. */
        LK_PART_PACKED,   /* The same, packed. */
        LK_PART_ENTRIES,  /* The entries of a journal, among which are some of this name and layer. */
    } form;
};

struct lk_held_name {
    uint64_t id; /* 0 if the serial has no name. */
    int32_t alignment;
};

struct lk_spool_calls {
    struct lk_buffer recorders, parts; /* Of the structs above, in order of the images. */
    struct lk_buffer names;            /* struct lk_held_name: those of each image, by serial. */
    struct lk_buffer first_names;      /* size_t: where each image's names begin, and then where the last's end. */
    struct lk_arena copies;            /* Of what a running process may yet change, and events that were in journals. */
    struct lk_index names_in_use;      /* Of lk_key_pair(image, serial); only for a live view. */
    size_t names_seen;
    uint64_t memory_alignment; /* These two are the same in all recorders. */
    uint8_t columns[LK_MAX_LAYERS];
};

/* recorders.c. The functions that return bool give false if memory ran out. */

/* Adds what the recorders hold to their processes, and notes the state of all counters and blocks of events. */
bool lk_spool_take_recorders(struct lekha_log *log);

void lk_spool_free_counters(struct lk_spool *spool);

/* recorders_v1.c: finishes the counters of a recorder of version 1, and gives what is needed of it; false if it is
 * damaged. */
bool lk_spool_take_old_recorder(struct lk_spool *spool, struct lk_held_recorder *held, bool is_running,
                                struct lk_recorder_totals *totals, struct lk_anchor *latest);

/* Takes back the first `count` stores of an unfinished change, last first. */
void lk_spool_undo(struct lk_spool *spool, uint32_t image, const struct lk_undo *undo, uint64_t count);

/* heatmaps.c */
bool lk_spool_index_heatmaps(struct lekha_log *log);

/* names.c */
bool lk_spool_index_names(struct lekha_log *log);
struct lk_held_name lk_spool_name(const struct lk_spool *spool, uint32_t image, uint64_t serial);

/* row_parts.c */

/* Notes the counters of all files. */
bool lk_spool_take_counters(struct lekha_log *log);

/* Notes the rows that a recorder's entries belong to. */
bool lk_spool_take_entries(struct lk_spool *spool, const struct lk_held_recorder *recorder);

enum { LK_MAX_PART_WORDS = sizeof(struct lk_counters) / sizeof(uint64_t) + LK_MAX_LAYER_COLUMNS };

/* A part's cells, whatever its form. An older runtime's rows may be shorter than the schema. */
struct lk_loaded_part {
    const uint64_t *cells;
    int columns;
    uint64_t words[LK_MAX_PART_WORDS]; /* For a file's row: a struct lk_counters. */
};

/* NULL if the table is unknown to this release. */
const struct lekha_table *lk_part_table(const struct lk_row_part *part);

/* Returns false if the part is damaged; the cells are then 0. */
bool lk_part_load(struct lk_spool *spool, const struct lk_row_part *part, struct lk_loaded_part *loaded);

/* Appends a struct lk_top_entry for each value of one of its tallies. Returns whether the counts are exact. */
bool lk_part_tally(struct lk_spool *spool, const struct lk_row_part *part, const struct lk_loaded_part *loaded,
                   enum lk_tally_list list, struct lk_buffer *entries);

/* records.c: a hash that changes with every call that is recorded, but not when entries are folded. */
uint64_t lk_spool_digest_counters(struct lk_spool *spool);

#endif

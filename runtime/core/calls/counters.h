/*
 * Where a recorder keeps the counters of its files. Those of the files in use are whole rows, to be added to. Once
 * there are more of those than open descriptors, the rows that have rested longest are packed, and take about a sixth
 * of the room.
 */
#ifndef LK_CORE_CALLS_COUNTERS_H
#define LK_CORE_CALLS_COUNTERS_H

#include "format/compiler.h"
#include "format/journal.h"

#include <stdbool.h>
#include <stddef.h>

enum { LK_RECENT_ROWS = 128, LK_PACKED_SIZE_STEP = 16, LK_PACKED_SIZES = 112 };

/* A whole row, and whose it is now. */
struct lk_working_row {
    struct lk_spool_counters *object;
    struct lk_spool_record *record;
    struct lk_working_row *next; /* A ring for each layer. */
};

struct lk_counter_store {
    struct {
        uint64_t key;
        struct lk_counters *counters;
    } recent[LK_RECENT_ROWS];

    /* A hash table of all the recorder's records. */
    struct __attribute__((packed, aligned(4))) lk_record_slot {
        uint32_t name;
        struct lk_spool_record *record;
    } * slots;
    size_t slot_count, record_count;
    size_t unpacked;  /* Rows since the last prefetch. */
    bool is_detached; /* See lk_recorder_detach. */

    struct lk_working_row *newest[LK_MAX_LAYERS];
    uint32_t working_counts[LK_MAX_LAYERS];
    struct lk_working_row folded[LK_MAX_LAYERS]; /* Those of LK_FOLDED. Each is set aside with its layer's first row. */
    struct lk_spool_counters *unused_packed[LK_PACKED_SIZES]; /* Lists by size, linked through their first word. */
};

struct lk_counters *lk_counters_find(struct lk_counter_store *store, uint32_t name, unsigned layer);

/* The row of LK_FOLDED, for a file that can have none of its own; NULL if there was never room for that either. */
struct lk_counters *lk_counters_folded(struct lk_counter_store *store, unsigned layer);

/* Has the CPU fetch the packed rows that these entries will need, all at once rather than one after another. */
void lk_counters_prefetch(struct lk_counter_store *store, const struct lk_entry *entries, const struct lk_entry *end);

LK_INLINE uint64_t lk_counters_key(uint32_t name, unsigned layer)
{
    return (uint64_t)(layer + 1) << 32 | name;
}

LK_INLINE size_t lk_recent_place(uint32_t name, unsigned layer)
{
    return (name + layer * (LK_RECENT_ROWS / 4 + 1)) % LK_RECENT_ROWS;
}

/* The row of a file in a layer, valid until the next call; NULL if there is no room. No change may be under way. */
LK_INLINE struct lk_counters *lk_counters_of(struct lk_counter_store *store, uint32_t name, unsigned layer)
{
    size_t place = lk_recent_place(name, layer);
    return LK_LIKELY(store->recent[place].key == lk_counters_key(name, layer)) ? store->recent[place].counters
                                                                               : lk_counters_find(store, name, layer);
}

#endif

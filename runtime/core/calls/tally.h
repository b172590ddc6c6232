/*
 * How often each value occurs in a row, for its top-four lists. Counts are exact up to some hundred distinct values.
 * Beyond that the tally is marked as overflowed: it goes on counting the common values, and samples the others to find
 * any that become common. Its counts are then lower bounds. `rare_filter` has a bit for each hash that is only sampled.
 */
#ifndef LK_CORE_CALLS_TALLY_H
#define LK_CORE_CALLS_TALLY_H

#include "format/change.h"
#include "format/journal.h"

enum {
    LK_MAX_TALLY_STORES = 3, /* What adding one value may log in the change. */
    LK_TALLY_SAMPLING = 32,
};

LK_INLINE uint32_t lk_tally_hash(uint64_t value)
{
    return (uint32_t)(value * 0x9e3779b97f4a7c15 >> 32);
}

/* The first slot to look in. */
LK_INLINE size_t lk_tally_home(uint32_t hash, uint64_t slots)
{
    return hash * slots >> 32;
}

LK_INLINE uint64_t lk_tally_filter_bit(uint32_t hash)
{
    return (uint64_t)1 << lk_tally_home(hash, 64);
}

/* Returns the number of stores that the change has logged. */
uint64_t lk_tally_search(struct lk_change change, struct lk_small_tally *tally, uint64_t value, uint64_t count);

/* Counts a value that is not 0. */
LK_INLINE void lk_tally_add(struct lk_change *change, struct lk_small_tally *tally, uint64_t value, uint64_t count)
{
    uint64_t *cell = NULL;
    if (!tally->larger) {
        /* Without a branch, which could not be predicted among a few values. */
        size_t slot = 0;
        LK_UNROLL
        for (size_t i = 1; i < LK_SMALL_TALLY_SLOTS; i++)
            slot |= i & -(size_t)(tally->values[i] == value);
        cell = tally->values[slot] == value ? &tally->counts[slot] : NULL;
    } else if (!(tally->rare_filter & lk_tally_filter_bit(lk_tally_hash(value)))) {
        struct lk_spool_tally *larger = (struct lk_spool_tally *)tally->larger;
        uint64_t *slot = &larger->cells[2 * lk_tally_home(lk_tally_hash(value), larger->slots)];
        cell = slot[1] == value ? slot : NULL;
    } else if (count == 1 && ++tally->rare_count % LK_TALLY_SAMPLING) {
        return;
    }
    if (LK_LIKELY(cell))
        lk_add(change, cell, count);
    else
        change->count = lk_tally_search(*change, tally, value, count);
}

/* Counts a shape, whose first word is not 0. A tally holds either shapes or single values. */
void lk_tally_add_shape(struct lk_change *change, struct lk_small_tally *tally, const uint64_t shape[LK_SHAPE_WORDS]);

#endif

/*
 * How often each value occurs in a row, for its top-four lists. Counts are exact up to some hundred distinct values.
 * Beyond that a new value takes the place of a rare one, so common values are still found, and the row is marked.
 */
#ifndef LK_CORE_TALLY_H
#define LK_CORE_TALLY_H

#include "core/real.h"
#include "format/spool.h"

enum { LK_TALLY_SIZES, LK_TALLY_STRIDES };

uint64_t *lk_tally_search(struct lk_spool_row *row, int list, uint64_t value);

LK_INLINE uint32_t lk_tally_home(const struct lk_spool_tally *tally, uint64_t value)
{
    return (uint32_t)(value * 0x9e3779b97f4a7c15 >> 48) & (tally->slots - 1);
}

/* The count to raise for a value that is not 0; NULL if there is no room. */
LK_INLINE uint64_t *lk_tally_count(struct lk_spool_row *row, int list, uint64_t value)
{
    struct lk_spool_tally *tally = (struct lk_spool_tally *)row->tallies[list];
    uint64_t *slot = tally ? &tally->cells[2 * lk_tally_home(tally, value)] : 0;
    return LK_LIKELY(slot && slot[1] == value) ? slot : lk_tally_search(row, list, value);
}

#endif

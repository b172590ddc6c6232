/*
 * How often each value occurs in a row, for its top-four lists. Counts are exact up to some hundred distinct values.
 * Beyond that a new value takes the place of a rare one, so common values are still found, and the row is marked.
 */
#ifndef LK_CORE_TALLY_H
#define LK_CORE_TALLY_H

#include "base/symbols.h"
#include "format/records.h"

#include <sys/param.h>

enum { LK_TALLY_SIZES, LK_TALLY_STRIDES };

uint64_t *lk_tally_search(struct lk_spool_row *row, int list, uint64_t value);

/* The count to raise for a value of several words, of which the first is not 0; NULL if there is no room. */
uint64_t *lk_tally_tuple(struct lk_spool_row *row, int list, const uint64_t *value, uint32_t words);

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

/* Sizes that begin with the same power of two lie in one bin, or in it and the next. */
LK_INLINE unsigned lk_size_bin(uint64_t size)
{
    static const uint64_t edges[] = {100,     1 << 10,  10 << 10,  100 << 10, 1 << 20,
                                     4 << 20, 10 << 20, 100 << 20, 1 << 30,   UINT64_MAX};
    static const uint8_t bin_of_power[32] = {0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 2, 2, 2, 3, 3,
                                             3, 4, 4, 4, 4, 5, 5, 6, 7, 7, 7, 8, 8, 8, 8, 9};
    unsigned bin = bin_of_power[MIN(63 - __builtin_clzll(size | 1), 31)];
    return bin + (size > edges[bin]);
}

#endif

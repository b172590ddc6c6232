#ifndef LK_FORMAT_SPREAD_H
#define LK_FORMAT_SPREAD_H

#include <stddef.h>
#include <stdint.h>

/*
 * Shares `amount` among the bins from position `from` to `until`, in proportion, and adds the shares to bins[][side].
 * The shares add up to `amount` exactly; what lies outside goes to the first or the last bin.
 */
static inline void lk_spread(uint64_t (*bins)[2], size_t count, int side, double from, double until, uint64_t amount)
{
    size_t bin = from <= 0 ? 0 : from >= (double)count ? count - 1 : (size_t)from;
    uint64_t given = 0;
    for (; bin + 1 < count && (double)(bin + 1) < until; bin++) {
        double due = (double)amount * (((double)(bin + 1) - from) / (until - from));
        uint64_t so_far = due < (double)amount ? (uint64_t)due : amount;
        bins[bin][side] += so_far - given;
        given = so_far;
    }
    bins[bin][side] += amount - given;
}

#endif

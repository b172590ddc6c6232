/* What a recorder keeps over time: readings of the kernel's clock, and a heatmap for each layer. */
#ifndef LK_CORE_CALLS_HEATMAP_H
#define LK_CORE_CALLS_HEATMAP_H

#include "core/calls/recorder.h"

/* Stores a fresh anchor, moves on to the heatmaps' current bin, and tells the modules. No change may be under way. */
void lk_advance_time(struct lk_recorder *recorder);

/* Call it after every operation, so that a killed process leaves an anchor near its last one. */
LK_INLINE void lk_keep_time(struct lk_recorder *recorder, uint64_t now)
{
    if (LK_UNLIKELY(now >= recorder->horizon))
        lk_advance_time(recorder);
}

/* The cell that takes all bytes moved between two times; NULL if they must go to lk_heat_spread instead. */
LK_INLINE uint64_t *lk_heat_cell(const struct lk_recorder *recorder, unsigned layer, enum lekha_operation operation,
                                 uint64_t start, uint64_t end)
{
    struct lk_spool_heatmap *map = (struct lk_spool_heatmap *)recorder->saved->heatmaps[layer];
    bool is_within = map && start >= recorder->bin_start && end < recorder->horizon;
    return LK_LIKELY(is_within) ? &map->bytes[recorder->bin][operation] : NULL;
}

/* Shares the bytes of each call among the bins that it lasted through. */
void lk_heat_spread(struct lk_recorder *recorder, const struct lk_entry *entries, size_t count);

#endif

/*
 * Ticks become time only on reading. To find a bin sooner, a recorder asks the kernel's clock whenever it passes its
 * horizon, which lies no further ahead than the run is old: so the rate between the two clocks is always known well
 * enough.
 */
#include "core/calls/heatmap.h"

#include "base/float_state.h"
#include "core/calls/journal.h"
#include "core/hooks.h"
#include "core/spool/spool.h"
#include "format/spread.h"

#include <sys/param.h>

static double bin_width_ns(const struct lk_recorder *recorder)
{
    return (double)LK_HEAT_FIRST_WIDTH_NS * (double)(1ULL << recorder->doublings);
}

/* Nanoseconds in a tick. */
static double rate_of(const struct lk_recorder *recorder)
{
    return lk_clock_rate(lk_process.origin, recorder->saved->latest);
}

/* The recorder points to the wider map only once that is complete. Without room for one, it is widened in place. */
static void widen(uint64_t *address, uint64_t doublings)
{
    struct lk_spool_heatmap *old = (struct lk_spool_heatmap *)*address, *map = lk_spool_alloc(sizeof *map) ?: old;
    for (uint64_t bin = 0, shift = doublings - old->doublings; bin < LK_HEAT_BINS; bin++) {
        for (int operation = LEKHA_READ; operation <= LEKHA_WRITE; operation++) {
            uint64_t bytes = old->bytes[bin][operation];
            map->bytes[bin][operation] = 0;
            map->bytes[bin >> shift][operation] += bytes;
        }
    }
    map->doublings = doublings;
    lk_object_publish(&map->object, LK_OBJECT_PART);
    __atomic_store_n(address, (uintptr_t)map, __ATOMIC_RELEASE);
}

void lk_advance_time(struct lk_recorder *recorder)
{
    LK_KEEP_FLOAT_STATE();
    struct lk_anchor now = lk_clock_anchor(lk_process.uses_tsc), origin = lk_process.origin;
    struct lk_change change = lk_change_begin(recorder);
    lk_set(&change, &recorder->saved->latest.ticks, now.ticks);
    lk_set(&change, &recorder->saved->latest.monotonic_ns, now.monotonic_ns);
    lk_change_commit(&change);

    uint64_t age = now.ticks > origin.ticks ? now.ticks - origin.ticks : 0, doublings = recorder->doublings;
    double rate = rate_of(recorder);
    while ((double)age * rate >= bin_width_ns(recorder) * LK_HEAT_BINS)
        recorder->doublings++;
    for (int layer = 0; doublings != recorder->doublings && layer < LK_MAX_LAYERS; layer++)
        if (recorder->saved->heatmaps[layer])
            widen(&recorder->saved->heatmaps[layer], recorder->doublings);
    recorder->bin >>= recorder->doublings - doublings;

    /* The entries in the journal belong to the bin that ends. */
    double bin_ticks = bin_width_ns(recorder) / rate;
    uint64_t bin = MIN((uint64_t)((double)age / bin_ticks), LK_HEAT_BINS - 1);
    if (bin != recorder->bin && recorder->horizon)
        lk_journal_fold(recorder);
    recorder->bin = bin;
    recorder->bin_start = origin.ticks + (uint64_t)((double)bin * bin_ticks);
    recorder->horizon = MIN(origin.ticks + (uint64_t)((double)(bin + 1) * bin_ticks), now.ticks + age);
    LK_EACH_HOOK(module, time_passes) {
        uint64_t wait_ns = module->time_passes(recorder, now);
        if (wait_ns)
            recorder->horizon = MIN(recorder->horizon, now.ticks + (uint64_t)((double)wait_ns / rate));
    }
}

static struct lk_spool_heatmap *heatmap_of(struct lk_recorder *recorder, unsigned layer)
{
    struct lk_spool_heatmap *map = (struct lk_spool_heatmap *)recorder->saved->heatmaps[layer];
    if (!map && (map = lk_spool_alloc(sizeof *map))) {
        map->doublings = recorder->doublings;
        lk_object_publish(&map->object, LK_OBJECT_PART);
        __atomic_store_n(&recorder->saved->heatmaps[layer], (uintptr_t)map, __ATOMIC_RELEASE);
    }
    return map;
}

void lk_heat_spread(struct lk_recorder *recorder, const struct lk_entry *entries, size_t count)
{
    LK_KEEP_FLOAT_STATE();
    double bins_in_tick = rate_of(recorder) / bin_width_ns(recorder);
    for (const struct lk_entry *entry = entries; entry < entries + count; entry++) {
        struct lk_spool_heatmap *map = entry->length ? heatmap_of(recorder, entry->key.layer) : NULL;
        double from = (double)(int64_t)(entry->start - lk_process.origin.ticks) * bins_in_tick;
        double until = (double)(int64_t)(entry->end - lk_process.origin.ticks) * bins_in_tick;
        if (map)
            lk_spread(map->bytes, LK_HEAT_BINS, entry->key.kind, from, until, entry->length);
        else
            recorder->saved->totals.unbinned_bytes += entry->length;
    }
}

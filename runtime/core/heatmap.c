/*
 * Ticks become time only on reading. To find a bin sooner, a recorder asks the kernel's clock whenever it passes its
 * horizon, which lies no further ahead than the run is old: so the rate between the two clocks is always known well
 * enough.
 */
#include "core/spool.h"
#include "core/timeline.h"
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

void lk_timeline_advance(struct lk_recorder *recorder)
{
    for (int i = 0; i < LK_STREAKS; i++)
        lk_streak_end(recorder, &recorder->streaks[i]);
    struct lk_anchor now = lk_clock_anchor(lk_process.uses_tsc), origin = lk_process.origin;
    struct lk_change change = lk_change_begin(recorder);
    lk_set(&change, &recorder->saved->latest.ticks, now.ticks);
    lk_set(&change, &recorder->saved->latest.monotonic_ns, now.monotonic_ns);
    lk_change_commit(&change);

    uint64_t age = now.ticks > origin.ticks ? now.ticks - origin.ticks : 0, doublings = recorder->doublings;
    double rate = rate_of(recorder);
    while ((double)age * rate >= bin_width_ns(recorder) * LK_HEAT_BINS)
        recorder->doublings++;
    for (int layer = 0; doublings != recorder->doublings && layer < LK_HEAT_LAYERS; layer++)
        if (recorder->saved->heatmaps[layer])
            widen(&recorder->saved->heatmaps[layer], recorder->doublings);

    double bin_ticks = bin_width_ns(recorder) / rate;
    recorder->bin = MIN((uint64_t)((double)age / bin_ticks), LK_HEAT_BINS - 1);
    recorder->bin_start = origin.ticks + (uint64_t)((double)recorder->bin * bin_ticks);
    recorder->horizon = MIN(origin.ticks + (uint64_t)((double)(recorder->bin + 1) * bin_ticks), now.ticks + age);
    if (lk_settings.frame_interval_ms) {
        uint64_t next_frame = now.ticks + (uint64_t)((double)lk_frames_keep(recorder, now) / rate);
        recorder->horizon = MIN(recorder->horizon, next_frame);
    }
}

void lk_heat_spread(struct lk_recorder *recorder, enum lekha_layer layer, enum lekha_operation operation,
                    const struct lk_span *span, uint64_t bytes)
{
    lk_timeline_keep(recorder, span->end);
    struct lk_spool_heatmap *map = (struct lk_spool_heatmap *)recorder->saved->heatmaps[layer];
    if (!map) {
        if (!(map = lk_spool_alloc(sizeof *map))) {
            recorder->saved->unbinned_bytes += bytes;
            return;
        }
        map->doublings = recorder->doublings;
        lk_object_publish(&map->object, LK_OBJECT_PART);
        __atomic_store_n(&recorder->saved->heatmaps[layer], (uintptr_t)map, __ATOMIC_RELEASE);
    }
    double bins_in_tick = rate_of(recorder) / bin_width_ns(recorder);
    double from = (double)(int64_t)(span->start - lk_process.origin.ticks) * bins_in_tick;
    double until = (double)(int64_t)(span->end - lk_process.origin.ticks) * bins_in_tick;
    lk_spread(map->bytes, LK_HEAT_BINS, operation, from, until, bytes);
}

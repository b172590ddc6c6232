/* The recorders of spools of version 1, which counted each call at once and had no journal. */
#include "formats/spool/counters.h"

#include <sys/param.h>

enum { LAYERS = 4, UNDO_ENTRIES = 40, STREAKS = 4, STREAK_SUMS = 8 };

/* `count` like transfers that their cells do not hold yet. */
struct streak {
    uint64_t count;
    uint64_t highest_address, highest, advance; /* That cell is at least highest + count * advance. */
    struct {
        uint64_t address, step; /* That cell lacks count * step. Address 0 ends the list. */
    } sums[STREAK_SUMS];
};

struct old_recorder {
    struct lk_spool_object object;
    uint64_t excluded_calls, excluded_bytes[2], other_bytes[2], dropped_events, folded_opens;
    struct lk_anchor latest;
    uint64_t heatmaps[LAYERS];
    uint64_t folder_stats, folder_stat_ticks, unbinned_bytes, cut_traces, reserved[4];
    uint64_t undo_count;
    struct lk_undo undo[UNDO_ENTRIES];
    struct streak streaks[STREAKS];
};

static void add_streak(struct lk_spool *spool, uint32_t image, struct streak streak)
{
    uint64_t *cell = streak.count ? lk_spool_cell_at(spool, image, streak.highest_address) : NULL;
    if (cell)
        *cell = MAX(*cell, streak.highest + streak.count * streak.advance);
    for (int i = 0; streak.count && i < STREAK_SUMS; i++)
        if ((cell = lk_spool_cell_at(spool, image, streak.sums[i].address)))
            *cell += streak.count * streak.sums[i].step;
}

bool lk_spool_take_old_recorder(struct lk_spool *spool, struct lk_held_recorder *held, bool is_running,
                                struct lk_recorder_totals *totals, struct lk_anchor *latest)
{
    const struct old_recorder *old = held->found.object;
    if (held->found.size < sizeof *old)
        return false;
    if (!is_running)
        lk_spool_undo(spool, held->found.image, old->undo, MIN(old->undo_count, UNDO_ENTRIES));
    for (int i = 0; i < STREAKS; i++)
        add_streak(spool, held->found.image, old->streaks[i]);
    held->heatmaps = old->heatmaps;
    held->heatmap_count = LAYERS;
    *latest = is_running && old->undo_count ? (struct lk_anchor){0} : old->latest;
    *totals = (struct lk_recorder_totals){
        .excluded_calls = old->excluded_calls,
        .excluded_bytes = {old->excluded_bytes[LEKHA_READ], old->excluded_bytes[LEKHA_WRITE]},
        .other_bytes = {old->other_bytes[LEKHA_READ], old->other_bytes[LEKHA_WRITE]},
        .dropped_events = old->dropped_events,
        .folded_opens = old->folded_opens,
        .folder_stats = old->folder_stats,
        .folder_stat_ticks = old->folder_stat_ticks,
        .unbinned_bytes = old->unbinned_bytes,
        .cut_traces = old->cut_traces,
    };
    return true;
}

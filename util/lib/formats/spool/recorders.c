/* What each thread's recorder holds beside its rows: totals, and the operation that it was in the middle of. */
#include "formats/spool/counters.h"

#include <sys/param.h>

static void undo(struct lk_spool *spool, const struct lk_found *found)
{
    const struct lk_spool_recorder *recorder = found->object;
    for (uint64_t i = MIN(recorder->undo_count, LK_UNDO_ENTRIES); i-- > 0;) {
        uint64_t *cell = lk_spool_cell_at(spool, found->image, recorder->undo[i].address);
        if (cell)
            *cell = recorder->undo[i].old_value;
    }
}

static void add_streaks(struct lk_spool *spool, const struct lk_found *found)
{
    for (int s = 0; s < LK_STREAKS; s++) {
        struct lk_spool_streak streak = ((const struct lk_spool_recorder *)found->object)->streaks[s];
        uint64_t *cell = streak.count ? lk_spool_cell_at(spool, found->image, streak.highest_address) : NULL;
        if (cell)
            *cell = MAX(*cell, streak.highest + streak.count * streak.advance);
        for (int i = 0; streak.count && i < LK_STREAK_SUMS; i++)
            if ((cell = lk_spool_cell_at(spool, found->image, streak.sums[i].address)))
                *cell += streak.count * streak.sums[i].step;
    }
}

static void add_to(int64_t *total, uint64_t amount)
{
    *total = (int64_t)((uint64_t)MAX(*total, 0) + amount);
}

static void take_recorder(struct lk_spool *spool, const struct lk_found *found)
{
    struct lk_spooled_process *process = lk_owner_of(spool, found);
    const struct lk_spool_recorder *recorder = found->object;
    if (!process)
        return;
    if (!process->is_running)
        undo(spool, found);
    add_streaks(spool, found);
    /* A running process may be between the two halves of its anchor. */
    struct lk_anchor anchor = recorder->latest;
    if (!process->is_running || !recorder->undo_count)
        lk_spool_note_anchor(spool, anchor);
    process->end_ticks = MAX(process->end_ticks, anchor.ticks);
    add_to(&process->row.excluded_calls, recorder->excluded_calls);
    add_to(&process->row.excluded_bytes_read, recorder->excluded_bytes[LEKHA_READ]);
    add_to(&process->row.excluded_bytes_written, recorder->excluded_bytes[LEKHA_WRITE]);
    add_to(&process->row.other_bytes_read, recorder->other_bytes[LEKHA_READ]);
    add_to(&process->row.other_bytes_written, recorder->other_bytes[LEKHA_WRITE]);
    add_to(&process->row.dropped_events, recorder->dropped_events);
    add_to(&process->row.folder_stats, recorder->folder_stats);
    process->unbinned_bytes += recorder->unbinned_bytes;
    process->cut_traces |= recorder->cut_traces;
    process->folder_stat_ticks += recorder->folder_stat_ticks;
    add_to(&process->row.folded_opens, recorder->folded_opens);
    lk_spool_touch(spool, LK_SPOOL_GRANULE);
}

bool lk_spool_take_recorders(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_RECORDER])
        take_recorder(spool, found);
    return true;
}

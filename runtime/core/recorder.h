/*
 * A recorder owns rows, heatmaps and trace buffers in the spool. One thread uses it at a time, so counting needs no
 * lock and no atomic operation. A signal handler that finds its thread's recorder busy gets another.
 */
#ifndef LK_CORE_RECORDER_H
#define LK_CORE_RECORDER_H

#include "core/process.h"

#include <limits.h>

enum { LK_ROW_CACHE = 128, LK_PATH_CACHE = 128 };

/* One for each table of events. */
enum lk_event_kind {
    LK_EVENTS_TRACE,
    LK_EVENTS_MPI_CALLS,
    LK_EVENTS_MPI_TRANSFERS,
    LK_EVENTS_MPI_COLLECTIVES,
    LK_EVENTS_COUNTERS,
    LK_EVENTS_COMMENTS,
    LK_EVENTS_FRAMES,
    LK_EVENTS_FRAME_REGIONS,
    LK_EVENTS_FRAME_COUNTERS,
    LK_EVENT_KINDS
};

struct lk_event_stream {
    struct lk_spool_events *block;
    uint64_t limit; /* An event fits as long as block->used is below this. */
    uint64_t last_end, last[LK_EVENT_FIELDS];
    bool is_alone;     /* Whether the block has an extent to itself. */
    uint32_t retry_in; /* Events to drop before asking for room again. */
};

struct lk_cached_path {
    uint64_t key, until; /* The latter in ticks. */
    struct lk_file *file;
};

/* What a transfer must be like to extend a streak; see posix/streak.h. */
struct lk_streak {
    struct lk_file *file; /* NULL if there is no streak. */
    struct lk_description *description;
    const struct lk_slot *slot;
    int fd;
    int64_t size, next_offset, advance;
    uint64_t longest, memory_mask, file_mask;
    struct lk_spool_row *row;
    struct lk_spool_streak *saved;
};

struct lk_recorder {
    volatile bool is_busy;
    bool is_free;
    struct lk_spool_recorder *saved;
    uint64_t bin, bin_start, horizon; /* The heatmap's current bin, and the ticks that are sure to lie in it. */
    uint64_t doublings;
    struct lk_streak streaks[LK_STREAKS];
    struct lk_recorder *next_of_thread, *next; /* A ring, and the list of all. */
    struct lk_mpi_thread *mpi;
    struct lk_event_stream events[LK_EVENT_KINDS];
    struct {
        uintptr_t key;
        struct lk_spool_row *row;
    } rows[LK_ROW_CACHE];
    struct lk_cached_path paths[LK_PATH_CACHE], folder;
    struct lk_description *passing; /* For a descriptor that the table cannot hold. */
    char name[PATH_MAX], folder_name[PATH_MAX];
};

struct lk_recorder *lk_enter_slowly(void);

/* Begins bookkeeping, and returns NULL if there is to be none. Never hold a recorder across a wrapped call. */
LK_INLINE struct lk_recorder *lk_enter(void)
{
    struct lk_recorder *recorder = lk_thread.recorder;
    if (LK_UNLIKELY(!lk_is_attached() || recorder->is_busy))
        return lk_enter_slowly();
    recorder->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return recorder;
}

LK_INLINE void lk_leave(struct lk_recorder *recorder)
{
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    recorder->is_busy = false;
}

/*
 * The stores of one operation. Each is logged first, so that after a kill at any instruction a reader finds the
 * operation whole or not at all. At most LK_UNDO_ENTRIES, and only to what this recorder owns.
 */
struct lk_change {
    volatile struct lk_spool_recorder *saved;
    uint64_t count;
};

LK_INLINE struct lk_change lk_change_begin(struct lk_recorder *recorder)
{
    return (struct lk_change){recorder->saved, 0};
}

LK_INLINE void lk_replace(struct lk_change *change, uint64_t *cell, uint64_t old_value, uint64_t value)
{
    change->saved->undo[change->count].address = (uintptr_t)cell;
    change->saved->undo[change->count].old_value = old_value;
    change->saved->undo_count = ++change->count;
    *(volatile uint64_t *)cell = value;
}

LK_INLINE void lk_set(struct lk_change *change, uint64_t *cell, uint64_t value)
{
    lk_replace(change, cell, *cell, value);
}

LK_INLINE void lk_add(struct lk_change *change, uint64_t *cell, uint64_t amount)
{
    lk_set(change, cell, *cell + amount);
}

LK_INLINE void lk_set_max(struct lk_change *change, uint64_t *cell, uint64_t value)
{
    if (value > *cell)
        lk_set(change, cell, value);
}

/* For a cell in which 0 means never. */
LK_INLINE void lk_set_min(struct lk_change *change, uint64_t *cell, uint64_t value)
{
    if (LK_UNLIKELY(value <= *cell - 1))
        lk_set(change, cell, value);
}

LK_INLINE void lk_change_commit(struct lk_change *change)
{
    change->saved->undo_count = change->count = 0;
}

/* Brings the cells of a streak up to date, and ends it. Needed before anything moves or replaces one of them. */
void lk_streak_end(struct lk_recorder *recorder, struct lk_streak *streak);

/* Counts a call for which there was no memory or no room. */
void lk_lose_call(void);

/* Under the lock: a recorder for this thread, until it ends. NULL if there is no room. */
struct lk_recorder *lk_recorder_for_thread(void);
void lk_recorders_watch_threads(void);
void lk_recorders_reset(void);

#endif

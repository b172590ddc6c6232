/*
 * The hottest path. Most transfers repeat the one before: same size, same distance on. Such a streak changes the same
 * counters by the same amounts each time, so a transfer only raises its count, and the counters catch up later or,
 * after a kill, on reading.
 */
#ifndef LK_MODULES_POSIX_STREAK_H
#define LK_MODULES_POSIX_STREAK_H

#include "modules/posix/account.h"

/* The general path catches up at least this often, which bounds how far a reader of a running spool can be out. */
enum { LK_LONGEST_STREAK = 512 };

/* Other layers have streaks too. Theirs hold a mark in place of a descriptor, counting down from these. */
enum { LK_FIRST_STREAM_MARK = -1, LK_FIRST_MPIIO_MARK = -3 };

/* Only a hint, but one that a single load gives: the descriptor is then looked up after the call, if at all. */
LK_INLINE bool lk_streak_is_likely(int fd)
{
    return LK_LIKELY(lk_thread.streak_fds[(unsigned)fd % LK_STREAKS] == (unsigned)fd + 1) && fd >= 0;
}

LK_INLINE bool lk_streak_takes_cursor(struct lk_description *description, int64_t offset, ssize_t size)
{
    return LK_LOAD_RELAXED(description->is_used_raw) && lk_offset_is_known(description) &&
           __sync_bool_compare_and_swap(&description->offset, offset, offset + size);
}

/* Like lk_enter, but NULL wherever that would be slow, and within a region, whose totals a streak does not keep. */
LK_INLINE struct lk_recorder *lk_streak_enter(void)
{
    struct lk_recorder *recorder = lk_thread.recorder;
    if (LK_UNLIKELY(!lk_is_attached() || recorder->is_busy || lk_thread.region))
        return NULL;
    recorder->is_busy = true;
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    return recorder;
}

/* Puts a streak in the place of the descriptor's last. Returns its part in the spool, empty, to be filled in. */
LK_INLINE struct lk_spool_streak *lk_streak_begin(struct lk_recorder *recorder, int fd, struct lk_streak streak)
{
    unsigned slot = (unsigned)fd % LK_STREAKS;
    lk_streak_end(recorder, &recorder->streaks[slot]);
    streak.saved = &recorder->saved->streaks[slot];
    recorder->streaks[slot] = streak;
    return streak.saved;
}

/* Returns whether the transfer is counted. */
LK_INLINE bool lk_streak_extend(int fd, enum lekha_operation operation, int64_t asked_offset, ssize_t size,
                                uintptr_t addresses, uint64_t start, uint64_t end)
{
    struct lk_recorder *recorder = lk_streak_enter();
    if (LK_UNLIKELY(!recorder))
        return false;
    struct lk_streak *streak = &recorder->streaks[(unsigned)fd % LK_STREAKS];
    struct lk_description *description = streak->description;
    struct lk_file *file = streak->file;
    int64_t offset = streak->next_offset;
    bool repeats = LK_LIKELY(
        file && streak->fd == fd && streak->size == size && LK_LOAD_RELAXED(streak->slot->description) == description &&
        description->file == file &&
        LK_LOAD_RELAXED(description->last_byte[operation]) == offset - streak->advance + size - 1 &&
        !description->appends && LK_LOAD_RELAXED(file->last_operation) == 1 + operation &&
        !LK_LOAD_RELAXED(file->is_shared) && !(addresses & streak->memory_mask) && end - start <= streak->longest &&
        end < recorder->horizon && start >= LK_LOAD_RELAXED(file->busy[LEKHA_LAYER_POSIX][operation].until) &&
        streak->saved->count < LK_LONGEST_STREAK &&
        (asked_offset == LK_AT_CURSOR ? lk_streak_takes_cursor(description, offset, size) : asked_offset == offset));
    if (repeats) {
        struct lk_posix_cells *cells = LK_CELLS_OF(streak->row, posix);
        *(volatile uint64_t *)&streak->saved->count += 1;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        *(operation == LEKHA_READ ? &cells->f_read_time : &cells->f_write_time) += end - start;
        *(operation == LEKHA_READ ? &cells->f_read_end_timestamp : &cells->f_write_end_timestamp) = end;
        cells->file_not_aligned += (offset & streak->file_mask) != 0;
        LK_ADD_RELAXED(file->busy[LEKHA_LAYER_POSIX][operation].total, end - start);
        LK_STORE_RELAXED(file->busy[LEKHA_LAYER_POSIX][operation].until, end);
        LK_STORE_RELAXED(description->last_byte[operation], offset + size - 1);
        streak->next_offset = offset + streak->advance;
    }
    lk_leave(recorder);
    return repeats;
}

/* Counts a transfer that was expected to extend a streak, and did not. */
void lk_streak_missed(int fd, enum lekha_operation operation, int64_t offset, ssize_t result, uintptr_t addresses,
                      uint64_t start, uint64_t end);

#endif

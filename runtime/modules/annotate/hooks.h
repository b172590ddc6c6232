/* What the rest of the runtime tells the annotations. */
#ifndef LK_MODULES_ANNOTATE_HOOKS_H
#define LK_MODULES_ANNOTATE_HOOKS_H

#include "core/files.h"

/* The MPI adapters set it for the length of a call. It is defined here, since they may be left out. */
extern __thread struct lk_mpi_call *lk_mpi_current __attribute__((tls_model("initial-exec"), visibility("hidden")));

/* Adds in one instruction, since a signal handler's calls go to the same region through another recorder. */
LK_INLINE void lk_region_add(struct lk_change *change, uint64_t *cell, uint64_t amount)
{
    change->saved->undo[change->count].address = (uintptr_t)cell;
    change->saved->undo[change->count].old_value = *cell;
    change->saved->undo_count = ++change->count;
#ifdef __x86_64__
    __asm__ volatile("addq %1, %0" : "+m"(*cell) : "er"(amount) : "cc");
#else
    __atomic_fetch_add(cell, amount, __ATOMIC_RELAXED);
#endif
}

/* Counts the time of a POSIX or stream call for the thread's innermost region, if it has one. */
LK_INLINE void lk_region_count_time(struct lk_change *change, const struct lk_span *span)
{
    if (LK_UNLIKELY(lk_thread.region) && !lk_mpi_current)
        lk_region_add(change, &LK_CELLS_OF(lk_thread.region, regions)->io_time, span->end - span->start);
}

LK_INLINE void lk_region_count_mpi_time(struct lk_change *change, uint64_t duration)
{
    if (LK_UNLIKELY(lk_thread.region))
        lk_region_add(change, &LK_CELLS_OF(lk_thread.region, regions)->mpi_time, duration);
}

/* Counts the bytes of a POSIX or stream call, within MPI too. */
LK_INLINE void lk_region_count_bytes(struct lk_change *change, enum lekha_operation operation, uint64_t bytes)
{
    if (LK_LIKELY(!lk_thread.region) || operation > LEKHA_WRITE)
        return;
    struct lk_regions_cells *cells = LK_CELLS_OF(lk_thread.region, regions);
    lk_region_add(change, operation == LEKHA_READ ? &cells->reads : &cells->writes, 1);
    lk_region_add(change, operation == LEKHA_READ ? &cells->bytes_read : &cells->bytes_written, bytes);
}

/* The field of an event that names the thread's innermost region. */
LK_INLINE uint64_t lk_region_serial(void)
{
    return LK_UNLIKELY(lk_thread.region) ? lk_thread.region->name_serial : 0;
}

/* Call it as a thread ends, while it still has its recorder. */
void lk_annotations_end_thread(void);

/*
 * With a frame interval: ends the frame if it is due at `now`, and returns the nanoseconds until the next is.
 * Call it between changes.
 */
uint64_t lk_frames_keep(struct lk_recorder *recorder, struct lk_anchor now);

/* Call it as the process exits. */
void lk_frames_finish(void);

#endif

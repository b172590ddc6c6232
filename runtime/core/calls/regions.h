/* Counting calls in the thread's innermost region, or in the one that it works for. */
#ifndef LK_CORE_CALLS_REGIONS_H
#define LK_CORE_CALLS_REGIONS_H

#include "core/calls/rows.h"
#include "core/workers/workers.h"
#include "format/change.h"

/* The row for a call that has just ended, or NULL. Ask only if lk_thread.region is set. */
LK_INLINE struct lk_spool_row *lk_region_row(void)
{
    return lk_thread.region == &lk_leaders_region ? lk_worker_row() : lk_thread.region;
}

/* Adds in one instruction, since a signal handler's calls go to the same region through another recorder. */
LK_INLINE void lk_region_row_add(struct lk_change *change, struct lk_spool_row *row, int column, uint64_t amount)
{
    uint64_t *cell = &row->cells[column];
    lk_log_old_value(change, cell, *cell);
#ifdef __x86_64__
    __asm__ volatile("addq %1, %0" : "+m"(*cell) : "er"(amount) : "cc");
#else
    __atomic_fetch_add(cell, amount, __ATOMIC_RELAXED);
#endif
}

LK_INLINE void lk_region_add(struct lk_change *change, int column, uint64_t amount)
{
    struct lk_spool_row *row = lk_region_row();
    if (row)
        lk_region_row_add(change, row, column, amount);
}

#endif

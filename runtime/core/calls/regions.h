/* Counting calls in the thread's innermost region, whose row lk_thread.region is. */
#ifndef LK_CORE_CALLS_REGIONS_H
#define LK_CORE_CALLS_REGIONS_H

#include "core/calls/rows.h"
#include "core/process.h"
#include "format/change.h"

/* Adds in one instruction, since a signal handler's calls go to the same region through another recorder. */
LK_INLINE void lk_region_add(struct lk_change *change, int column, uint64_t amount)
{
    uint64_t *cell = &lk_thread.region->cells[column];
    lk_log_old_value(change, cell, *cell);
#ifdef __x86_64__
    __asm__ volatile("addq %1, %0" : "+m"(*cell) : "er"(amount) : "cc");
#else
    __atomic_fetch_add(cell, amount, __ATOMIC_RELAXED);
#endif
}

#endif

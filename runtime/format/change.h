/*
 * A change is a group of stores to the spool that a reader finds whole or not at all, even after a kill at any
 * instruction: each store is logged first, and a reader takes back what is still logged.
 */
#ifndef LK_FORMAT_CHANGE_H
#define LK_FORMAT_CHANGE_H

#include "format/compiler.h"
#include "format/records.h"

/* It has room for LK_UNDO_ENTRIES stores, and may store only to what the recorder owns. */
struct lk_change {
    volatile struct lk_spool_recorder *recorder;
    uint64_t count;
};

/* Logs that `cell` holds `old_value`. The caller then overwrites it. */
LK_INLINE void lk_log_old_value(struct lk_change *change, const uint64_t *cell, uint64_t old_value)
{
    change->recorder->undo[change->count].address = (uintptr_t)cell;
    change->recorder->undo[change->count].old_value = old_value;
    change->recorder->undo_count = ++change->count;
}

LK_INLINE void lk_replace(struct lk_change *change, uint64_t *cell, uint64_t old_value, uint64_t value)
{
    lk_log_old_value(change, cell, old_value);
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

LK_INLINE void lk_change_commit(struct lk_change *change)
{
    change->recorder->undo_count = change->count = 0;
}

#endif

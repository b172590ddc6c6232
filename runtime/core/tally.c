#include "core/tally.h"

#include "core/spool.h"

#include <sys/param.h>

enum { COUNT, VALUE, SLOT_WORDS, FIRST_SLOTS = 2, GROWTH = 8, MOST_SLOTS = 1024, PROBES = 8 };

/* The value's slot if it is among those probed, or else the one with the least count. */
static uint64_t *probe(struct lk_spool_tally *tally, uint64_t value)
{
    uint32_t home = lk_tally_home(tally, value);
    uint64_t *rarest = &tally->cells[SLOT_WORDS * home];
    for (uint32_t i = 0; i < MIN(tally->slots, PROBES); i++) {
        uint64_t *slot = &tally->cells[SLOT_WORDS * ((home + i) & (tally->slots - 1))];
        if (slot[VALUE] == value || !slot[VALUE])
            return slot;
        rarest = slot[COUNT] < rarest[COUNT] ? slot : rarest;
    }
    return rarest;
}

static uint64_t *claim(struct lk_spool_tally *tally, uint64_t *slot, uint64_t value)
{
    tally->evictions += slot[COUNT] > 0;
    ((volatile uint64_t *)slot)[COUNT] = 0;
    ((volatile uint64_t *)slot)[VALUE] = value;
    return slot;
}

/* The row points to the larger copy only once that is complete. */
static struct lk_spool_tally *grow(struct lk_spool_row *row, int list, const struct lk_spool_tally *old)
{
    uint32_t slots = old ? old->slots * GROWTH : FIRST_SLOTS;
    if (slots > MOST_SLOTS || (old && lk_spool_pressure() > LK_ROOM_FOR_FILES))
        return NULL;
    struct lk_spool_tally *tally = lk_spool_alloc(sizeof *tally + slots * SLOT_WORDS * sizeof *tally->cells);
    if (!tally)
        return NULL;
    tally->slots = slots;
    tally->words = 1;
    tally->evictions = old ? old->evictions : 0;
    for (uint32_t i = 0; old && i < old->slots; i++) {
        const uint64_t *slot = &old->cells[SLOT_WORDS * i];
        if (slot[COUNT])
            claim(tally, probe(tally, slot[VALUE]), slot[VALUE])[COUNT] = slot[COUNT];
    }
    lk_object_publish(&tally->object, LK_OBJECT_PART);
    __atomic_store_n(&row->tallies[list], (uintptr_t)tally, __ATOMIC_RELEASE);
    return tally;
}

uint64_t *lk_tally_search(struct lk_spool_row *row, int list, uint64_t value)
{
    struct lk_spool_tally *tally = (struct lk_spool_tally *)row->tallies[list], *larger;
    uint64_t *slot = tally ? probe(tally, value) : NULL;
    if (slot && slot[VALUE] == value)
        return slot;
    if ((!slot || slot[COUNT]) && (larger = grow(row, list, tally)))
        slot = probe(tally = larger, value);
    return slot ? claim(tally, slot, value) : NULL;
}

#include "core/tally.h"

#include "core/spool.h"

enum { COUNT, VALUE, FIRST_SLOTS = 2, GROWTH = 8, MAX_SLOTS = 1024, PROBES = 8 };

LK_INLINE bool holds(const uint64_t *slot, const uint64_t *value, uint32_t words)
{
    uint64_t difference = 0;
    for (uint32_t i = 0; i < words; i++)
        difference |= slot[VALUE + i] ^ value[i];
    return !difference;
}

/* The value's slot if it is among those probed, or else the one with the least count. */
LK_INLINE uint64_t *probe(struct lk_spool_tally *tally, const uint64_t *value, uint32_t words)
{
    uint64_t folded = value[0];
    for (uint32_t i = 1; i < words; i++)
        folded = folded * 0x100000001b3 + value[i];
    uint32_t home = lk_tally_home(tally, folded);
    uint64_t *rarest = &tally->cells[(VALUE + words) * home];
    for (uint32_t i = 0; i < MIN(tally->slots, PROBES); i++) {
        uint64_t *slot = &tally->cells[(VALUE + words) * ((home + i) & (tally->slots - 1))];
        if (holds(slot, value, words) || !slot[VALUE])
            return slot;
        rarest = slot[COUNT] < rarest[COUNT] ? slot : rarest;
    }
    return rarest;
}

LK_INLINE uint64_t *claim(struct lk_spool_tally *tally, uint64_t *slot, const uint64_t *value, uint32_t words)
{
    tally->evictions += slot[COUNT] > 0;
    ((volatile uint64_t *)slot)[COUNT] = 0;
    for (uint32_t i = 0; i < words; i++)
        ((volatile uint64_t *)slot)[VALUE + i] = value[i];
    return slot;
}

/* The row points to the larger copy only once that is complete. */
static struct lk_spool_tally *grow(struct lk_spool_row *row, int list, const struct lk_spool_tally *old, uint32_t words)
{
    size_t slot_size = (VALUE + words) * sizeof *old->cells;
    uint32_t slots = MIN(old ? old->slots * GROWTH : FIRST_SLOTS, MAX_SLOTS);
    while (sizeof *old + slots * slot_size > LK_LARGEST_OBJECT)
        slots /= 2;
    if (old && (slots == old->slots || lk_spool_pressure() > LK_ROOM_FOR_FILES))
        return NULL;
    struct lk_spool_tally *tally = lk_spool_alloc(sizeof *tally + slots * slot_size);
    if (!tally)
        return NULL;
    tally->slots = slots;
    tally->words = words;
    tally->evictions = old ? old->evictions : 0;
    for (uint32_t i = 0; old && i < old->slots; i++) {
        const uint64_t *slot = &old->cells[(VALUE + words) * i];
        if (slot[COUNT])
            claim(tally, probe(tally, slot + VALUE, words), slot + VALUE, words)[COUNT] = slot[COUNT];
    }
    lk_object_publish(&tally->object, LK_OBJECT_PART);
    __atomic_store_n(&row->tallies[list], (uintptr_t)tally, __ATOMIC_RELEASE);
    return tally;
}

LK_INLINE uint64_t *search(struct lk_spool_row *row, int list, const uint64_t *value, uint32_t words)
{
    struct lk_spool_tally *tally = (struct lk_spool_tally *)row->tallies[list], *larger;
    uint64_t *slot = tally ? probe(tally, value, words) : NULL;
    if (slot && holds(slot, value, words))
        return slot;
    if ((!slot || slot[COUNT]) && (larger = grow(row, list, tally, words)))
        slot = probe(tally = larger, value, words);
    return slot ? claim(tally, slot, value, words) : NULL;
}

uint64_t *lk_tally_search(struct lk_spool_row *row, int list, uint64_t value)
{
    return search(row, list, &value, 1);
}

uint64_t *lk_tally_tuple(struct lk_spool_row *row, int list, const uint64_t *value, uint32_t words)
{
    return search(row, list, value, words);
}

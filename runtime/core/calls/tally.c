#include "core/calls/tally.h"

#include "core/spool/spool.h"

#include <string.h>
#include <sys/param.h>

enum {
    COUNT,
    VALUE,
    FIRST_SLOTS = 32,
    FIRST_SHAPES = 2,
    GROWTH = 4,
    MAX_SLOTS = 1024,
    PROBES = 16,
    RARE_BEFORE_REVIEW = 512 * LK_TALLY_SAMPLING,
    COMMON_SHARE = 256, /* A value is common if it has at least this part of all counts, */
    COMMON_COUNT = 4,   /* and at least so many. */
};

static struct lk_spool_tally *larger_of(const struct lk_small_tally *tally)
{
    return (struct lk_spool_tally *)tally->larger;
}

LK_INLINE bool holds(const uint64_t *slot, const uint64_t *value, uint32_t words)
{
    uint64_t difference = 0;
    for (uint32_t i = 0; i < words; i++)
        difference |= slot[VALUE + i] ^ value[i];
    return !difference;
}

/* The value's slot if it is among those probed, or else an empty one, or else the one with the least count. */
LK_INLINE uint64_t *probe(struct lk_spool_tally *table, const uint64_t *value, uint32_t words)
{
    uint64_t mixed = value[0], *rarest = NULL;
    for (uint32_t i = 1; i < words; i++)
        mixed = mixed * 0x100000001b3 + value[i];
    size_t home = lk_tally_home(lk_tally_hash(mixed), table->slots);
    for (size_t i = 0; i < MIN(table->slots, PROBES); i++) {
        uint64_t *slot = &table->cells[(VALUE + words) * (home ^ i)];
        if (holds(slot, value, words) || !slot[VALUE])
            return slot;
        rarest = !rarest || slot[COUNT] < rarest[COUNT] ? slot : rarest;
    }
    return rarest;
}

/* For a table that no reader can reach yet. */
static void copy_slot(struct lk_spool_tally *table, const uint64_t *value, uint64_t count)
{
    uint64_t *slot = count ? probe(table, value, table->words) : NULL;
    if (!slot)
        return;
    table->overflows += slot[VALUE] != 0;
    slot[COUNT] = count;
    memcpy(&slot[VALUE], value, table->words * sizeof *value);
}

/* Moves to a larger table, unless there is no room or the tally is as large as it gets. */
static bool grow(struct lk_change *change, struct lk_small_tally *tally, uint32_t words)
{
    const struct lk_spool_tally *old = larger_of(tally);
    size_t slot_size = (VALUE + words) * sizeof *old->cells;
    uint32_t slots = old ? MIN(old->slots * GROWTH, MAX_SLOTS) : words == 1 ? FIRST_SLOTS : FIRST_SHAPES;
    while (sizeof *old + slots * slot_size > LK_LARGEST_OBJECT)
        slots /= 2;
    if (old && (slots == old->slots || old->overflows || lk_spool_pressure() > LK_ROOM_FOR_FILES))
        return false;
    struct lk_spool_tally *table = lk_spool_alloc(sizeof *table + slots * slot_size);
    if (!table)
        return false;
    table->slots = slots;
    table->words = words;
    for (size_t i = 0; !old && i < LK_SMALL_TALLY_SLOTS; i++)
        copy_slot(table, &tally->values[i], tally->counts[i]);
    for (size_t i = 0; old && i < old->slots; i++)
        copy_slot(table, &old->cells[(VALUE + words) * i + VALUE], old->cells[(VALUE + words) * i + COUNT]);
    lk_object_publish(&table->object, LK_OBJECT_PART);
    lk_set(change, &tally->larger, (uintptr_t)table);
    return true;
}

LK_INLINE void add_to_larger(struct lk_change *change, struct lk_small_tally *tally, const uint64_t *value,
                             uint32_t words, uint64_t count)
{
    uint64_t *slot = tally->larger ? probe(larger_of(tally), value, words) : NULL;
    if ((!slot || (slot[VALUE] && !holds(slot, value, words))) && grow(change, tally, words))
        slot = probe(larger_of(tally), value, words);
    if (slot && holds(slot, value, words)) {
        lk_add(change, &slot[COUNT], count);
    } else if (slot) {
        larger_of(tally)->overflows += slot[VALUE] != 0;
        lk_set(change, &slot[COUNT], count);
        lk_set(change, &slot[VALUE], value[0]);
        memcpy(&slot[VALUE + 1], value + 1, (words - 1) * sizeof *value);
    }
}

/* Returns a filter with a bit for every hash that no common value has. */
static uint64_t find_rare(const struct lk_spool_tally *table)
{
    const uint64_t(*slots)[2] = (const uint64_t(*)[2])table->cells;
    uint64_t total = 0, rare = UINT64_MAX;
    for (uint32_t i = 0; i < table->slots; i++)
        total += slots[i][COUNT];
    for (uint32_t i = 0; i < table->slots; i++)
        if (slots[i][COUNT] >= MAX(total / COMMON_SHARE, COMMON_COUNT))
            rare &= ~lk_tally_filter_bit(lk_tally_hash(slots[i][VALUE]));
    return rare;
}

uint64_t lk_tally_search(struct lk_change change, struct lk_small_tally *tally, uint64_t value, uint64_t count)
{
    for (size_t i = 0; !tally->larger && i < LK_SMALL_TALLY_SLOTS; i++) {
        if (!tally->counts[i]) {
            tally->values[i] = value;
            lk_add(&change, &tally->counts[i], count);
            return change.count;
        }
    }
    add_to_larger(&change, tally, &value, 1, count);
    const struct lk_spool_tally *table = larger_of(tally);
    if (!table || !table->overflows)
        return change.count;
    tally->rare_count += LK_TALLY_SAMPLING;
    if (tally->rare_count == LK_TALLY_SAMPLING || tally->rare_count >= RARE_BEFORE_REVIEW) {
        tally->rare_filter = find_rare(table);
        tally->rare_count = LK_TALLY_SAMPLING;
    }
    /* A value that comes twice in a row is likely to come again. */
    if (count > 1)
        tally->rare_filter &= ~lk_tally_filter_bit(lk_tally_hash(value));
    return change.count;
}

void lk_tally_add_shape(struct lk_change *change, struct lk_small_tally *tally, const uint64_t shape[LK_SHAPE_WORDS])
{
    add_to_larger(change, tally, shape, LK_SHAPE_WORDS, 1);
}

/* A hash table from 64-bit keys to pointers other than NULL. A zeroed one is empty. It has no lock. */
#ifndef LK_CORE_HANDLE_MAP_H
#define LK_CORE_HANDLE_MAP_H

#include "base/symbols.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct lk_map {
    struct lk_map_slot {
        uint64_t key;
        void *value;
    } * slots;
    uint32_t mask, count;
};

/* Where the search for a key starts. It goes on through the following slots, up to an empty one. */
LK_INLINE uint32_t lk_map_first_slot(const struct lk_map *map, uint64_t key)
{
    return (uint32_t)(key * 0x9e3779b97f4a7c15 >> 32) & map->mask;
}

/* The key's slot, or the empty one where it would go. The map must have slots. */
LK_INLINE struct lk_map_slot *lk_map_slot(const struct lk_map *map, uint64_t key)
{
    uint32_t at = lk_map_first_slot(map, key);
    while (map->slots[at].key != key && map->slots[at].value)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

LK_INLINE void *lk_map_get(const struct lk_map *map, uint64_t key)
{
    return map->count ? lk_map_slot(map, key)->value : NULL;
}

/* Doubles the slots; false if memory ran out. */
bool lk_map_grow(struct lk_map *map);

/* Returns the key's slot, or NULL if memory ran out. If the slot has no value, the caller must give it one at once. */
LK_INLINE struct lk_map_slot *lk_map_claim(struct lk_map *map, uint64_t key)
{
    if (LK_UNLIKELY(map->count >= (map->mask + 1) / 2) && !lk_map_grow(map))
        return NULL;
    struct lk_map_slot *slot = lk_map_slot(map, key);
    map->count += !slot->value;
    slot->key = key;
    return slot;
}

/* Adds or replaces an entry; false if memory ran out. */
bool lk_map_put(struct lk_map *map, uint64_t key, void *value);

/* The slow part of lk_map_remove. */
void lk_map_close_gap(struct lk_map *map, uint32_t hole);

/* Removes the entry of a slot that has one. */
LK_INLINE void lk_map_remove(struct lk_map *map, struct lk_map_slot *slot)
{
    uint32_t hole = (uint32_t)(slot - map->slots);
    slot->value = NULL;
    map->count--;
    if (map->slots[(hole + 1) & map->mask].value)
        lk_map_close_gap(map, hole);
}

/* Removes an entry and returns its value; NULL if there is none. */
LK_INLINE void *lk_map_take(struct lk_map *map, uint64_t key)
{
    struct lk_map_slot *slot = map->count ? lk_map_slot(map, key) : NULL;
    void *value = slot ? slot->value : NULL;
    if (value)
        lk_map_remove(map, slot);
    return value;
}

#endif

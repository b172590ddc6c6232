/* A hash table from 64-bit keys to pointers other than NULL. A zeroed one is empty. */
#ifndef LK_ADAPTERS_MAP_H
#define LK_ADAPTERS_MAP_H

#include "core/real.h"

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

LK_INLINE uint32_t lk_map_home(const struct lk_map *map, uint64_t key)
{
    return (uint32_t)(key * 0x9e3779b97f4a7c15 >> 32) & map->mask;
}

/* The key's slot, or the empty one where it would go. The map must have slots. */
LK_INLINE struct lk_map_slot *lk_map_slot(const struct lk_map *map, uint64_t key)
{
    uint32_t at = lk_map_home(map, key);
    while (map->slots[at].key != key && map->slots[at].value)
        at = (at + 1) & map->mask;
    return &map->slots[at];
}

LK_INLINE void *lk_map_get(const struct lk_map *map, uint64_t key)
{
    return map->count ? lk_map_slot(map, key)->value : NULL;
}

/* Adds or replaces an entry; false if memory ran out. */
bool lk_map_put(struct lk_map *map, uint64_t key, void *value);

/* Removes an entry and returns its value; NULL if there is none. */
void *lk_map_take(struct lk_map *map, uint64_t key);

#endif

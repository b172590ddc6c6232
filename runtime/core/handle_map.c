#include "core/handle_map.h"

#include <stdlib.h>

enum { FIRST_SLOTS = 8 };

bool lk_map_grow(struct lk_map *map)
{
    size_t slots = map->slots ? 2 * ((size_t)map->mask + 1) : FIRST_SLOTS;
    struct lk_map larger = {calloc(slots, sizeof *map->slots), (uint32_t)(slots - 1), map->count};
    if (!larger.slots)
        return false;
    for (size_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].value)
            *lk_map_slot(&larger, map->slots[i].key) = map->slots[i];
    free(map->slots);
    *map = larger;
    return true;
}

bool lk_map_put(struct lk_map *map, uint64_t key, void *value)
{
    struct lk_map_slot *slot = lk_map_claim(map, key);
    if (slot)
        slot->value = value;
    return slot;
}

/* Later entries move into the hole, unless that would put them before the slot at which their search starts. */
void lk_map_close_gap(struct lk_map *map, uint32_t hole)
{
    for (uint32_t at = (hole + 1) & map->mask; map->slots[at].value; at = (at + 1) & map->mask) {
        if (((at - lk_map_first_slot(map, map->slots[at].key)) & map->mask) >= ((at - hole) & map->mask)) {
            map->slots[hole] = map->slots[at];
            hole = at;
        }
    }
    map->slots[hole].value = NULL;
}

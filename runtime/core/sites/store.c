#include "core/sites/store.h"

#include "core/spool/spool.h"

enum { FIRST_SLOTS = 32, GROWTH = 4 };

struct lk_site_store *lk_site_store_of(struct lk_recorder *recorder)
{
    if (LK_UNLIKELY(!recorder->end_of_journal))
        return NULL;
    if (LK_UNLIKELY(!recorder->sites) && (recorder->sites = lk_heap_alloc(sizeof *recorder->sites))) {
        recorder->sites->builder.store = recorder->sites;
        recorder->sites->recorder = recorder;
        recorder->sites->random = lk_now();
    }
    return recorder->sites;
}

bool lk_site_store_publish(const struct lk_site_store *store, struct lk_spool_object *object, enum lk_object_kind kind)
{
    if (LK_LOAD_RELAXED(store->recorder->counters.is_detached))
        return false;
    lk_object_publish(object, kind);
    return true;
}

/* As lk_map_grow, which would call malloc. */
static bool grow(struct lk_map *map)
{
    uint32_t count = map->slots ? (map->mask + 1) * GROWTH : FIRST_SLOTS;
    struct lk_map larger = {lk_heap_alloc(count * sizeof *map->slots), count - 1, map->count};
    if (!larger.slots)
        return false;
    for (uint32_t i = 0; map->slots && i <= map->mask; i++)
        if (map->slots[i].value)
            *lk_map_slot(&larger, map->slots[i].key) = map->slots[i];
    *map = larger;
    return true;
}

bool lk_site_store_put(struct lk_site_store *store, uint64_t key, void *value)
{
    struct lk_map *map = &store->known;
    if (map->count >= map->mask - map->mask / 4 && !grow(map))
        return false;
    *lk_map_slot(map, key) = (struct lk_map_slot){key, value};
    map->count++;
    return true;
}

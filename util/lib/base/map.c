#include "base/map.h"

void *lk_map_entry(struct lk_map *map, uint64_t key, const void *fresh, size_t size)
{
    struct lk_buffer *items = &map->items;
    if (size > items->capacity - items->size) {
        /* Room comes first, so that no key is left without an item; but only a new key may move the items. */
        void *known = lk_map_find(map, key, size);
        if (known || !lk_buffer_room(items, size))
            return known;
    }
    size_t count = map->keys.count;
    ssize_t number = lk_index_add(&map->keys, key);
    items->failed |= number < 0;
    if (number < 0)
        return NULL;
    return (size_t)number < count ? items->bytes + (size_t)number * size : lk_buffer_add(items, fresh, size);
}

void lk_map_free(struct lk_map *map)
{
    lk_index_free(&map->keys);
    lk_buffer_free(&map->items);
}

/* Items of one type under 64-bit keys, in order of first appearance. A zeroed map is empty. */
#ifndef LK_BASE_MAP_H
#define LK_BASE_MAP_H

#include "base/buffer.h"
#include "base/index.h"

/* An item's place in `items` is its key's number. Items move when one is added. */
struct lk_map {
    struct lk_index keys;
    struct lk_buffer items;
};

/* NULL if the key has no item. */
static inline void *lk_map_find(const struct lk_map *map, uint64_t key, size_t size)
{
    ssize_t number = lk_index_find(&map->keys, key);
    return number < 0 ? NULL : map->items.bytes + (size_t)number * size;
}

/*
 * The key's item, which starts as a copy of `fresh`, or as zeros if that is NULL. If memory ran out, it returns NULL,
 * sets items.failed and leaves the map as it was.
 */
void *lk_map_entry(struct lk_map *map, uint64_t key, const void *fresh, size_t size);
void lk_map_free(struct lk_map *map);

#define LK_MAP_FIND(map, type, key) ((type *)lk_map_find(&(map), key, sizeof(type)))
#define LK_MAP_ITEMS(map, type) LK_ITEMS((map).items, type)

#endif

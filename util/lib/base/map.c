#include "base/map.h"

#include <stdlib.h>

/* The slot that holds the key, or the free one where it belongs. */
static uint32_t *slot_of(const struct lk_index *index, uint64_t key)
{
    size_t mask = index->slot_count - 1;
    size_t at = lk_key_pair(key, 0) & mask;
    while (index->slots[at] && index->keys[index->slots[at] - 1] != key)
        at = (at + 1) & mask;
    return &index->slots[at];
}

static bool grow(struct lk_index *index)
{
    size_t slot_count = index->slot_count ? 2 * index->slot_count : 32;
    if (slot_count > UINT32_MAX)
        return false;
    uint64_t *keys = realloc(index->keys, slot_count / 2 * sizeof *keys);
    if (!keys)
        return false;
    index->keys = keys;
    uint32_t *slots = calloc(slot_count, sizeof *slots);
    if (!slots)
        return false;
    free(index->slots);
    index->slots = slots;
    index->slot_count = slot_count;
    for (size_t number = 0; number < index->count; number++)
        *slot_of(index, keys[number]) = (uint32_t)number + 1;
    return true;
}

ssize_t lk_index_find(const struct lk_index *index, uint64_t key)
{
    return index->count ? (ssize_t)*slot_of(index, key) - 1 : -1;
}

ssize_t lk_index_add(struct lk_index *index, uint64_t key)
{
    if (2 * index->count == index->slot_count && !grow(index))
        return -1;
    uint32_t *slot = slot_of(index, key);
    if (!*slot) {
        index->keys[index->count++] = key;
        *slot = (uint32_t)index->count;
    }
    return (ssize_t)*slot - 1;
}

void lk_index_free(struct lk_index *index)
{
    free(index->keys);
    free(index->slots);
    *index = (struct lk_index){0};
}

void *lk_map_entry(struct lk_map *map, uint64_t key, const void *fresh, size_t size)
{
    struct lk_buffer *items = &map->items;
    if (size > items->capacity - items->size) {
        /* Reserve the item before adding the key, so that no key lacks one. A known key must not move the items. */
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

/*
 * The library's hash table. It numbers distinct 64-bit keys 0, 1, 2 ... in order of first appearance. A struct lk_map
 * keeps an item for each key; its `keys` half, a struct lk_index, serves alone as a set. A zeroed one is empty.
 */
#ifndef LK_BASE_MAP_H
#define LK_BASE_MAP_H

#include "base/buffer.h"

#include <sys/types.h>

/* Stands for "none" where numbers are kept in 32 bits. No key gets this number. */
#define LK_NO_INDEX UINT32_MAX

struct lk_index {
    uint64_t *keys; /* By number. */
    size_t count;
    uint32_t *slots; /* Number + 1, or 0 if free. */
    size_t slot_count;
};

/* Returns the key's number, or -1. */
ssize_t lk_index_find(const struct lk_index *index, uint64_t key);

/* Returns the key's number, which equals the earlier `count` if the key is new; -1 if memory ran out. */
ssize_t lk_index_add(struct lk_index *index, uint64_t key);

void lk_index_free(struct lk_index *index);

/* `items` is an array that is indexed by the keys' numbers. Items move when one is added. */
struct lk_map {
    struct lk_index keys;
    struct lk_buffer items;
};

/* Returns NULL if the key has no item. */
static inline void *lk_map_find(const struct lk_map *map, uint64_t key, size_t size)
{
    ssize_t number = lk_index_find(&map->keys, key);
    return number < 0 ? NULL : map->items.bytes + (size_t)number * size;
}

/*
 * Finds the key's item, or adds a copy of `fresh` (zeros if that is NULL). The item is new if keys.count grew.
 * If memory ran out, it returns NULL, sets items.failed and leaves the map as it was.
 */
void *lk_map_entry(struct lk_map *map, uint64_t key, const void *fresh, size_t size);

void lk_map_free(struct lk_map *map);

#define LK_MAP_FIND(map, type, key) ((type *)lk_map_find(&(map), key, sizeof(type)))
#define LK_MAP_ENTRY(map, type, key) ((type *)lk_map_entry(&(map), key, NULL, sizeof(type)))
#define LK_MAP_ITEMS(map, type) LK_ITEMS((map).items, type)

/*
 * Hashes two values into one key. Pairs with the same `first` never collide, and others with a chance of 2^-64.
 * Use all 64 bits: keys with neighbouring values of `second` differ only in their lowest bits.
 */
static inline uint64_t lk_key_pair(uint64_t first, uint64_t second)
{
    first = (first ^ (first >> 30)) * 0xbf58476d1ce4e5b9 + 0x9e3779b97f4a7c15;
    first = (first ^ (first >> 27)) * 0x94d049bb133111eb;
    return (first ^ (first >> 31)) + second;
}

#endif

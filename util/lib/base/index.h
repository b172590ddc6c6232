/* Numbers distinct 64-bit keys 0, 1, 2 ... in order of first appearance; map.h adds items. A zeroed index is empty. */
#ifndef LK_BASE_INDEX_H
#define LK_BASE_INDEX_H

#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

/* Stands for none where numbers are kept in 32 bits. No key gets it. */
#define LK_NO_INDEX UINT32_MAX

struct lk_index {
    uint64_t *keys; /* By number. */
    size_t count;
    uint32_t *slots; /* Number + 1, or 0 if free. */
    size_t slot_count;
};

/* The key's number, or -1. */
ssize_t lk_index_find(const struct lk_index *index, uint64_t key);

/* The key's number, which equals the earlier `count` if the key is new; -1 if memory ran out. */
ssize_t lk_index_add(struct lk_index *index, uint64_t key);

void lk_index_free(struct lk_index *index);

/* One key for two values. For a given `first`, different values of `second` never collide. */
static inline uint64_t lk_key_pair(uint64_t first, uint64_t second)
{
    first = (first ^ (first >> 30)) * 0xbf58476d1ce4e5b9 + 0x9e3779b97f4a7c15;
    first = (first ^ (first >> 27)) * 0x94d049bb133111eb;
    return (first ^ (first >> 31)) + second;
}

#endif

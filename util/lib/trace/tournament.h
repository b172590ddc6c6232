/* Finds the least of many keys again each time that one of them changes. */
#ifndef LK_TRACE_TOURNAMENT_H
#define LK_TRACE_TOURNAMENT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A tree has a power of two of leaves, and twice as many nodes. Node i is the winner of 2i and 2i + 1. */
struct lk_contender {
    uint64_t key;
    size_t leaf;
};

/* Whether the first of two leaves with the same key wins. */
typedef bool lk_tie_breaker(const void *context, size_t first, size_t second);

/*
 * Gives a leaf its new key, and returns the winner of all. Without a tie breaker the lower leaf wins, and keys must be
 * below UINT64_MAX. No branch depends on who wins, which among the threads of a job cannot be foreseen.
 */
static inline __attribute__((always_inline)) struct lk_contender lk_compete(struct lk_contender *tree, size_t leaves,
                                                                            size_t leaf, uint64_t key,
                                                                            lk_tie_breaker *wins_tie,
                                                                            const void *context)
{
    for (size_t at = leaves + leaf;; at /= 2) {
        tree[at].key = key;
        tree[at].leaf = leaf;
        if (at == 1)
            return (struct lk_contender){key, leaf};
        uint64_t other_key = tree[at ^ 1].key;
        size_t other = tree[at ^ 1].leaf;
        if (wins_tie && __builtin_expect(other_key == key, 0)) {
            leaf = key != UINT64_MAX && wins_tie(context, other, leaf) ? other : leaf;
            continue;
        }
        size_t mask = -(size_t)(other_key + (!wins_tie && !(at & 1)) <= key);
        leaf ^= (leaf ^ other) & mask;
        key = other_key < key ? other_key : key;
    }
}

#endif

/* A set of nodes by 64-bit hashes. It only grows, by one atomic store for each node, and so needs no lock. */
#ifndef LK_CORE_FILES_KEY_TRIE_H
#define LK_CORE_FILES_KEY_TRIE_H

#include "format/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LK_TRIE_BRANCHES = 4 };

/* The first member of whatever the trie holds. A trie is a pointer to its first node, or NULL. */
struct lk_trie_node {
    uint64_t key;
    struct lk_trie_node *branches[LK_TRIE_BRANCHES];
};

/* NULL if no node has the key. */
LK_INLINE void *lk_trie_find(struct lk_trie_node *const *link, uint64_t key)
{
    struct lk_trie_node *node;
    for (uint64_t rest = key; (node = __atomic_load_n(link, __ATOMIC_ACQUIRE)) && node->key != key;
         rest /= LK_TRIE_BRANCHES)
        link = &node->branches[rest % LK_TRIE_BRANCHES];
    return node;
}

/* Adds a node that is filled in. If another thread has added its key meanwhile, that one's node stays. */
static inline void lk_trie_add(struct lk_trie_node **link, struct lk_trie_node *added)
{
    struct lk_trie_node *node;
    for (uint64_t rest = added->key; (node = __sync_val_compare_and_swap(link, NULL, added)) && node->key != added->key;
         rest /= LK_TRIE_BRANCHES)
        link = &node->branches[rest % LK_TRIE_BRANCHES];
}

#endif

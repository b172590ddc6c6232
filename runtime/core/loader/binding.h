/*
 * Which library a wrapped call would have reached without us. A process can hold several libraries that define one
 * name, such as two MPIs or the copies of HDF5 that Python packages bring, and the loader chooses for each caller.
 *
 * These functions take the loader's locks and may allocate, so they are not for the wrappers of libc.
 */
#ifndef LK_CORE_LOADER_BINDING_H
#define LK_CORE_LOADER_BINDING_H

#include "base/symbols.h"

#include <link.h>
#include <stdbool.h>

struct lk_binding_query {
    uintptr_t caller; /* The call's return address. */
    const char *symbol;
    const char *marker; /* If not NULL, only libraries that also define this symbol are considered. */

    /* The dynamic sections of two libraries, either of which may be NULL. */
    const ElfW(Dyn) * by_handle; /* The one in whose place dlsym has returned our wrappers. */
    const ElfW(Dyn) * likely;    /* The one to choose if the return address does not decide. */
};

enum lk_binding_reason {
    LK_BINDING_ONLY,  /* No other library defines the symbol, so the answer holds for every caller. */
    LK_BINDING_SCOPE, /* The answer holds for every call from the caller's object. */
    LK_BINDING_GUESS, /* The return address belongs to no user of these libraries, as after a tail call. */
};

struct lk_binding {
    const struct link_map *library; /* NULL if no library behind us defines the symbol. */
    enum lk_binding_reason reason;
};

/* An answer holds until an object is loaded or unloaded. Keeps errno. */
struct lk_binding lk_binding_of(const struct lk_binding_query *query);

/* The library behind us in which the loader would find `symbol` for the code at `caller`, or NULL. It never guesses. */
const struct link_map *lk_library_in_scope(uintptr_t caller, const char *symbol);

/*
 * The handle that this thread last passed to dlsym. A guess prefers the library that its object depends on to
 * lk_binding_query.likely, so a module clears this when it has learnt a better `likely`.
 */
extern __thread const void *lk_last_searched_handle __attribute__((tls_model("initial-exec"), visibility("hidden")));

enum { LK_BINDING_BUCKETS = 256 };

/* Remembers answers by a key of the user's choice. Any thread may use it without a lock. A zeroed one is empty. */
struct lk_binding_cache {
    struct lk_cached_binding {
        uint64_t key;
        uintptr_t value;
        struct lk_cached_binding *next;
    } * buckets[LK_BINDING_BUCKETS];
};

/* Return addresses that agree above these bits lie in one page, and so in one object. */
enum { LK_CODE_PAGE_BITS = 12 };

LK_INLINE struct lk_cached_binding **lk_binding_bucket(struct lk_binding_cache *cache, uint64_t key)
{
    return &cache->buckets[(key * 0x9e3779b97f4a7c15 >> 56) % LK_BINDING_BUCKETS];
}

LK_INLINE struct lk_cached_binding *lk_binding_cache_find(struct lk_binding_cache *cache, uint64_t key)
{
    struct lk_cached_binding *entry = __atomic_load_n(lk_binding_bucket(cache, key), __ATOMIC_ACQUIRE);
    while (entry && entry->key != key)
        entry = entry->next;
    return entry;
}

/* Returns 0 for an unknown key. */
LK_INLINE uintptr_t lk_binding_cache_get(struct lk_binding_cache *cache, uint64_t key)
{
    const struct lk_cached_binding *entry = lk_binding_cache_find(cache, key);
    return entry ? __atomic_load_n(&entry->value, __ATOMIC_ACQUIRE) : 0;
}

/* Stores nothing if memory has run out. */
void lk_binding_cache_put(struct lk_binding_cache *cache, uint64_t key, uintptr_t value);
void lk_binding_cache_clear(struct lk_binding_cache *cache);

#endif

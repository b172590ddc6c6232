#include "core/files/path_cache.h"

enum {
    WAYS = 8,
    FIRST_SETS = 8,
    GROWTH = 4,
    ADDRESS_BITS = 48,
    FILE_TIME_LAG_NS = 20000000, /* File times lag the clock by up to a kernel tick. */
};

#define ADDRESS_MASK ((UINT64_C(1) << ADDRESS_BITS) - 1)

/* A slot has a file's address, and above it the top of its key. Threads share the slots without a lock. */
static struct table {
    size_t set_count, used;
    struct table *older; /* The one that this replaced, whose entries move here as they are used. */
    uint64_t (*sets)[WAYS];
} * current;

void lk_path_cache_reset(void)
{
    current = NULL;
}

static uint64_t fingerprint(const struct stat *status)
{
    uint64_t changed = (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
    return lk_mix(lk_mix(lk_mix(LK_MIXER, status->st_dev), status->st_ino), changed) ?: 1;
}

bool lk_path_cache_confirms(const struct lk_file *file, const struct stat *status)
{
    return LK_LOAD_RELAXED(file->fingerprint) == fingerprint(status);
}

bool lk_changed_recently(const struct stat *status, uint64_t further_ns)
{
    uint64_t changed = (uint64_t)status->st_ctim.tv_sec * 1000000000 + (uint64_t)status->st_ctim.tv_nsec;
    uint64_t lag = status->st_ctim.tv_nsec ? FILE_TIME_LAG_NS : 1000000000;
    return changed + lag + further_ns >= lk_clock_ns(CLOCK_REALTIME);
}

/* The key's slot, or else an empty one, or else one to take over. */
static uint64_t *slot_of(const struct table *table, uint64_t key)
{
    uint64_t *set = table->sets[key & (table->set_count - 1)];
    for (int way = 0; way < WAYS; way++) {
        uint64_t slot = LK_LOAD_RELAXED(set[way]);
        if (!slot || !((slot ^ key) & ~ADDRESS_MASK))
            return &set[way];
    }
    return &set[(key >> 32) % WAYS];
}

static struct table *grow(struct table *full)
{
    size_t set_count = full ? GROWTH * full->set_count : FIRST_SETS;
    struct table *table = lk_heap_alloc(sizeof *table);
    if (!table || !(table->sets = lk_heap_alloc(set_count * sizeof *table->sets)))
        return full;
    table->set_count = set_count;
    table->older = full;
    return __sync_bool_compare_and_swap(&current, full, table) ? table : full;
}

static void put(uint64_t key, struct lk_file *file)
{
    struct table *table = __atomic_load_n(&current, __ATOMIC_ACQUIRE);
    if (!table || LK_LOAD_RELAXED(table->used) >= table->set_count * WAYS / 2)
        table = grow(table);
    uint64_t *slot = table && (uintptr_t)file <= ADDRESS_MASK ? slot_of(table, key) : NULL;
    if (slot && !__atomic_exchange_n(slot, (key & ~ADDRESS_MASK) | (uintptr_t)file, __ATOMIC_RELEASE))
        LK_ADD_RELAXED(table->used, 1);
}

struct lk_file *lk_path_cache_find(uint64_t key)
{
    const struct table *newest = __atomic_load_n(&current, __ATOMIC_ACQUIRE);
    for (const struct table *table = newest; table; table = table->older) {
        uint64_t slot = __atomic_load_n(slot_of(table, key), __ATOMIC_ACQUIRE);
        struct lk_file *file = (struct lk_file *)(slot & ADDRESS_MASK);
        if (!file || ((slot ^ key) & ~ADDRESS_MASK))
            continue;
        if (table != newest)
            put(key, file);
        return LK_LOAD_RELAXED(file->fingerprint) ? file : NULL;
    }
    return NULL;
}

void lk_path_cache_remember(uint64_t key, struct lk_file *file, const struct stat *status)
{
    if (!key || !file->modules || LK_LOAD_RELAXED(file->is_folded))
        return;
    bool is_settled = !lk_changed_recently(status, 0);
    LK_STORE_RELAXED(file->fingerprint, is_settled ? fingerprint(status) : 0);
    if (is_settled)
        put(key, file);
}

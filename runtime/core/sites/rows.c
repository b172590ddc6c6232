/* The rows in which sampled calls are counted. A site gets one for each of its first files, and one for the rest. */
#include "core/sites/store.h"
#include "core/spool/spool.h"

enum {
    COSTLY_SHARE = 16, /* A call that takes this part of its site's time so far gets a row for its file even so. */
    /* So does one each time the site's samples have grown by this part, to show which kinds of file it uses later. */
    EXAMPLE_SHARE = 8,
};

/* What the rows that differ only in their file have in common. */
struct site_files {
    uint32_t count;
    uint64_t ticks, samples, next_example;
    struct lk_spool_site *latest;
};

static uint64_t hash_of(const struct lk_site_key *key)
{
    uint64_t hash = lk_site_hash(key->kind << 24 | key->time_class << 16 | key->has_failed, 0);
    hash = lk_site_hash(hash, (uint64_t)key->function << 32 | key->mpi_site);
    return lk_site_hash(hash, (uint64_t)key->stack << 32 | key->name);
}

static struct site_files *files_of(struct lk_site_store *store, struct lk_site_key key)
{
    key.name = 0;
    uint64_t hash = ~hash_of(&key);
    struct site_files *files = lk_map_get(&store->known, hash);
    if (files || !(files = lk_heap_alloc(sizeof *files)))
        return files;
    return lk_site_store_put(store, hash, files) ? files : NULL;
}

static struct lk_spool_site *add_row(struct lk_site_store *store, const struct lk_site_key *key)
{
    struct lk_spool_site *row = lk_spool_alloc(sizeof *row);
    if (!row || !lk_site_store_put(store, hash_of(key), row))
        return NULL;
    row->key = *key;
    lk_site_store_publish(store, &row->object, LK_OBJECT_SITE);
    return row;
}

static struct lk_spool_site *row_of(struct lk_site_store *store, struct site_files *files, struct lk_site_key key,
                                    uint64_t ticks)
{
    if (files->latest && files->latest->key.name == key.name)
        return files->latest;
    struct lk_spool_site *row = lk_map_get(&store->known, hash_of(&key));
    if (row || !key.name)
        return row ?: add_row(store, &key);
    bool has_room = store->file_count < LK_MAX_FILES_OF_SITES && lk_spool_pressure() == LK_ROOM_FOR_FILES;
    if (has_room && (files->count < LK_MAX_FILES_OF_SITE || ticks > files->ticks / COSTLY_SHARE ||
                     files->samples >= files->next_example)) {
        files->next_example = files->samples + files->samples / EXAMPLE_SHARE;
        files->count++;
        store->file_count++;
        return add_row(store, &key);
    }
    key.name = LK_OTHER_FILES_SERIAL;
    return lk_map_get(&store->known, hash_of(&key)) ?: add_row(store, &key);
}

struct lk_spool_site *lk_site_row(struct lk_site_store *store, struct lk_site_key key, uint64_t ticks)
{
    struct site_files *files = files_of(store, key);
    if (!files)
        return NULL;
    files->latest = row_of(store, files, key, ticks);
    files->ticks += ticks;
    files->samples++;
    return files->latest;
}

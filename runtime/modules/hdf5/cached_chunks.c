#include "modules/hdf5/cached_chunks.h"

#include "modules/hdf5/account.h"

#include <stdlib.h>
#include <sys/param.h>

/* Each open may ask for another size. */
static uint64_t cache_size(const struct lk_h5_api *api, lk_hid id)
{
    size_t bytes = 0;
    lk_hid list = api->H5Dget_access_plist(id);
    if (list >= 0) {
        api->H5Pget_chunk_cache(list, NULL, &bytes, NULL);
        api->H5Pclose(list);
    }
    return bytes;
}

void lk_h5_note_cached_chunks(struct lk_h5_library *library, struct lk_h5_dataset *dataset, lk_hid id, uint64_t bytes)
{
    if (LK_UNLIKELY(LK_LOAD_RELAXED(dataset->cache_size) == LK_H5_UNKNOWN))
        LK_STORE_RELAXED(dataset->cache_size, cache_size(&library->api, id));
    uint64_t chunk = dataset->chunk_points * dataset->element_size, capacity = LK_LOAD_RELAXED(dataset->cache_size);
    uint64_t limit = MIN(capacity, MAX(LK_LOAD_RELAXED(dataset->points) * dataset->element_size, chunk));
    if (chunk > capacity || LK_LOAD_RELAXED(dataset->cached_bytes) >= limit)
        return;
    struct lk_h5_tables *tables = lk_h5_lock(library);
    /* A file that is written through MPI-IO has no cache. */
    if (dataset->cached_bytes ||
        (dataset->file != tables->parallel_file && lk_map_put(&tables->cached, (uintptr_t)dataset, dataset)))
        LK_STORE_RELAXED(dataset->cached_bytes, MIN(dataset->cached_bytes + MAX(bytes, chunk), limit));
    lk_h5_unlock(library);
}

void lk_h5_forget_cached_chunks(struct lk_h5_library *library, struct lk_h5_dataset *dataset)
{
    lk_map_take(&lk_h5_lock(library)->cached, (uintptr_t)dataset);
    LK_STORE_RELAXED(dataset->cached_bytes, 0);
    lk_h5_unlock(library);
}

/* The dataset in that slot of the map, if it belongs to the file. */
static struct lk_h5_dataset *cached_in(const struct lk_map *cached, uint32_t slot, const struct lk_file *file)
{
    struct lk_h5_dataset *dataset = cached->slots[slot].value;
    return dataset && dataset->file == file ? dataset : NULL;
}

bool lk_h5_has_cached_chunks(struct lk_h5_library *library, const struct lk_file *file)
{
    const struct lk_map *cached = &lk_h5_lock(library)->cached;
    bool has_any = false;
    for (uint32_t slot = 0; cached->count && !has_any && slot <= cached->mask; slot++)
        has_any = cached_in(cached, slot, file);
    lk_h5_unlock(library);
    return has_any;
}

/* The time inside HDF5 goes to the datasets that have filters, if any has. That in storage goes to all. */
bool lk_h5_share_flush(struct lk_adapted_call *call, const struct lk_file *file)
{
    struct lk_h5_library *library = (struct lk_h5_library *)call->library;
    struct lk_map *cached = &lk_h5_lock(library)->cached;
    uint64_t all_bytes = 0, filtered_bytes = 0;
    for (uint32_t slot = 0; cached->count && slot <= cached->mask; slot++) {
        const struct lk_h5_dataset *dataset = cached_in(cached, slot, file);
        all_bytes += dataset ? dataset->cached_bytes : 0;
        filtered_bytes += dataset && dataset->filters ? dataset->cached_bytes : 0;
    }
    bool has_any = all_bytes, has_filters = filtered_bytes;
    uint64_t start = call->time.start, storage = call->time.storage, own = call->time.end - start - storage;
    /* Removing an entry may move another into its slot. */
    for (uint32_t slot = 0; all_bytes && slot <= cached->mask;) {
        struct lk_h5_dataset *dataset = cached_in(cached, slot, file);
        if (!dataset) {
            slot++;
            continue;
        }
        uint64_t bytes = dataset->cached_bytes, filtered = dataset->filters ? bytes : 0;
        struct lk_call_time share = {start, .storage = lk_take_share(&storage, bytes, all_bytes)};
        start += share.storage +
                 (has_filters ? lk_take_share(&own, filtered, filtered_bytes) : lk_take_share(&own, bytes, all_bytes));
        share.end = start;
        all_bytes -= bytes;
        filtered_bytes -= filtered;
        LK_STORE_RELAXED(dataset->cached_bytes, 0);
        lk_map_remove(cached, &cached->slots[slot]);
        lk_h5_count_deferred(call, dataset, share);
    }
    /* The map never shrinks, and each flush walks all of it. */
    if (!cached->count) {
        free(cached->slots);
        *cached = (struct lk_map){0};
    }
    lk_h5_unlock(library);
    return has_any;
}

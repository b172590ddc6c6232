#include "modules/hdf5/objects.h"

#include "modules/hdf5/paths.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { OPEN_FILE_SLOTS = 1024 };

/* HDF5 gives a file a number each time it is opened, and never reuses one. This is a slot of a cache by that number. */
struct lk_h5_open_file {
    uint64_t number;
    struct lk_file *file;
};

/* Where an object is. `file_number` is 0 if HDF5 would not say. */
struct location {
    uint64_t file_number, address;
    unsigned links;
};

static struct location locate(const struct lk_h5_api *api, lk_hid id)
{
    /* How H5O_info1_t and H5O_info2_t begin. */
    union {
        struct {
            uint64_t file_number, address;
            unsigned type, links;
        } old;
        struct {
            uint64_t file_number, token[2];
            unsigned type, links;
        } new;
        char room[512];
    } info = {.room = {0}};
    if ((api->H5Oget_info3 ?: api->H5Oget_info2)(id, &info, LK_H5_INFO_BASIC) < 0)
        return (struct location){0};
    if (!api->H5Oget_info3)
        return (struct location){info.old.file_number, info.old.address, info.old.links};
    return (struct location){info.new.file_number, lk_h5_token_address(info.new.token), info.new.links};
}

static struct lk_file *file_by_name(const struct lk_h5_api *api, lk_hid object, bool may_have_prefix)
{
    char name[PATH_MAX];
    return api->H5Fget_name(object, name, sizeof name) > 0 ? lk_library_file(name, may_have_prefix) : NULL;
}

/* HDF5 keeps a name as it was given, so it is resolved only once for each open: the working directory may change. */
static struct lk_file *file_at(struct lk_h5_library *library, lk_hid object, uint64_t file_number, bool is_parallel)
{
    struct lk_h5_tables *tables = lk_h5_lock(library);
    tables->open_files = tables->open_files ?: calloc(OPEN_FILE_SLOTS, sizeof *tables->open_files);
    struct lk_h5_open_file *entry =
        tables->open_files && file_number ? &tables->open_files[file_number % OPEN_FILE_SLOTS] : NULL;
    struct lk_file *file = entry && entry->number == file_number ? entry->file : NULL;
    bool may_have_prefix = is_parallel || tables->parallel_file;
    lk_h5_unlock(library);
    if (!file && (file = file_by_name(&library->api, object, may_have_prefix)) && entry) {
        lk_h5_lock(library);
        *entry = (struct lk_h5_open_file){file_number, file};
        lk_h5_unlock(library);
    }
    return file;
}

struct lk_file *lk_h5_file_opened(struct lk_h5_library *library, lk_hid id, lk_hid access_list, bool *is_parallel)
{
    const struct lk_h5_api *api = &library->api;
    struct lk_h5_error_state errors = lk_h5_suppress_errors(api);
    *is_parallel = access_list && api->H5Pget_fapl_mpio && api->H5Pget_fapl_mpio(access_list, NULL, NULL) >= 0;
    struct lk_file *file = file_at(library, id, locate(api, id).file_number, *is_parallel);
    lk_h5_restore_errors(api, &errors);
    if (file) {
        struct lk_h5_tables *tables = lk_h5_lock(library);
        tables->parallel_file = *is_parallel ? file : tables->parallel_file;
        lk_map_put(&tables->files, (uint64_t)id, file);
        lk_h5_unlock(library);
    }
    return file;
}

struct lk_file *lk_h5_file_containing(struct lk_h5_library *library, lk_hid object)
{
    struct lk_h5_tables *tables = lk_h5_lock(library);
    struct lk_file *file = lk_map_get(&tables->files, (uint64_t)object);
    /* Locating an object may read its header, which in a parallel file can be a collective operation. */
    bool may_read = !tables->parallel_file;
    lk_h5_unlock(library);
    if (file)
        return file;
    struct lk_h5_error_state errors = lk_h5_suppress_errors(&library->api);
    file = file_at(library, object, may_read ? locate(&library->api, object).file_number : 0, false);
    lk_h5_restore_errors(&library->api, &errors);
    return file;
}

/* adopt_name sets `exists` in a record whose rows it has given to a real name. Such a record is not used again. */
static struct lk_file *unnamed_record(const struct lk_file *file, uint64_t address)
{
    static unsigned repeats;
    char path[64];
    snprintf(path, sizeof path, "<UNNAMED %" PRIu64 ">", address);
    struct lk_file *record = lk_variable_name(file, path);
    if (!record->exists)
        return record;
    snprintf(path, sizeof path, "<UNNAMED %" PRIu64 ".%u>", address, __atomic_add_fetch(&repeats, 1, __ATOMIC_RELAXED));
    return lk_variable_name(file, path);
}

static void adopt_name(struct lk_h5_library *library, struct lk_h5_dataset *dataset, const char *path)
{
    struct lk_file *named = lk_variable_name(dataset->file, path);
    lk_h5_lock(library);
    struct lk_file *unnamed = dataset->record;
    if (dataset->is_unnamed && named->modules && unnamed->modules && !unnamed->is_folded) {
        lk_file_rename(unnamed, named);
        unnamed->exists = true;
    }
    dataset->record = named;
    dataset->is_unnamed = false;
    lk_h5_unlock(library);
}

void lk_h5_dataset_linked(struct lk_h5_library *library, struct lk_h5_dataset *dataset, lk_hid id)
{
    char path[PATH_MAX];
    struct lk_h5_error_state errors = lk_h5_suppress_errors(&library->api);
    if (lk_h5_find_path(&library->api, id, path))
        adopt_name(library, dataset, path);
    lk_h5_restore_errors(&library->api, &errors);
}

/* Other threads may be reading the field. Its value seldom changes, so this seldom writes. */
static void update(uint64_t *field, uint64_t value)
{
    if (LK_LOAD_RELAXED(*field) != value)
        LK_STORE_RELAXED(*field, value);
}

void lk_h5_measure_space(const struct lk_h5_api *api, struct lk_h5_dataset *dataset, lk_hid space)
{
    int dimensions = api->H5Sget_simple_extent_ndims(space);
    int64_t points = api->H5Sget_simple_extent_npoints(space);
    update(&dataset->dimensions, (uint64_t)MAX(dimensions, 0));
    update(&dataset->points, (uint64_t)MAX(points, 0));
    update(&dataset->described_in, 0);
}

void lk_h5_measure(const struct lk_h5_api *api, struct lk_h5_dataset *dataset, lk_hid id)
{
    struct lk_h5_error_state errors = lk_h5_suppress_errors(api);
    lk_hid space = api->H5Dget_space(id);
    lk_h5_measure_space(api, dataset, space);
    api->H5Sclose(space);
    lk_h5_restore_errors(api, &errors);
}

/* Asking for the space of a virtual dataset opens its sources and can resize it, so that is left to the program. */
static void describe(const struct lk_h5_api *api, struct lk_h5_dataset *dataset, lk_hid id)
{
    lk_hid type = api->H5Dget_type(id), list = api->H5Dget_create_plist(id);
    uint64_t chunk[LK_H5_MAX_DIMENSIONS], chunk_points = 1;
    int layout = api->H5Pget_layout(list);
    int count = layout == LK_H5D_CHUNKED ? api->H5Pget_chunk(list, LK_H5_MAX_DIMENSIONS, chunk) : 0;
    int filters = count > 0 ? api->H5Pget_nfilters(list) : 0;
    for (int i = 0; i < count; i++)
        chunk_points *= chunk[i];
    for (int i = 0; i < LK_SHAPE_DIMENSIONS; i++)
        update(&dataset->chunk[i], i < count ? chunk[count - 1 - i] : 0);
    update(&dataset->chunk_points, chunk_points);
    update(&dataset->filters, (uint64_t)MAX(filters, 0));
    update(&dataset->cache_size, LK_H5_UNKNOWN);
    update(&dataset->element_size, api->H5Tget_size(type));
    if (dataset->is_virtual != (layout == LK_H5D_VIRTUAL))
        dataset->is_virtual = layout == LK_H5D_VIRTUAL;
    api->H5Tclose(type);
    api->H5Pclose(list);
    if (!dataset->is_virtual)
        lk_h5_measure(api, dataset, id);
}

/*
 * Returns the dataset that was last seen at this location, or NULL if another may have taken its place. That is so if
 * the file has been closed since; the caller then goes by the name. But a name cannot identify a dataset that has none,
 * or one with several hard links, so for those the location decides.
 */
static struct lk_h5_dataset *find_earlier_dataset(struct lk_h5_library *library, uint64_t key,
                                                  const struct location *location)
{
    struct lk_h5_dataset *dataset = lk_map_get(&lk_h5_lock(library)->locations, key);
    if (dataset && LK_LOAD_RELAXED(dataset->file_number) != location->file_number && location->links <= 1 &&
        !dataset->is_unnamed)
        dataset = NULL;
    lk_h5_unlock(library);
    return dataset;
}

/* Reuses the struct of the location's earlier dataset, unless an open id still refers to it. */
static struct lk_h5_dataset *store_dataset(struct lk_h5_library *library, uint64_t key,
                                           const struct lk_h5_dataset *fresh)
{
    struct lk_h5_tables *tables = lk_h5_lock(library);
    struct lk_h5_dataset *dataset = lk_map_get(&tables->locations, key);
    if (!dataset || dataset->ids)
        dataset = malloc(sizeof *dataset);
    if (dataset) {
        *dataset = *fresh;
        lk_map_put(&tables->locations, key, dataset);
    }
    lk_h5_unlock(library);
    return dataset;
}

static struct lk_h5_dataset *identify(struct lk_h5_library *library, lk_hid id, enum lk_h5_origin origin)
{
    const struct lk_h5_api *api = &library->api;
    struct location location = locate(api, id);
    struct lk_file *file = file_at(library, id, location.file_number, false);
    if (!file)
        return NULL;
    char path[PATH_MAX];
    uint64_t key = file->id + location.address;
    struct lk_h5_dataset *dataset =
        location.file_number && !(origin & LK_H5_NEW) ? find_earlier_dataset(library, key, &location) : NULL;
    if (dataset) {
        LK_STORE_RELAXED(dataset->file_number, location.file_number);
        if (dataset->is_unnamed && origin == LK_H5_NAMED && lk_h5_find_path(api, id, path))
            adopt_name(library, dataset, path);
        return dataset;
    }
    bool is_named =
        file->modules &&
        (origin & LK_H5_UNNAMED
             ? !(origin & LK_H5_NEW) && lk_h5_search_path(library, id, location.file_number, location.address, path)
             : lk_h5_find_path(api, id, path));
    struct lk_h5_dataset fresh = {is_named ? lk_variable_name(file, path) : unnamed_record(file, location.address),
                                  file, .points = LK_H5_UNKNOWN, .file_number = location.file_number,
                                  .is_unnamed = !is_named && file->modules};
    return store_dataset(library, key, &fresh);
}

struct lk_h5_dataset *lk_h5_dataset_opened(struct lk_h5_library *library, lk_hid id, enum lk_h5_origin origin)
{
    struct lk_h5_error_state errors = lk_h5_suppress_errors(&library->api);
    struct lk_h5_dataset *dataset = identify(library, id, origin);
    if (dataset && dataset->record->modules & LK_MODULE_H5D)
        describe(&library->api, dataset, id);
    lk_h5_restore_errors(&library->api, &errors);
    if (dataset) {
        struct lk_h5_tables *tables = lk_h5_lock(library);
        LK_STORE_RELAXED(dataset->ids, dataset->ids + lk_map_put(&tables->datasets, (uint64_t)id, dataset));
        lk_h5_unlock(library);
    } else {
        lk_lose_call();
    }
    return dataset;
}

struct lk_h5_dataset *lk_h5_dataset_of(struct lk_h5_library *library, lk_hid id)
{
    struct lk_h5_dataset *dataset = lk_map_get(&lk_h5_lock(library)->datasets, (uint64_t)id);
    lk_h5_unlock(library);
    if (LK_LIKELY(dataset) || library->api.H5Iget_type(id) != LK_H5I_DATASET)
        return dataset;
    return lk_h5_dataset_opened(library, id, LK_H5_NAMED);
}

void lk_h5_look_up(struct lk_h5_library *library, lk_hid id, struct lk_h5_dataset **dataset, struct lk_file **file)
{
    struct lk_h5_tables *tables = lk_h5_lock(library);
    *dataset = lk_map_get(&tables->datasets, (uint64_t)id);
    *file = *dataset ? NULL : lk_map_get(&tables->files, (uint64_t)id);
    lk_h5_unlock(library);
}

void lk_h5_forget(struct lk_h5_library *library, lk_hid id)
{
    struct lk_h5_tables *tables = lk_h5_lock(library);
    struct lk_h5_dataset *dataset = lk_map_take(&tables->datasets, (uint64_t)id);
    if (dataset)
        LK_STORE_RELAXED(dataset->ids, dataset->ids - 1);
    lk_map_take(&tables->files, (uint64_t)id);
    lk_h5_unlock(library);
}

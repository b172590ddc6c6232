#include "modules/hdf5/paths.h"

#include "core/process.h"

#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_SOFT_LINKS = 16, FREE_SEARCH_TICKS = 1 << 29, SEARCH_SHARE = 32 };
enum { BY_NAME = 0, IN_ANY_ORDER = 2, HARD_LINK = 0 };

/* H5L_info1_t, which has an address in place of the token, and H5L_info2_t. */
struct link {
    int type;
    int64_t creation_order;
    int encoding;
    uint64_t token[2];
};

struct path_index {
    struct lk_map paths;
    bool has_tokens;
};

/* Rewrites the first soft link in an absolute path of PATH_MAX bytes; false if it has none. */
static bool follow_soft_link(const struct lk_h5_api *api, lk_hid id, char *path)
{
    char target[PATH_MAX];
    for (char *start = path, *end; *start; start = end) {
        end = strchrnul(start + 1, '/');
        char separator = *end;
        *end = *target = target[PATH_MAX - 1] = '\0';
        /* The value of an external link begins with a zero byte. */
        bool is_soft = api->H5Lget_val(id, path, target, PATH_MAX - 1, LK_H5_DEFAULT) >= 0 && *target;
        *end = separator;
        char *kept = *target == '/' ? path : start + 1;
        size_t length = strlen(target);
        if (is_soft && kept + length + strlen(end) < path + PATH_MAX) {
            memmove(kept + length, end, strlen(end) + 1);
            memcpy(kept, target, length);
            return true;
        }
    }
    return false;
}

/* Drops the empty and "." parts of an absolute path. HDF5 gives ".." no meaning. */
static void normalize(char *path)
{
    char *out = path;
    for (const char *at = path, *end; *at; at = end) {
        end = strchrnul(at + 1, '/');
        size_t length = (size_t)(end - at);
        if (length > 2 || (length == 2 && at[1] != '.'))
            out = (char *)memmove(out, at, length) + length;
    }
    *out = '\0';
}

bool lk_h5_find_path(const struct lk_h5_api *api, lk_hid id, char *path)
{
    long length = api->H5Iget_name(id, path, PATH_MAX);
    if (length <= 0 || length >= PATH_MAX || *path != '/')
        return false;
    normalize(path);
    for (int i = 0; i < MAX_SOFT_LINKS && follow_soft_link(api, id, path); i++)
        normalize(path);
    return true;
}

static int add_link(lk_hid group __attribute__((unused)), const char *name, const struct link *link,
                    struct path_index *path_index)
{
    uint64_t address = path_index->has_tokens ? lk_h5_token_address(link->token) : link->token[0];
    if (link->type != HARD_LINK || lk_map_get(&path_index->paths, address))
        return 0;
    char *copy = strdup(name);
    if (copy && !lk_map_put(&path_index->paths, address, copy))
        free(copy);
    return 0;
}

static void free_paths(struct lk_map *paths)
{
    for (size_t i = 0; paths->slots && i <= paths->mask; i++)
        free(paths->slots[i].value);
    free(paths->slots);
}

/* Maps the address of each object in the file to a path. The index replaces that of the previous file. */
static void index_file(struct lk_h5_library *library, lk_hid id, uint64_t file_number)
{
    const struct lk_h5_api *api = &library->api;
    typeof(api->H5Lvisit_by_name) visit = api->H5Lvisit_by_name2 ?: api->H5Lvisit_by_name;
    struct path_index path_index = {.has_tokens = api->H5Lvisit_by_name2};
    uint64_t start = lk_now();
    if (visit)
        visit(id, "/", BY_NAME, IN_ANY_ORDER, add_link, &path_index, LK_H5_DEFAULT);
    struct lk_h5_tables *tables = lk_h5_lock(library);
    struct lk_map old = tables->paths;
    tables->paths = path_index.paths;
    tables->indexed_file_number = file_number;
    tables->search_ticks += lk_now() - start;
    lk_h5_unlock(library);
    free_paths(&old);
}

/*
 * Indexing reads every group of the file, so beyond a first allowance it may take only a small share of the run's time.
 * A parallel file is never indexed: the reads can be collective, and the other ranks may not take part.
 */
bool lk_h5_search_path(struct lk_h5_library *library, lk_hid id, uint64_t file_number, uint64_t address, char *path)
{
    uint64_t allowed = FREE_SEARCH_TICKS + (lk_now() - lk_process.image->start.ticks) / SEARCH_SHARE;
    struct lk_h5_tables *tables = lk_h5_lock(library);
    if (tables->indexed_file_number != file_number && !tables->parallel_file && tables->search_ticks <= allowed) {
        lk_h5_unlock(library);
        index_file(library, id, file_number);
        lk_h5_lock(library);
    }
    const char *found = tables->indexed_file_number == file_number ? lk_map_get(&tables->paths, address) : NULL;
    bool is_found = found && snprintf(path, PATH_MAX, "/%s", found) < PATH_MAX;
    lk_h5_unlock(library);
    return is_found;
}

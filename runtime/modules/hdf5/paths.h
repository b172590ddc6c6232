/* The paths of datasets within their files. `path` has PATH_MAX bytes. Call these with errors suppressed. */
#ifndef LK_MODULES_HDF5_PATHS_H
#define LK_MODULES_HDF5_PATHS_H

#include "modules/hdf5/libraries.h"

/* For an id that was opened by name. Soft links are resolved, so all processes get the same path. */
bool lk_h5_find_path(const struct lk_h5_api *api, lk_hid id, char *path);

/* For an id that was opened by address. Returns false if it has no path, or the search would cost too much. */
bool lk_h5_search_path(struct lk_h5_library *library, lk_hid id, uint64_t file_number, uint64_t address, char *path);

/* In HDF5's own format, a token is the address and then zeros. */
static inline uint64_t lk_h5_token_address(const uint64_t *token)
{
    return token[0] + 0x9e3779b97f4a7c15 * token[1];
}

#endif

/* The paths of datasets within their files. `path` has PATH_MAX bytes. Call these while HDF5 is hushed. */
#ifndef LK_MODULES_HDF5_PATHS_H
#define LK_MODULES_HDF5_PATHS_H

#include "modules/hdf5/libraries.h"

/* For an id that was opened by name: the path that all processes agree on, whatever soft links they came by. */
bool lk_h5_find_path(const struct lk_h5_api *api, lk_hid id, char *path);

/* For one that was opened by address. False if it has no path, or that would cost too much. */
bool lk_h5_search_path(struct lk_h5_library *library, lk_hid id, uint64_t opening, uint64_t address, char *path);

/* In HDF5's own format, a token is the address and then zeros. */
static inline uint64_t lk_h5_token_address(const uint64_t *token)
{
    return token[0] + 0x9e3779b97f4a7c15 * token[1];
}

#endif

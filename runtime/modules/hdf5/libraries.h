/* What the adapter keeps for each copy of HDF5, which has ids of its own. */
#ifndef LK_MODULES_HDF5_LIBRARIES_H
#define LK_MODULES_HDF5_LIBRARIES_H

#include "core/adapters/adapter.h"
#include "core/handle_map.h"
#include "modules/hdf5/api.h"

/* What one process knows of a library's objects. A fork child starts afresh. */
struct lk_h5_tables {
    uint64_t epoch;
    struct lk_map datasets, files; /* By id: struct lk_h5_dataset and struct lk_file. */
    struct lk_map locations;       /* struct lk_h5_dataset, by file and address. */
    struct lk_map cached;          /* The datasets that have chunks waiting in their cache, by their own address. */
    struct lk_h5_open_file *open_files;
    struct lk_map paths; /* By address, for the file with the number below. */
    uint64_t indexed_file_number, search_ticks;
    const struct lk_file *parallel_file; /* The latest that was opened through MPI-IO, or NULL. */
};

struct lk_h5_library {
    struct lk_library common;
    struct lk_h5_api api;
    struct lk_h5_tables tables;
};

bool lk_h5_examine(struct lk_library *common);

/* Guards `tables`. Never call HDF5 while holding it. */
struct lk_h5_tables *lk_h5_lock(struct lk_h5_library *library);

static inline void lk_h5_unlock(struct lk_h5_library *library)
{
    lk_library_unlock(&library->common);
}

/*
 * From lk_h5_suppress_errors to lk_h5_restore_errors, our calls of HDF5 may fail without printing anything, changing
 * the error stack or calling the program's handler.
 */
struct lk_h5_error_state {
    void *handler, *context;
    lk_hid stack;
    unsigned is_v2;
};

struct lk_h5_error_state lk_h5_suppress_errors(const struct lk_h5_api *api);
void lk_h5_restore_errors(const struct lk_h5_api *api, const struct lk_h5_error_state *errors);

#endif

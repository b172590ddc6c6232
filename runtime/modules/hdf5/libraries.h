/*
 * The copies of HDF5 in this process. Python packages bring their own, so there may be several, each with its own ids.
 * HDF5 is never called from a signal handler, so the adapter may use malloc and locks.
 */
#ifndef LK_MODULES_HDF5_LIBRARIES_H
#define LK_MODULES_HDF5_LIBRARIES_H

#include "core/handle_map.h"
#include "modules/hdf5/api.h"

#include <link.h>

/* What one process knows of a library's objects. A fork child starts afresh. */
struct lk_h5_tables {
    uint64_t epoch;
    struct lk_map datasets, files; /* By id: struct lk_h5_dataset and struct lk_file. */
    struct lk_map locations;       /* struct lk_h5_dataset, by file and address. */
    struct lk_h5_open_file *open_files;
    struct lk_map paths; /* By address, for the file with the number below. */
    uint64_t indexed_file_number, search_ticks;
    bool has_parallel_file, has_warned;
};

struct lk_h5_library {
    struct link_map object; /* Its l_ld is NULL in an unused entry. */
    void *next[LK_H5_FUNCTION_COUNT];
    struct lk_h5_api api;
    bool is_supported;
    char version[40];
    uint64_t lock; /* The epoch of the process whose thread holds it. */
    struct lk_h5_tables tables;
};

/* The library that a call would have reached without us, given its return address; NULL if none is loaded. */
struct lk_h5_library *lk_h5_library_for(uintptr_t caller, enum lk_h5_function function);

/* Guards `tables`. Never call HDF5 while holding it. */
struct lk_h5_tables *lk_h5_lock(struct lk_h5_library *library);

static inline void lk_h5_unlock(struct lk_h5_library *library)
{
    __atomic_store_n(&library->lock, 0, __ATOMIC_RELEASE);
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

/* The functions of HDF5 that are wrapped, those that the adapter calls, and the constants that go with them. */
#ifndef LK_MODULES_HDF5_API_H
#define LK_MODULES_HDF5_API_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef int64_t lk_hid;

enum { LK_H5_DEFAULT = 0, LK_H5_MAX_DIMENSIONS = 32, LK_H5_INFO_BASIC = 1, LK_H5_COLLECTIVE = 1, LK_H5I_DATASET = 5 };
enum { LK_H5S_ALL, LK_H5S_BLOCK, LK_H5S_PLIST }; /* Ids that stand in for a dataspace. */
enum { LK_H5S_POINTS = 1, LK_H5S_HYPERSLABS };
enum { LK_H5D_CHUNKED = 2, LK_H5D_VIRTUAL };

/* clang-format off */

/*
 * X(name, action, first). The arguments that matter begin at index `first`: an asynchronous form takes its caller's
 * file, function and line before them.
 */
#define LK_H5_WITH_ASYNC(X, name, action) X(name, action, 0) X(name##_async, action, 3)
#define LK_H5_WRAPPED(X) \
    LK_H5_WITH_ASYNC(X, H5Fcreate, FILE_CREATE) \
    LK_H5_WITH_ASYNC(X, H5Fopen, FILE_OPEN) \
    LK_H5_WITH_ASYNC(X, H5Freopen, FILE_REOPEN) \
    LK_H5_WITH_ASYNC(X, H5Fflush, FILE_FLUSH) \
    LK_H5_WITH_ASYNC(X, H5Fclose, CLOSE) \
    X(H5Dcreate1, CREATE_DEPRECATED, 0) X(H5Dcreate2, CREATE, 0) X(H5Dcreate_async, CREATE, 3) \
    X(H5Dcreate_anon, CREATE_UNNAMED, 0) X(H5Olink, LINK, 0) \
    X(H5Dopen1, OPEN_DEPRECATED, 0) X(H5Dopen2, OPEN, 0) X(H5Dopen_async, OPEN, 3) \
    LK_H5_WITH_ASYNC(X, H5Oopen, OPEN) \
    LK_H5_WITH_ASYNC(X, H5Oopen_by_idx, OPEN) \
    X(H5Oopen_by_addr, OPEN_UNNAMED, 0) X(H5Oopen_by_token, OPEN_UNNAMED, 0) \
    X(H5Rdereference1, OPEN_UNNAMED, 0) X(H5Rdereference2, OPEN_UNNAMED, 0) \
    LK_H5_WITH_ASYNC(X, H5Ropen_object, OPEN_UNNAMED) \
    LK_H5_WITH_ASYNC(X, H5Dread, READ) \
    LK_H5_WITH_ASYNC(X, H5Dwrite, WRITE) \
    LK_H5_WITH_ASYNC(X, H5Dread_multi, READ_MANY) \
    LK_H5_WITH_ASYNC(X, H5Dwrite_multi, WRITE_MANY) \
    X(H5Dread_chunk, READ_CHUNK, 0) X(H5Dread_chunk1, READ_CHUNK, 0) X(H5Dread_chunk2, READ_CHUNK_IF_IT_FITS, 0) \
    X(H5Dwrite_chunk, WRITE_CHUNK, 0) \
    LK_H5_WITH_ASYNC(X, H5Dset_extent, RESIZE) X(H5Dextend, RESIZE, 0) \
    LK_H5_WITH_ASYNC(X, H5Orefresh, RESIZE) X(H5Drefresh, RESIZE, 0) \
    LK_H5_WITH_ASYNC(X, H5Dget_space, GET_SPACE) \
    LK_H5_WITH_ASYNC(X, H5Oflush, FLUSH) X(H5Dflush, FLUSH, 0) \
    LK_H5_WITH_ASYNC(X, H5Dclose, CLOSE) \
    LK_H5_WITH_ASYNC(X, H5Oclose, CLOSE) \
    X(H5Idec_ref, CLOSE, 0) \
    LK_H5_WITH_ASYNC(X, H5Aread, ATTRIBUTE_READ) \
    LK_H5_WITH_ASYNC(X, H5Awrite, ATTRIBUTE_WRITE)

/* X(type, name, parameters). A library that lacks one of the first list is not profiled. */
#define LK_H5_NEEDED(X) \
    X(uint64_t, H5Aget_storage_size,          (lk_hid attribute)) \
    X(lk_hid,   H5Dget_access_plist,          (lk_hid dataset)) \
    X(lk_hid,   H5Dget_create_plist,          (lk_hid dataset)) \
    X(lk_hid,   H5Dget_space,                 (lk_hid dataset)) \
    X(lk_hid,   H5Dget_type,                  (lk_hid dataset)) \
    X(int,      H5Eauto_is_v2,                (lk_hid stack, unsigned *is_v2)) \
    X(int,      H5Eclear2,                    (lk_hid stack)) \
    X(int,      H5Eget_auto2,                 (lk_hid stack, void **handler, void **context)) \
    X(lk_hid,   H5Eget_current_stack,         (void)) \
    X(long,     H5Eget_num,                   (lk_hid stack)) \
    X(int,      H5Eset_auto2,                 (lk_hid stack, void *handler, void *context)) \
    X(int,      H5Eset_current_stack,         (lk_hid stack)) \
    X(long,     H5Fget_name,                  (lk_hid object, char *name, size_t size)) \
    X(long,     H5Iget_name,                  (lk_hid object, char *name, size_t size)) \
    X(int,      H5Iget_type,                  (lk_hid id)) \
    X(int,      H5Iis_valid,                  (lk_hid id)) \
    X(int,      H5Lget_val,                   (lk_hid place, const char *name, void *value, size_t size, lk_hid access)) \
    X(int,      H5Pclose,                     (lk_hid list)) \
    X(int,      H5Pget_chunk,                 (lk_hid list, int capacity, uint64_t *sizes)) \
    X(int,      H5Pget_chunk_cache,           (lk_hid list, size_t *slots, size_t *bytes, double *preemption)) \
    X(int,      H5Pget_layout,                (lk_hid list)) \
    X(int,      H5Pget_nfilters,              (lk_hid list)) \
    X(int,      H5Sclose,                     (lk_hid space)) \
    X(int,      H5Sget_regular_hyperslab,     (lk_hid space, uint64_t *start, uint64_t *stride, uint64_t *count, uint64_t *block)) \
    X(int64_t,  H5Sget_select_npoints,        (lk_hid space)) \
    X(int,      H5Sget_select_type,           (lk_hid space)) \
    X(int,      H5Sget_simple_extent_ndims,   (lk_hid space)) \
    X(int64_t,  H5Sget_simple_extent_npoints, (lk_hid space)) \
    X(int,      H5Sis_regular_hyperslab,      (lk_hid space)) \
    X(int,      H5Tclose,                     (lk_hid type)) \
    X(size_t,   H5Tget_size,                  (lk_hid type))

#define LK_H5_VISIT_PARAMETERS \
    (lk_hid place, const char *group, int index, int order, void *visitor, void *context, lk_hid access)
#define LK_H5_OPTIONAL(X) \
    X(int, H5Eget_auto1,     (void **handler, void **context)) \
    X(int, H5Eset_auto1,     (void *handler, void *context)) \
    X(int, H5Lvisit_by_name,  LK_H5_VISIT_PARAMETERS) \
    X(int, H5Lvisit_by_name2, LK_H5_VISIT_PARAMETERS) \
    X(int, H5Oget_info2,     (lk_hid object, void *info, unsigned fields)) \
    X(int, H5Oget_info3,     (lk_hid object, void *info, unsigned fields)) \
    X(int, H5Pget_dxpl_mpio, (lk_hid transfer, int *mode)) \
    X(int, H5Pget_fapl_mpio, (lk_hid access, void *communicator, void *info))

/* clang-format on */

#define LK_H5_POINTER(type, name, parameters) type(*name) parameters;

/* What a wrapped function does. Those before LK_H5_FILE_FLUSH return an id, and the rest an int. */
enum lk_h5_action {
    LK_H5_FILE_CREATE,
    LK_H5_FILE_OPEN,
    LK_H5_FILE_REOPEN,
    LK_H5_CREATE,
    LK_H5_CREATE_DEPRECATED,
    LK_H5_CREATE_UNNAMED,
    LK_H5_OPEN,
    LK_H5_OPEN_DEPRECATED,
    LK_H5_OPEN_UNNAMED,
    LK_H5_GET_SPACE,
    LK_H5_FILE_FLUSH,
    LK_H5_LINK,
    LK_H5_READ,
    LK_H5_WRITE,
    LK_H5_READ_MANY,
    LK_H5_WRITE_MANY,
    LK_H5_READ_CHUNK,
    LK_H5_READ_CHUNK_IF_IT_FITS,
    LK_H5_WRITE_CHUNK,
    LK_H5_RESIZE,
    LK_H5_FLUSH,
    LK_H5_CLOSE,
    LK_H5_ATTRIBUTE_READ,
    LK_H5_ATTRIBUTE_WRITE,
};

/* An entry's action has the index of its first argument above these bits. */
enum { LK_H5_FIRST_SHIFT = 8 };

/* HDF5 defines this, and tools that wrap HDF5 do not. */
#define LK_H5_MARKER "H5get_libversion"

extern struct lk_adapter lk_h5_adapter __attribute__((visibility("hidden")));

struct lk_h5_api {
    LK_H5_NEEDED(LK_H5_POINTER)
    LK_H5_OPTIONAL(LK_H5_POINTER)
};

#endif

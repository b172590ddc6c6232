/* From HDF5's ids to the records of their files and datasets. Call these only after a call on the id has succeeded. */
#ifndef LK_MODULES_HDF5_OBJECTS_H
#define LK_MODULES_HDF5_OBJECTS_H

#include "core/adapters/rows.h"
#include "modules/hdf5/libraries.h"

/* All ids of a dataset share this struct, which is never freed. */
struct lk_h5_dataset {
    struct lk_file *record, *file;
    uint64_t points, dimensions, element_size; /* The first is LK_H5_UNKNOWN until it has been asked for. */
    uint64_t chunk[LK_SHAPE_DIMENSIONS], chunk_points, filters;
    uint64_t cache_size, cached_bytes; /* See cached_chunks.h. The first is LK_H5_UNKNOWN until a write. */
    uint64_t described_in;             /* See struct lk_row_call. */
    uint64_t file_number;              /* HDF5's number for the open file in which it was last seen. */
    uint32_t ids;                      /* How many open ids refer to it. */
    bool is_virtual, is_unnamed;
};

#define LK_H5_UNKNOWN UINT64_MAX

/* Flags for how an id was obtained. It is unnamed if it was opened by address or reference, or is not linked yet. */
enum lk_h5_origin { LK_H5_NAMED, LK_H5_UNNAMED = 1, LK_H5_NEW = 2 };

/* These return NULL if the call could not be counted. */
struct lk_file *lk_h5_file_opened(struct lk_h5_library *library, lk_hid id, lk_hid access_list, bool *is_parallel);
struct lk_file *lk_h5_file_containing(struct lk_h5_library *library, lk_hid object);
struct lk_h5_dataset *lk_h5_dataset_opened(struct lk_h5_library *library, lk_hid id, enum lk_h5_origin origin);

/* NULL unless the id is a dataset's. One that we did not see being opened, as in a fork child, is adopted. */
struct lk_h5_dataset *lk_h5_dataset_of(struct lk_h5_library *library, lk_hid id);

/* Sets *dataset or *file to what a known id stands for, and the rest to NULL. It is safe for any id, even a closed one.
 */
void lk_h5_look_up(struct lk_h5_library *library, lk_hid id, struct lk_h5_dataset **dataset, struct lk_file **file);
void lk_h5_forget(struct lk_h5_library *library, lk_hid id);

/* Gives an unnamed dataset, and what was counted for it, the name that its id now has. */
void lk_h5_dataset_linked(struct lk_h5_library *library, struct lk_h5_dataset *dataset, lk_hid id);

/* These update the dataset's size: the first from its id, the second from a dataspace that the caller has. */
void lk_h5_measure(const struct lk_h5_api *api, struct lk_h5_dataset *dataset, lk_hid id);
void lk_h5_measure_space(const struct lk_h5_api *api, struct lk_h5_dataset *dataset, lk_hid space);

#endif

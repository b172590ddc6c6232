/* Counting in the tables `h5f` and `h5d`. A file or dataset of NULL counts nothing. */
#ifndef LK_MODULES_HDF5_ACCOUNT_H
#define LK_MODULES_HDF5_ACCOUNT_H

#include "modules/hdf5/objects.h"

/* A call that moves no data of a dataset. */
struct lk_h5_meta {
    int count, flag, bytes; /* The columns that it changes, or 0. */
    bool opens, closes;
    bool flushes_chunks; /* Those of all the file's datasets. */
};

#define LK_H5_OPENING(table) .count = LK_COL(table, opens), .opens = true
#define LK_H5_CLOSING(table) .closes = true

/* Before a call on one of the two. */
void lk_h5_label_call(struct lk_adapted_call *call, const struct lk_h5_dataset *dataset, struct lk_file *file);

void lk_h5_count_on_file(struct lk_adapted_call *call, struct lk_file *file, struct lk_h5_meta meta);
void lk_h5_count_on_dataset(struct lk_adapted_call *call, struct lk_h5_dataset *dataset, struct lk_h5_meta meta);

/* A dataset's share of a call on its file. */
void lk_h5_count_deferred(struct lk_adapted_call *call, struct lk_h5_dataset *dataset, struct lk_call_time time);

struct lk_h5_transfer {
    lk_hid id, memory_space, file_space, list;
    enum lekha_operation operation;
    bool is_chunk; /* A whole chunk as it is stored, with no spaces. */

    /* Set by lk_h5_measure_transfer, which takes a dataset that is already there. */
    struct lk_h5_dataset *dataset;
    struct lk_shape shape;
    unsigned selection; /* The column that counts its kind of selection, or 0. */
    bool is_size_unknown;
};

void lk_h5_measure_transfer(struct lk_h5_library *library, struct lk_h5_transfer *transfer);
void lk_h5_count_transfer(struct lk_adapted_call *call, const struct lk_h5_transfer *transfer,
                          struct lk_call_time time);

#endif

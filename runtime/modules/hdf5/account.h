/* Counting in the tables `h5f` and `h5d`. A file or dataset of NULL counts nothing. */
#ifndef LK_MODULES_HDF5_ACCOUNT_H
#define LK_MODULES_HDF5_ACCOUNT_H

#include "modules/hdf5/objects.h"

/* A call that moves no data of a dataset. */
struct lk_h5_meta {
    int count, flag, bytes; /* The columns that it changes, or 0. */
    bool opens, closes;
};

#define LK_H5_OPENING(table) .count = LK_COL(table, opens), .opens = true
#define LK_H5_CLOSING(table) .closes = true

void lk_h5_count_on_file(struct lk_file *file, const struct lk_span *span, struct lk_h5_meta meta, uint64_t bytes);
void lk_h5_count_on_dataset(const struct lk_h5_dataset *dataset, const struct lk_span *span, struct lk_h5_meta meta);

struct lk_h5_transfer {
    lk_hid dataset, memory_space, file_space, list;
    enum lekha_operation operation;
    bool is_chunk; /* A whole chunk as it is stored, with no spaces. */
};

void lk_h5_count_transfer(struct lk_h5_library *library, const struct lk_h5_transfer *transfer,
                          const struct lk_span *span);

#endif

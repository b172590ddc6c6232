/* A dataset of ranks x rows x values, in which each rank's rows are followed by zeros up to the widest rank. */
#ifndef LK_EXPORT_HDF5_PADDED_H
#define LK_EXPORT_HDF5_PADDED_H

#include "export/hdf5/objects.h"

/* Ranks are written in bands of this many, and a band in tiles of some of its rows. */
enum { LK_BAND_RANKS = 16 };

/* Starts zeroed but for `ranks` and `values`. Count all rows, open it, add the same rows, and close it. */
struct lk_padded {
    hsize_t ranks, values;
    hsize_t rows, widest, latest_rank, latest_rows;

    hid_t dataset;
    bool is_sparse;
    hsize_t tile_rows, band;
    struct lk_buffer held[LK_BAND_RANKS], tile; /* The rows of each rank of the band, as int64_t. */
};

/* Rows come by rising rank. */
void lk_padded_count(struct lk_padded *padded, hsize_t rank);
void lk_padded_open(struct lk_h5 *h5, struct lk_padded *padded, hid_t group, const char *name);
void lk_padded_add(struct lk_h5 *h5, struct lk_padded *padded, hsize_t rank, const int64_t *values);
void lk_padded_close(struct lk_h5 *h5, struct lk_padded *padded);

#endif

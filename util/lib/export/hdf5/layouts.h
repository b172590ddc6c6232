#ifndef LK_EXPORT_HDF5_LAYOUTS_H
#define LK_EXPORT_HDF5_LAYOUTS_H

#include "base/output.h"
#include "export/hdf5/objects.h"

/* A group for each table that has rows. */
void lk_h5_write_tables(struct lk_h5 *h5);

/* Loupe's datasets and, unless `symbols` is NULL, its .sym file. False if the log has no MPI data. */
bool lk_h5_write_loupe(struct lk_h5 *h5, struct lk_output *symbols);

#endif

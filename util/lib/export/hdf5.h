/* A log as an HDF5 file: every table, and Loupe's datasets of its MPI jobs. docs/hdf5.md gives the layout. */
#ifndef LK_EXPORT_HDF5_H
#define LK_EXPORT_HDF5_H

#include "base/output.h"
#include "model/log.h"

/* Whether the file may have Loupe's datasets, and so needs its symbols. */
bool lk_has_loupe_data(const struct lekha_log *log);

/* `symbols`, unless NULL, takes the text of Loupe's .sym file; none if there are no such datasets after all. */
enum lekha_status lk_write_hdf5(struct lekha_log *log, struct lk_output *output, struct lk_output *symbols);

#endif

/* Telling the files that an MPI library opens for itself from those of the program. */
#ifndef LK_MODULES_MPI_LIBRARY_FILES_H
#define LK_MODULES_MPI_LIBRARY_FILES_H

#include <stdint.h>

/* In an MPI-IO call, lk_mpi_leaf_id of its file; or LK_IN_MPI_INIT, during which every file is the library's; or 0. */
extern __thread uint64_t lk_mpi_leaf __attribute__((tls_model("initial-exec"), visibility("hidden")));

enum { LK_IN_MPI_INIT = 1 };

/* A hash of a file's name without its folder or a prefix such as "ufs:". */
uint64_t lk_mpi_leaf_id(const char *name);

#endif

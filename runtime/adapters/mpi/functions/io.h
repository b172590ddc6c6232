/* MPI-IO. ../functions.h explains the lists. */
#ifndef LK_ADAPTERS_MPI_FUNCTIONS_IO_H
#define LK_ADAPTERS_MPI_FUNCTIONS_IO_H

/* clang-format off */
#define LK_MPI_IO_TRANSFERS(X, c, COUNT)

#define LK_MPI_IO(X)
/* clang-format on */

#endif

/*
 * Where each rank's part of an ordered read or write begins. That depends on the sizes of the lower ranks, so the ranks
 * of a traced run exchange them.
 *
 * The messages travel on one communicator that lekha duplicates in MPI_Init. Making one later is not safe: it could use
 * up the library's supply, and MPI_Comm_create_group crashes MPICH 4.0 on a duplicated communicator and, in Open MPI,
 * sends messages that the program's wildcard receives can match.
 */
#ifndef LK_MODULES_MPI_ABI_ORDERED_H
#define LK_MODULES_MPI_ABI_ORDERED_H

#include "modules/mpi/abi/files.h"

/* Collective over MPI_COMM_WORLD; call it from MPI_Init, in all ranks or none. */
void lk_mpi_ordered_start(void);

/* Collective over `comm`, on which a file has just been opened. Returns the value for lk_mpi_file.ordered_tag. */
int lk_mpi_ordered_choose_tag(MPI_Comm comm);

/* Collective over the file's ranks, before an ordered call. Returns this rank's position, or -1 if it is unknown. */
int64_t lk_mpi_ordered_position(struct lk_mpi_file *open, uint64_t bytes);

#endif

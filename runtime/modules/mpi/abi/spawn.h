/* The wrappers of MPI_Comm_spawn and MPI_Comm_spawn_multiple. They bring the new processes into this run. */
#ifndef LK_MODULES_MPI_ABI_SPAWN_H
#define LK_MODULES_MPI_ABI_SPAWN_H

#include "modules/mpi/abi/abi.h"

int lk_mpi_wrap_spawn(const char *command, char **arguments, int count, MPI_Info info, int root, MPI_Comm comm,
                      MPI_Comm *made, int *errors);
int lk_mpi_wrap_spawn_multiple(int count, char **commands, char ***arguments, const int *counts, const MPI_Info *infos,
                               int root, MPI_Comm comm, MPI_Comm *made, int *errors);

#endif

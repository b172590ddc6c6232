/* Preloaded, this makes MPI_File_open fail under both its names. */
#include <mpi.h>

int PMPI_File_open(MPI_Comm comm, const char *name, int mode, MPI_Info info, MPI_File *file)
{
    (void)comm, (void)name, (void)mode, (void)info;
    *file = MPI_FILE_NULL;
    return MPI_ERR_IO;
}

extern typeof(PMPI_File_open) MPI_File_open __attribute__((alias("PMPI_File_open")));

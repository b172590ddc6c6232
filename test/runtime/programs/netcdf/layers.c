/* Each rank writes its row of a netCDF-4 variable, through HDF5 and MPI-IO, and then reads all of it. */
#include "../mpi/check.h"

#include <netcdf.h>
#include <netcdf_par.h>

enum { COLUMNS = 1 << 16 };

int main(int argc, char **argv)
{
    static double values[2 * COLUMNS];
    int rank, file, dimensions[2], grid;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    CHECK(!nc_create_par("f.nc", NC_NETCDF4, MPI_COMM_WORLD, MPI_INFO_NULL, &file));
    CHECK(!nc_def_dim(file, "y", 2, &dimensions[0]) && !nc_def_dim(file, "x", COLUMNS, &dimensions[1]));
    CHECK(!nc_def_var(file, "grid", NC_DOUBLE, 2, dimensions, &grid) && !nc_enddef(file));
    CHECK(!nc_put_vara_double(file, grid, (size_t[]){(size_t)rank, 0}, (size_t[]){1, COLUMNS}, values));
    CHECK(!nc_sync(file) && (rank || !nc_get_var_double(file, grid, values)));
    CHECK(!nc_close(file));
    return MPI_Finalize();
}

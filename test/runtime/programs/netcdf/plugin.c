/* A plugin for hdf5/host.c that saves so many bytes with netCDF. */
#include <netcdf.h>

int save(const char *name, int count)
{
    static const signed char values[100];
    int file, dimension, variable;
    return nc_create(name, NC_CLOBBER, &file) || nc_def_dim(file, "x", (size_t)count, &dimension) ||
           nc_def_var(file, "v", NC_BYTE, 1, &dimension, &variable) || nc_enddef(file) ||
           nc_put_var(file, variable, values) || nc_close(file);
}

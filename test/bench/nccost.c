/* Prints the nanoseconds of a 32-byte write to a variable: with netCDF, or if PARALLEL is defined, with PnetCDF. */
#ifdef PARALLEL
#include <pnetcdf.h>
#define NC(name) ncmpi_##name
typedef MPI_Offset length;
#else
#include <netcdf.h>
#define NC(name) nc_##name
typedef size_t length;
#endif

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

enum { ROUNDS = 1000, CALLS = 100 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

static void check(int status)
{
    if (status)
        exit(1);
}

/* The argument is "classic", "record" or "netcdf4" for netCDF, and "blocking" or "nonblocking" for PnetCDF. */
int main(int argc, char **argv)
{
    const char *kind = argv[argc - 1];
    const length start[] = {0, 0}, row[] = {1, 8};
    static const int values[8];
    int file, dimensions[2], variable;
#ifdef PARALLEL
    MPI_Init(&argc, &argv);
    check(ncmpi_create(MPI_COMM_WORLD, "cost.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
#else
    check(nc_create("cost.nc", strcmp(kind, "netcdf4") == 0 ? NC_NETCDF4 : NC_CLOBBER, &file));
#endif
    check(NC(def_dim)(file, "y", strcmp(kind, "record") == 0 ? NC_UNLIMITED : 64, &dimensions[0]));
    check(NC(def_dim)(file, "x", 8, &dimensions[1]));
    check(NC(def_var)(file, "v", NC_INT, 2, dimensions, &variable));
    check(NC(enddef)(file));
#ifdef PARALLEL
    int posts = strcmp(kind, "nonblocking") == 0, request;
    check(ncmpi_begin_indep_data(file));
#endif
    double least = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double began = now();
#ifdef PARALLEL
        for (int i = 0; i < CALLS; i++)
            check(posts ? ncmpi_iput_vara_int(file, variable, start, row, values, &request)
                        : ncmpi_put_vara_int(file, variable, start, row, values));
        check(ncmpi_wait(file, NC_REQ_ALL, NULL, NULL));
#else
        for (int i = 0; i < CALLS; i++)
            check(nc_put_vara_int(file, variable, start, row, values));
#endif
        double each = (now() - began) / CALLS;
        least = !round || each < least ? each : least;
    }
    printf("%f\n", least);
    check(NC(close)(file));
#ifdef PARALLEL
    MPI_Finalize();
#endif
    return 0;
}

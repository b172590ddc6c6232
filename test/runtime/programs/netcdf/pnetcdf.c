/* Two ranks that use PnetCDF. The argument names the case. */
#include "../mpi/check.h"

#include <pnetcdf.h>
#include <string.h>

#define NC(call) CHECK((call) == NC_NOERR)

enum { ROWS = 8, COLUMNS = 1 << 14 };

static double values[ROWS * COLUMNS];
static int rank, file, dimensions[3]; /* Records, rows and columns. */

static int define(const char *name, nc_type type, int count)
{
    int variable;
    NC(ncmpi_def_var(file, name, type, count, dimensions + 3 - count, &variable));
    return variable;
}

/* Has one family, such as iput, make an access in each of its forms: all elements, then 1, 6, 6, 6 and 7. */
#define EACH_FORM(family, suffix, ...)                                                                             \
    NC(ncmpi_##family##_var##suffix(file, grid, __VA_ARGS__));                                                     \
    NC(ncmpi_##family##_var1##suffix(file, grid, start, __VA_ARGS__));                                             \
    NC(ncmpi_##family##_vara##suffix(file, grid, start, count, __VA_ARGS__));                                      \
    NC(ncmpi_##family##_vars##suffix(file, grid, start, count, stride, __VA_ARGS__));                              \
    NC(ncmpi_##family##_varm##suffix(file, grid, start, count, stride, map, __VA_ARGS__));                         \
    NC(ncmpi_##family##_varn##suffix(file, grid, 2, (MPI_Offset *[]){start, second}, (MPI_Offset *[]){count, one}, \
                                     __VA_ARGS__))

static MPI_Offset start[] = {0, 0}, second[] = {7, 7}, count[] = {2, 3}, one[] = {1, 1};
static MPI_Offset stride[] = {2, 4}, map[] = {1, 2};

static void blocking(int grid)
{
    EACH_FORM(put, _double_all, values);
    EACH_FORM(get, _all, values, 1, MPI_DATATYPE_NULL);
    NC(ncmpi_begin_indep_data(file));
    EACH_FORM(put, , values, 1, MPI_DATATYPE_NULL);
    EACH_FORM(get, _double, values);
    CHECK(ncmpi_put_vara_double(file, grid, (MPI_Offset[]){ROWS + 1, 0}, count, values) == NC_EINVALCOORDS);
    NC(ncmpi_end_indep_data(file));
}

static void nonblocking(int grid)
{
    int request;
    NC(ncmpi_buffer_attach(file, 2 * sizeof values));
    EACH_FORM(iput, _double, values, &request);
    NC(ncmpi_wait_all(file, NC_REQ_ALL, NULL, NULL));
    EACH_FORM(bput, , values, 1, MPI_DATATYPE_NULL, NULL);
    NC(ncmpi_wait_all(file, NC_PUT_REQ_ALL, NULL, NULL));
    NC(ncmpi_begin_indep_data(file));
    EACH_FORM(iget, _double, values, &request);
    NC(ncmpi_wait(file, NC_GET_REQ_ALL, NULL, NULL));
    NC(ncmpi_end_indep_data(file));
    NC(ncmpi_buffer_detach(file));
}

/* These are the forms that Darshan counts too. */
static void forms(void)
{
    int grid = define("grid", NC_FLOAT, 2);
    NC(ncmpi_enddef(file));
    blocking(grid);
    nonblocking(grid);
    MPI_Datatype five;
    MPI_Type_contiguous(5, MPI_FLOAT, &five);
    MPI_Type_commit(&five);
    NC(ncmpi_put_vard_all(file, grid, rank ? MPI_DATATYPE_NULL : five, values, rank ? 0 : 5, MPI_FLOAT));
    NC(ncmpi_get_vard_all(file, grid, five, values, 5, MPI_FLOAT));
    MPI_Type_free(&five);
    NC(ncmpi_sync(file));
    NC(ncmpi_redef(file));
    NC(ncmpi_enddef(file));
    NC(ncmpi_close(file));
    NC(ncmpi_open(MPI_COMM_WORLD, "f.nc", NC_NOWRITE, MPI_INFO_NULL, &file));
    NC(ncmpi_inq_varid(file, "grid", &grid));
}

/* Also has a second file open, whose variable has the same id. */
static void many(void)
{
    int variables[] = {define("fixed", NC_DOUBLE, 2), define("series", NC_SHORT, 3)}, other, scalar;
    NC(ncmpi_create(MPI_COMM_WORLD, "other.nc", NC_CLOBBER, MPI_INFO_NULL, &other));
    NC(ncmpi_def_var(other, "scalar", NC_INT, 0, NULL, &scalar));
    NC(ncmpi_enddef(other));
    NC(ncmpi_enddef(file));
    MPI_Offset *starts[] = {(MPI_Offset[]){rank, 0}, (MPI_Offset[]){rank, 0, 0}};
    MPI_Offset *counts[] = {(MPI_Offset[]){1, 10}, (MPI_Offset[]){1, 2, 3}};
    double *buffers[] = {values, values + 10};
    NC(ncmpi_mput_vara_double_all(file, 2, variables, starts, counts, buffers));
    NC(ncmpi_mget_var1_double_all(file, 2, variables, starts, buffers));
    NC(ncmpi_get_var_all(file, variables[1], values, 1, MPI_DATATYPE_NULL));
    NC(ncmpi_put_var_double_all(other, scalar, values));
    NC(ncmpi_close(other));
}

static void waits(void)
{
    int large = define("large", NC_DOUBLE, 2), small = define("small", NC_DOUBLE, 2);
    int cancelled = define("cancelled", NC_DOUBLE, 2), requests[3], statuses[3];
    NC(ncmpi_enddef(file));
    MPI_Offset own[] = {4L * rank, 0};
    NC(ncmpi_iput_vara_double(file, large, own, (MPI_Offset[]){3, COLUMNS}, values, &requests[0]));
    NC(ncmpi_iput_vara(file, small, own, (MPI_Offset[]){1, COLUMNS}, values + 3L * COLUMNS, COLUMNS, MPI_DOUBLE,
                       &requests[1]));
    NC(ncmpi_iput_var1_double(file, cancelled, own, values + 4L * COLUMNS, &requests[2]));
    NC(ncmpi_cancel(file, 1, &requests[2], statuses));
    NC(ncmpi_wait_all(file, 2, requests, statuses));
}

static void prefill(void)
{
    int fixed = define("fixed", NC_DOUBLE, 2), series = define("series", NC_FLOAT, 3);
    define("unfilled", NC_DOUBLE, 2);
    NC(ncmpi_def_var_fill(file, fixed, 0, NULL));
    NC(ncmpi_def_var_fill(file, series, 0, NULL));
    NC(ncmpi_enddef(file));
    NC(ncmpi_fill_var_rec(file, series, 0));
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    NC(ncmpi_create(MPI_COMM_WORLD, "f.nc", NC_CLOBBER, MPI_INFO_NULL, &file));
    NC(ncmpi_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    NC(ncmpi_def_dim(file, "y", ROWS, &dimensions[1]));
    NC(ncmpi_def_dim(file, "x", COLUMNS, &dimensions[2]));
    if (strcmp(argv[1], "forms") == 0)
        forms();
    else if (strcmp(argv[1], "many") == 0)
        many();
    else if (strcmp(argv[1], "waits") == 0)
        waits();
    else
        prefill();
    NC(ncmpi_close(file));
    return MPI_Finalize();
}

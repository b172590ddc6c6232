/* Programs that use netCDF. Each case writes f.nc in the format that its argument names: classic or netcdf4. */
#include "../cases.h"

#include <netcdf.h>
#include <signal.h>
#include <stdbool.h>
#include <sys/wait.h>

#define NC(call) CHECK((call) == NC_NOERR)

enum { ROWS = 64, COLUMNS = 4096 };

static double values[ROWS * COLUMNS];
static int file, dimensions[3]; /* Records, rows and columns. */

static void create_file(int mode)
{
    NC(nc_create("f.nc", mode | (strcmp(arguments[0], "netcdf4") == 0 ? NC_NETCDF4 : 0), &file));
    NC(nc_def_dim(file, "time", NC_UNLIMITED, &dimensions[0]));
    NC(nc_def_dim(file, "y", ROWS, &dimensions[1]));
    NC(nc_def_dim(file, "x", COLUMNS, &dimensions[2]));
}

static int define(int group, const char *name, nc_type type, int count)
{
    int variable;
    NC(nc_def_var(group, name, type, count, dimensions + 3 - count, &variable));
    return variable;
}

static void put_row(int variable, size_t row)
{
    NC(nc_put_vara_double(file, variable, (size_t[]){row, 0}, (size_t[]){1, COLUMNS}, values));
}

CASE(forms)
{
    create_file(0);
    int grid = define(file, "grid", NC_FLOAT, 2), series = define(file, "series", NC_SHORT, 3);
    int scalar = define(file, "scalar", NC_BYTE, 0);
    NC(nc_enddef(file));
    const size_t start[] = {0, 0, 0}, count[] = {2, 3};
    const ptrdiff_t stride[] = {2, 2}, map[] = {1, 2};
    NC(nc_put_var_double(file, grid, values));
    NC(nc_put_var1_double(file, grid, start, values));
    NC(nc_put_vara(file, grid, start, count, values));
    NC(nc_put_vars_double(file, grid, start, count, stride, values));
    NC(nc_put_varm_double(file, grid, start, count, stride, map, values));
    NC(nc_get_vars_double(file, grid, start, count, stride, values));
    CHECK(nc_put_vara_double(file, grid, (size_t[]){ROWS + 1, 0}, count, values) == NC_EINVALCOORDS);
    CHECK(nc_put_var_double(file, 99, values) == NC_ENOTVAR && nc_sync(12345) == NC_EBADID);
    CHECK(nc_put_var_double(file, scalar, &(double){1e9}) == NC_ERANGE);
    NC(nc_put_vara_double(file, series, (size_t[]){1, 0, 0}, (size_t[]){1, 1, 5}, values));
    NC(nc_get_var_double(file, scalar, values));
    NC(nc_get_var(file, series, values));
    NC(nc_sync(file));
    NC(nc_redef(file));
    NC(nc_rename_var(file, scalar, "renamed"));
    NC(nc_enddef(file));
    NC(nc_get_var(file, scalar, values));
    NC(nc_close(file));
    NC(nc_open("f.nc", NC_NOWRITE, &file));
    NC(nc_get_var_double(file, grid, values));
    NC(nc_close(file));
}

/* Further arguments: "nofill" turns prefill off, and "whole" writes the fixed variable in one call. */
CASE(prefill)
{
    create_file(0);
    bool is_whole = arguments[1] && strcmp(arguments[1], "whole") == 0;
    if (arguments[1] && !is_whole)
        NC(nc_set_fill(file, NC_NOFILL, &(int){0}));
    int fixed = define(file, "fixed", NC_DOUBLE, 2), unfilled = define(file, "unfilled", NC_DOUBLE, 2);
    int records[] = {define(file, "first", NC_DOUBLE, 3), define(file, "second", NC_FLOAT, 3)};
    NC(nc_def_var_fill(file, unfilled, NC_NOFILL, NULL));
    NC(nc_enddef(file));
    if (is_whole)
        NC(nc_put_var_double(file, fixed, values));
    for (size_t row = 0; row < ROWS; row++) {
        if (!is_whole)
            put_row(fixed, row);
        put_row(unfilled, row);
    }
    for (size_t record = 0; record < 3; record++)
        for (int i = 0; i < 2; i++)
            NC(nc_put_vara_double(file, records[i], (size_t[]){record, 0, 0}, (size_t[]){1, ROWS, COLUMNS}, values));
    NC(nc_close(file));
}

/* The new variables of a file that has two records are filled as it is closed, without an nc_enddef. */
CASE(added)
{
    create_file(0);
    int first = define(file, "first", NC_BYTE, 3);
    NC(nc_set_fill(file, NC_NOFILL, &(int){0}));
    NC(nc_enddef(file));
    NC(nc_put_var1_double(file, first, (size_t[]){1, 0, 0}, values));
    NC(nc_close(file));
    NC(nc_open("f.nc", NC_WRITE, &file));
    NC(nc_redef(file));
    define(file, "fixed", NC_INT, 2);
    define(file, "second", NC_SHORT, 3);
    NC(nc_close(file));
}

CASE(groups)
{
    create_file(0);
    int outer, inner, pair;
    NC(nc_def_grp(file, "ocean", &outer));
    NC(nc_def_grp(outer, "deep", &inner));
    NC(nc_def_compound(file, 2 * sizeof(double), "pair", &pair));
    NC(nc_insert_compound(file, pair, "a", 0, NC_DOUBLE));
    NC(nc_insert_compound(file, pair, "b", sizeof(double), NC_DOUBLE));
    NC(nc_put_var(file, define(file, "t", NC_BYTE, 1), values));
    NC(nc_put_var(outer, define(outer, "t", NC_INT, 1), values));
    NC(nc_put_var(inner, define(inner, "t", pair, 1), values));
    NC(nc_close(file));
}

CASE(in_memory)
{
    create_file(NC_DISKLESS);
    int row = define(file, "row", NC_DOUBLE, 1);
    NC(nc_enddef(file));
    NC(nc_put_var_double(file, row, values));
    NC(nc_close(file));
}

CASE(fork_and_kill)
{
    create_file(0);
    int grid = define(file, "grid", NC_DOUBLE, 2);
    NC(nc_enddef(file));
    put_row(grid, 0);
    NC(nc_sync(file));
    if (fork() == 0)
        _exit(nc_get_var1_double(file, grid, (size_t[]){0, 0}, values));
    wait(NULL);
    raise(SIGKILL);
}

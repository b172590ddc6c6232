/* Faults of programs that use HDF5 or netCDF; see faults.h. */
#include "faults.h"

#include <hdf5.h>
#include <netcdf.h>

enum { COLUMNS = 64 };

struct field {
    hid_t file, dataset;
    hsize_t rows;
    double *values;
};

/* A dataset /field of COLUMNS columns, with the given creation properties. */
static struct field create_field(hsize_t rows, hid_t properties)
{
    struct field field = {H5Fcreate("data.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), .rows = rows,
                          .values = filled(rows * COLUMNS * sizeof(double))};
    hid_t space = H5Screate_simple(2, (hsize_t[]){rows, COLUMNS}, NULL);
    field.dataset = H5Dcreate2(field.file, "field", H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, properties, H5P_DEFAULT);
    CHECK(field.dataset >= 0 && H5Sclose(space) >= 0);
    for (hsize_t i = 0; i < rows * COLUMNS; i++)
        field.values[i] = (double)(i * i % 1009);
    return field;
}

/* Writes the whole field in pieces of this shape, and closes it. */
static void write_field(struct field field, hsize_t rows, hsize_t columns)
{
    hsize_t shape[] = {rows, columns};
    hid_t space = H5Dget_space(field.dataset), piece = H5Screate_simple(2, shape, NULL);
    for (hsize_t row = 0; row < field.rows; row += rows)
        for (hsize_t column = 0; column < COLUMNS; column += columns) {
            CHECK(H5Sselect_hyperslab(space, H5S_SELECT_SET, (hsize_t[]){row, column}, NULL, shape, NULL) >= 0);
            CHECK(H5Dwrite(field.dataset, H5T_NATIVE_DOUBLE, piece, space, H5P_DEFAULT, field.values) >= 0);
        }
    CHECK(H5Sclose(space) >= 0 && H5Sclose(piece) >= 0 && H5Dclose(field.dataset) >= 0 && H5Fclose(field.file) >= 0);
    free(field.values);
}

static hid_t chunked(hsize_t rows, hsize_t columns)
{
    hid_t properties = H5Pcreate(H5P_DATASET_CREATE);
    CHECK(H5Pset_chunk(properties, 2, (hsize_t[]){rows, columns}) >= 0);
    return properties;
}

FAULT(library_time)
{
    hid_t properties = chunked(1024, COLUMNS);
    CHECK(!is_faulty || H5Pset_deflate(properties, 9) >= 0);
    write_field(create_field(8192 * scale, properties), 8192 * scale, COLUMNS);
}

FAULT(small_library_calls)
{
    hsize_t rows = 64 * scale;
    write_field(create_field(rows, H5P_DEFAULT), is_faulty ? 1 : rows, is_faulty ? 1 : COLUMNS);
}

/* It writes column by column into a dataset that is stored row by row, or whole rows. */
FAULT(amplification)
{
    hsize_t rows = 2048 * scale;
    write_field(create_field(rows, H5P_DEFAULT), is_faulty ? rows : rows / COLUMNS, is_faulty ? 1 : COLUMNS);
}

/* The chunks hold 64 bytes, or the whole field. */
FAULT(fragmented_calls)
{
    hsize_t rows = 512 * scale;
    write_field(create_field(rows, is_faulty ? chunked(1, 8) : chunked(rows, COLUMNS)), rows, COLUMNS);
}

/* Each row is a dataset of its own, or a row of one dataset. */
FAULT(library_metadata)
{
    hsize_t rows = 600 * scale, columns = COLUMNS;
    struct field field = create_field(is_faulty ? 1 : rows, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, &columns, NULL);
    for (hsize_t row = 1; is_faulty && row < rows; row++) {
        char name[32];
        sprintf(name, "row%llu", (unsigned long long)row);
        hid_t dataset = H5Dcreate2(field.file, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
        CHECK(H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, field.values) >= 0);
        CHECK(H5Dclose(dataset) >= 0);
    }
    write_field(field, field.rows, COLUMNS);
}

FAULT(prefill)
{
    size_t count = (size_t)(MIB * scale);
    double *values = filled(count * sizeof *values);
    int file, dimension, variable, old_mode;
    CHECK(nc_create("data.nc", NC_CLOBBER | NC_64BIT_OFFSET, &file) == NC_NOERR);
    CHECK(is_faulty || nc_set_fill(file, NC_NOFILL, &old_mode) == NC_NOERR);
    CHECK(nc_def_dim(file, "cell", count, &dimension) == NC_NOERR);
    CHECK(nc_def_var(file, "field", NC_DOUBLE, 1, &dimension, &variable) == NC_NOERR && nc_enddef(file) == NC_NOERR);
    CHECK(nc_put_var_double(file, variable, values) == NC_NOERR && nc_close(file) == NC_NOERR);
    free(values);
}

static void measure(void (*work)(void))
{
    printf("%f\n", seconds_in(work));
}

/* Short ways to make and use datasets of ints. */
#ifndef LK_TEST_HDF5_DATASETS_H
#define LK_TEST_HDF5_DATASETS_H

#include "../cases.h"

#include <hdf5.h>

#define DIMS(...) ((const hsize_t[]){__VA_ARGS__})

static int numbers[1 << 16];

static inline hid_t valid(hid_t id)
{
    CHECK(id >= 0);
    return id;
}

static inline hid_t new_file(const char *name)
{
    return valid(H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT));
}

/* With a chunk, it can grow along its first dimension. */
static inline hid_t new_dataset(hid_t place, const char *name, int rank, const hsize_t *size, const hsize_t *chunk)
{
    hsize_t most[H5S_MAX_RANK];
    memcpy(most, size, (size_t)rank * sizeof *size);
    hid_t list = H5Pcreate(H5P_DATASET_CREATE);
    if (chunk) {
        most[0] = H5S_UNLIMITED;
        H5Pset_chunk(list, rank, chunk);
    }
    hid_t space = H5Screate_simple(rank, size, most);
    hid_t dataset = name ? H5Dcreate2(place, name, H5T_NATIVE_INT, space, H5P_DEFAULT, list, H5P_DEFAULT)
                         : H5Dcreate_anon(place, H5T_NATIVE_INT, space, list, H5P_DEFAULT);
    H5Sclose(space);
    H5Pclose(list);
    return valid(dataset);
}

static inline hid_t write_all(hid_t dataset)
{
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) >= 0);
    return dataset;
}

static inline hid_t read_all(hid_t dataset)
{
    CHECK(H5Dread(dataset, H5T_NATIVE_INT, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers) >= 0);
    return dataset;
}

static inline void write_part(hid_t dataset, hid_t selection, hid_t transfer)
{
    hid_t memory = H5Screate_simple(1, DIMS((hsize_t)H5Sget_select_npoints(selection)), NULL);
    CHECK(H5Dwrite(dataset, H5T_NATIVE_INT, memory, selection, transfer, numbers) >= 0);
    H5Sclose(memory);
}

#endif

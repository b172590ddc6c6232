/* A library that brings its own HDF5. */
#include <hdf5.h>

/* Writes a dataset of `count` bytes, and returns 0 if it could. */
int save(const char *name, int count)
{
    static const char bytes[100];
    hid_t file = H5Fcreate(name, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    hid_t space = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
    hid_t dataset = H5Dcreate2(file, "d", H5T_NATIVE_CHAR, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(dataset, H5T_NATIVE_CHAR, H5S_ALL, H5S_ALL, H5P_DEFAULT, bytes) < 0 || H5Dclose(dataset) < 0 ||
           H5Fclose(file) < 0;
}

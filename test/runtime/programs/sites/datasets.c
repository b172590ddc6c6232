/* Writes a large dataset and a small one. */
#include <hdf5.h>
#include <stdio.h>

static double values[1 << 18];

static __attribute__((noinline)) int save(hid_t file, const char *name, hsize_t count)
{
    hid_t space = H5Screate_simple(1, &count, NULL);
    hid_t set = H5Dcreate2(file, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    return H5Dwrite(set, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) | /* the write */
           H5Dclose(set) | H5Sclose(space);
}

int main(void)
{
    hid_t file = H5Fcreate("out.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    int failed = save(file, "pressure", 1 << 18); /* the pressure */
    failed |= save(file, "time", 1 << 14);        /* the time */
    return failed | H5Fclose(file);
}

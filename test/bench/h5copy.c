/* Prints the seconds that HDF5 needs to write the arrays of a group again, from memory, with the same filters. */
#include <hdf5.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

static double spent;

static void count_time(double sign)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    spent += sign * ((double)time.tv_sec + (double)time.tv_nsec / 1e9);
}

/* Text is left out, which favours HDF5. */
static herr_t copy(hid_t group, const char *name, const H5L_info_t *info __attribute__((unused)), void *target)
{
    hid_t from = H5Dopen2(group, name, H5P_DEFAULT), type = H5Dget_type(from), space = H5Dget_space(from);
    if (H5Tget_class(type) == H5T_STRING)
        return 0;
    void *values = malloc((size_t)H5Sget_simple_extent_npoints(space) * H5Tget_size(type));
    herr_t status = values ? H5Dread(from, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) : -1;
    count_time(-1);
    hid_t to = H5Dcreate2(*(hid_t *)target, name, type, space, H5P_DEFAULT, H5Dget_create_plist(from), H5P_DEFAULT);
    status = status ?: H5Dwrite(to, type, H5S_ALL, H5S_ALL, H5P_DEFAULT, values) ?: H5Dclose(to);
    count_time(1);
    free(values);
    return status;
}

/* h5copy FILE GROUP */
int main(int argc, char **argv)
{
    hid_t target = H5Fcreate("copy.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
    if (argc != 3 || H5Literate_by_name(H5Fopen(argv[1], H5F_ACC_RDONLY, H5P_DEFAULT), argv[2], H5_INDEX_NAME,
                                        H5_ITER_INC, NULL, copy, &target, H5P_DEFAULT) < 0)
        return 1;
    printf("%f\n", spent);
    return 0;
}

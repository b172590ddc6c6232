/* Prints the nanoseconds of a 32-byte H5Dwrite: to a hyperslab of two dimensions or, given an argument, to all. */
#include <hdf5.h>
#include <stdio.h>
#include <time.h>

enum { ROUNDS = 2000, CALLS = 100 };

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec * 1e9 + (double)time.tv_nsec;
}

int main(int argc, char **argv __attribute__((unused)))
{
    const hsize_t size[] = {argc > 1 ? 1 : 64, 8}, start[] = {0, 0}, row[] = {1, 8};
    static const int values[8];
    hid_t file = H5Fcreate("cost.h5", H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT), space = H5Screate_simple(2, size, NULL);
    hid_t dataset = H5Dcreate2(file, "d", H5T_NATIVE_INT, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
    hid_t memory = H5Screate_simple(2, row, NULL);
    H5Sselect_hyperslab(space, H5S_SELECT_SET, start, NULL, row, NULL);
    double least = 0;
    for (int round = 0; round < ROUNDS; round++) {
        double began = now();
        for (int i = 0; i < CALLS; i++)
            if (H5Dwrite(dataset, H5T_NATIVE_INT, memory, argc > 1 ? H5S_ALL : space, H5P_DEFAULT, values) < 0)
                return 1;
        double each = (now() - began) / CALLS;
        least = !round || each < least ? each : least;
    }
    printf("%f\n", least);
    return 0;
}

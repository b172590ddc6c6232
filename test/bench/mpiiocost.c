/*
 * mpiiocost BATCHES: the nanoseconds that a profiler adds to a small MPI-IO write, and when rank 0 called MPI_Finalize.
 * The library's own function still calls the profiler's pwrite, so what is added to that is measured too, and summed.
 */
#include <dlfcn.h>
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

enum { BATCH = 250, SIZE = 64, MAX_RANKS = 32 };

static char buffer[SIZE];
static int rank;

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static double time_mpi(typeof(&MPI_File_write_at) write_at, MPI_File file)
{
    double start = now_ns();
    for (MPI_Offset i = 0; i < BATCH; i++)
        if (write_at(file, (i * MAX_RANKS + rank) * SIZE, buffer, SIZE, MPI_BYTE, MPI_STATUS_IGNORE))
            abort();
    return (now_ns() - start) / BATCH;
}

static double time_posix(typeof(&pwrite) write_at, int fd)
{
    double start = now_ns();
    for (off_t i = 0; i < BATCH; i++)
        if (write_at(fd, buffer, SIZE, (i * MAX_RANKS + rank) * SIZE) != SIZE)
            abort();
    return (now_ns() - start) / BATCH;
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv)
{
    MPI_File file = MPI_FILE_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int fd = open("plain", O_RDWR | O_CREAT, 0666);
    if (argc != 2 || MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file))
        MPI_Abort(MPI_COMM_WORLD, 2);

    Dl_info info;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtime"), &info);
    typeof(&MPI_File_write_at) own_write_at = dlsym(dlopen(info.dli_fname, RTLD_LAZY), "PMPI_File_write_at");
    typeof(&pwrite) own_pwrite = dlsym(dlopen("libc.so.6", RTLD_LAZY), "pwrite");
    size_t batches = strtoul(argv[1], NULL, 10);
    double *added = malloc(batches * sizeof *added);
    for (size_t i = 0; i < batches; i++) {
        time_mpi(own_write_at, file); /* The first batch on a file finds the caches cold. */
        added[i] = time_mpi(MPI_File_write_at, file) - time_mpi(own_write_at, file);
        time_posix(own_pwrite, fd);
        added[i] += time_posix(pwrite, fd) - time_posix(own_pwrite, fd);
    }
    qsort(added, batches, sizeof *added, by_value);

    close(fd);
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_ns();
    MPI_Finalize();
    if (rank == 0)
        printf("%.1f %.0f\n", added[batches / 2], start);
    free(added);
    return 0;
}

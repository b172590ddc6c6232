/* Prints rank 0's least nanoseconds for a small MPI-IO write, and when it called MPI_Finalize. */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { BATCH = 1000 };

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

int main(int argc, char **argv)
{
    char buffer[64] = {0};
    int rank;
    double least = 1e18;
    MPI_File file = MPI_FILE_NULL;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (argc != 2 || MPI_File_open(MPI_COMM_WORLD, "data", MPI_MODE_CREATE | MPI_MODE_RDWR, MPI_INFO_NULL, &file))
        MPI_Abort(MPI_COMM_WORLD, 2);
    for (long batch = strtol(argv[1], NULL, 10); batch > 0; batch--) {
        double start = now_ns();
        for (MPI_Offset i = 0; i < BATCH; i++)
            MPI_File_write_at(file, (i * 32 + rank) * 64, buffer, 64, MPI_BYTE, MPI_STATUS_IGNORE);
        double each = (now_ns() - start) / BATCH;
        least = each < least ? each : least;
    }
    MPI_File_close(&file);
    MPI_Barrier(MPI_COMM_WORLD);
    double start = now_ns();
    MPI_Finalize();
    if (rank == 0)
        printf("%.1f %.0f\n", least, start);
    return 0;
}

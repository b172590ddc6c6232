/* Rank 0 computes while rank 1 waits for it. With an argument, both then wait for a message that never comes. */
#include "check.h"

#include <mpi.h>
#include <time.h>
#include <unistd.h>

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

int main(int argc, char **argv)
{
    int rank, value;
    double start = read_clock(CLOCK_MONOTONIC);
    MPI_Init(&argc, &argv);
    double init = read_clock(CLOCK_MONOTONIC) - start;
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (double end = read_clock(CLOCK_THREAD_CPUTIME_ID) + 0.2; !rank && read_clock(CLOCK_THREAD_CPUTIME_ID) < end;)
        ;
    start = read_clock(CLOCK_MONOTONIC);
    MPI_Barrier(MPI_COMM_WORLD);
    printf("%d %d %f %f\n", rank, getpid(), init, read_clock(CLOCK_MONOTONIC) - start);
    fflush(stdout);
    if (argc > 1)
        MPI_Recv(&value, 1, MPI_INT, 1 - rank, 77, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}

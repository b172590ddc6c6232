/* A library that brings its own MPI. `stop` and `meet` end in tail calls, which leave no trace of their caller. */
#include <mpi.h>

int start(void), meet(void), stop(void);

int start(void)
{
    int ranks = 0;
    return MPI_Init(0, 0) || MPI_Comm_size(MPI_COMM_WORLD, &ranks) || ranks < 1 || MPI_Barrier(MPI_COMM_WORLD);
}

int meet(void)
{
    return MPI_Barrier(MPI_COMM_WORLD);
}

int stop(void)
{
    return MPI_Finalize();
}

/* Two callers of one function that calls MPI, with messages of different sizes. No rank waits for another. */
#include <mpi.h>
#include <stdlib.h>

static char data[1000];

static __attribute__((noinline)) void share(int size)
{
    if (MPI_Bcast(data, size, MPI_BYTE, 0, MPI_COMM_SELF)) /* the broadcast */
        abort();
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    for (int i = 0, rounds = atoi(argv[1]); i < rounds; i++) {
        share(100); /* the small one */
        share(900); /* the large one */
        if (i % 1000 == 999)
            MPI_Barrier(MPI_COMM_SELF); /* the barrier */
    }
    return MPI_Finalize();
}

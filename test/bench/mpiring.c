/* Each rank talks to its two neighbours, on a new communicator each time. Rank 0 prints the KiB its heap grew by. */
#include <malloc.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv)
{
    int rank, size, token = 0;
    size_t before = mallinfo2().uordblks;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    for (long round = strtol(argv[1], NULL, 10); round; round--) {
        MPI_Comm ring;
        MPI_Comm_dup(MPI_COMM_WORLD, &ring);
        for (int step = -1; step <= 1; step += 2)
            MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + size + step) % size, 0, MPI_ANY_SOURCE, 0, ring,
                                 MPI_STATUS_IGNORE);
        MPI_Comm_free(&ring);
    }
    MPI_Finalize();
    if (rank == 0)
        printf("%.1f\n", (double)(mallinfo2().uordblks - before) / 1024);
}

/*
 * For two ranks. First come receives whose statuses would fit the exchanges that follow, since MPICH reuses them.
 * Rank 0 prints the status that it gets.
 */
#include <mpi.h>
#include <stdio.h>

enum { EARLIER = 8 };

int main(int argc, char **argv)
{
    static char out[100], in[EARLIER][100];
    MPI_Request requests[EARLIER];
    MPI_Status status;
    int rank, count;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int i = 0; i < EARLIER; i++)
        MPI_Irecv(in[i], 100, MPI_CHAR, rank, 9, MPI_COMM_WORLD, &requests[i]);
    for (int i = 0; i < EARLIER; i++)
        MPI_Send(out, 3, MPI_CHAR, rank, 9, MPI_COMM_WORLD);
    for (int i = 0; i < EARLIER; i++)
        MPI_Wait(&requests[i], MPI_STATUS_IGNORE);

    MPI_Isendrecv(out, 20, MPI_CHAR, !rank, 1, in[0], 20, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
                  requests);
    MPI_Wait(requests, &status);
    MPI_Get_count(&status, MPI_CHAR, &count);
    if (rank == 0)
        printf("%d %d %d\n", status.MPI_SOURCE, status.MPI_TAG, count);
    MPI_Isendrecv_replace(in[0], 30, MPI_CHAR, !rank, 9, !rank, 9, MPI_COMM_WORLD, requests);
    MPI_Wait(requests, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}

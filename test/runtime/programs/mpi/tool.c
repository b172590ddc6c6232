/* Another PMPI tool. It counts sends and waits, has traffic of its own, and prints the counts of all ranks. */
#include <mpi.h>
#include <stdio.h>

static int counts[2];

int MPI_Send(const void *buffer, int count, MPI_Datatype type, int to, int tag, MPI_Comm comm)
{
    int result = PMPI_Send(buffer, count, type, to, tag, comm);
    counts[0]++;
    return result;
}

/* This one leaves no frame. */
int MPI_Wait(MPI_Request *request, MPI_Status *status)
{
    counts[1]++;
    return PMPI_Wait(request, status);
}

int MPI_Finalize(void)
{
    int rank, totals[2];
    PMPI_Comm_rank(MPI_COMM_WORLD, &rank);
    PMPI_Reduce(counts, totals, 2, MPI_INT, MPI_SUM, 0, MPI_COMM_WORLD);
    PMPI_Send(counts, 2, MPI_INT, MPI_PROC_NULL, 0, MPI_COMM_WORLD);
    if (rank == 0)
        printf("%d sends, %d waits\n", totals[0], totals[1]);
    return PMPI_Finalize();
}

/* For three ranks. Rank 0 sends ten messages of 400 bytes to rank 1 and ten of 800 to rank 2, which answers once. */
#include <mpi.h>
#include <unistd.h>

int main(void)
{
    static int numbers[1000];
    int rank, ranks;
    MPI_Init(NULL, NULL);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    for (int i = 0; rank == 0 && i < 10 * (ranks - 1); i++)
        MPI_Send(numbers, 100 * (1 + i % 2), MPI_INT, 1 + i % 2, 0, MPI_COMM_WORLD);
    for (int i = 0; i < (rank ? 10 : 1); i++)
        MPI_Recv(numbers, 1000, MPI_INT, MPI_ANY_SOURCE, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    if (rank == 2)
        MPI_Send(numbers, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
    usleep(51000);
    return MPI_Finalize();
}

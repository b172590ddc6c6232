/* Three frames, in each of which rank 1 waits for a message of rank 0: 4, 8 and 12 bytes with the tags 1, 2 and 3. */
#include <lekha/lekha.h>
#include <mpi.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    int rank, numbers[3] = {0};
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    for (int step = 1; step <= 3; step++) {
        PMPI_Barrier(MPI_COMM_WORLD); /* Unrecorded. It keeps rank 0 from getting steps ahead. */
        lekha_region_begin("exchange");
        if (rank == 0) {
            usleep(30000);
            MPI_Send(numbers, step, MPI_INT, 1, step, MPI_COMM_WORLD);
        } else {
            MPI_Recv(numbers, 3, MPI_INT, 0, step, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        }
        lekha_region_end("exchange");
        lekha_frame();
    }
    MPI_Finalize();
}

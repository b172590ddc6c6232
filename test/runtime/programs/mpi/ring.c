/* Ten messages of 1 KiB around a ring, on a communicator whose ranks are the world's in reverse. */
#include <mpi.h>

static char out[1024], in[4096];

__attribute__((noinline)) static void pass_on(MPI_Comm ring, int to)
{
    MPI_Request request;
    MPI_Irecv(in, sizeof in, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, ring, &request); /* the receive */
    MPI_Send(out, sizeof out, MPI_CHAR, to, 7, ring);                                /* the send */
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    int rank, size;
    MPI_Comm ring;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &ring);
    MPI_Comm_rank(ring, &rank);
    for (int i = 0; i < 10; i++)
        pass_on(ring, (rank + 1) % size);
    MPI_Comm_free(&ring);
    return MPI_Finalize();
}

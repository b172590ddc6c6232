/* The program that the manual calls ./app: three steps that each write 1,000 bytes, and under mpirun pass a message. */
#include <fcntl.h>
#include <lekha/lekha.h>
#include <mpi.h>
#include <stdlib.h>
#include <unistd.h>

int main(int argc, char **argv)
{
    static const char data[1000];
    int rank = 0, ranks = 1, has_mpi = getenv("OMPI_COMM_WORLD_RANK") != NULL;
    if (has_mpi) {
        MPI_Init(&argc, &argv);
        MPI_Comm_rank(MPI_COMM_WORLD, &rank);
        MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    }
    int fd = open("out.h5", O_WRONLY | O_CREAT, 0666);
    for (int step = 0; step < 3; step++) {
        int token = step;
        lekha_region_begin("step");
        if (has_mpi)
            MPI_Sendrecv_replace(&token, 1, MPI_INT, (rank + 1) % ranks, 0, (rank + ranks - 1) % ranks, 0,
                                 MPI_COMM_WORLD, MPI_STATUS_IGNORE);
        if (pwrite(fd, data, sizeof data, (off_t)sizeof data * (step * ranks + rank)) != sizeof data)
            return 1;
        lekha_region_end("step");
        lekha_counter("residual", 1.0 / (step + 1));
        lekha_frame();
    }
    return has_mpi ? MPI_Finalize() : 0;
}

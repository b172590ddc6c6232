/* Each rank writes 100 bytes of `shared` before MPI_Init and 100 after it. The argument says how the job goes on. */
#include <fcntl.h>
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static char buffer[100];

static void put(int fd)
{
    if (write(fd, buffer, sizeof buffer) != sizeof buffer)
        abort();
}

static void abort_job(MPI_Comm *comm, int *error __attribute__((unused)), ...)
{
    MPI_Abort(*comm, 5);
}

int main(int argc, char **argv)
{
    int rank, ranks, fd = open("shared", O_WRONLY | O_CREAT | O_APPEND, 0666);
    const char *how = argc > 1 ? argv[1] : "";
    put(fd);
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &ranks);
    MPI_Barrier(MPI_COMM_WORLD);
    put(fd);
    int noise = strcmp(how, "busy") == 0 ? open("noise", O_WRONLY | O_CREAT, 0666) : -1;
    for (unsigned i = 0, state = (unsigned)rank; noise >= 0 && i < 20000; i++)
        if (pwrite(noise, buffer, 0, rand_r(&state)) != 0)
            abort();
    if (strcmp(how, "mixed") == 0 && rank == 0)
        puts("hello");
    MPI_Barrier(MPI_COMM_WORLD);
    if (strcmp(how, "abort") == 0 && rank == ranks - 1)
        MPI_Abort(MPI_COMM_WORLD, 5);
    if (strcmp(how, "handler") == 0) {
        MPI_Errhandler handler;
        MPI_Comm_create_errhandler(abort_job, &handler);
        MPI_Comm_set_errhandler(MPI_COMM_WORLD, handler);
        MPI_Send(buffer, 1, MPI_BYTE, rank == ranks - 1 ? ranks : MPI_PROC_NULL, 0, MPI_COMM_WORLD);
        sleep(60);
    }
    if (strcmp(how, "kill") == 0 && rank == ranks - 1)
        raise(SIGKILL);
    if (strcmp(how, "exit") == 0 && rank == ranks - 1)
        return 0;
    if (strcmp(how, "abort") == 0 || strcmp(how, "kill") == 0 || strcmp(how, "exit") == 0)
        sleep(60);
    if (strcmp(how, "unfinalized") == 0)
        return 0;
    MPI_Finalize();
    if (strcmp(how, "late") == 0) {
        put(fd);
        put(open("late", O_WRONLY | O_CREAT | O_APPEND, 0666));
    }
    return 0;
}

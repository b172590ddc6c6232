/*
 * late HOW: the first rank is late in the first half of the run, and the last in the second. Each rank prints how long
 * it spent in MPI calls while a rank that it needs had not arrived, which the shared clock of one node tells exactly.
 * With HOW "sizes" and "file" it makes a few calls of known sizes instead.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

enum { ROUNDS = 8, DELAY_US = 60000, LARGE = 2 << 20 };

static char out[LARGE], in[LARGE];
static int rank, size;

static double now(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static void exchange(const char *how, MPI_Comm comm)
{
    MPI_Request requests[2];
    if (strcmp(how, "collective") == 0) {
        MPI_Allreduce(out, in, 1, MPI_INT, MPI_SUM, comm);
    } else {
        MPI_Irecv(in, 1, MPI_INT, 1 - rank, 5, comm, &requests[0]);
        MPI_Isend(out, 1, MPI_INT, 1 - rank, 5, comm, &requests[1]);
        MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
    }
}

static void take_turns(const char *how)
{
    MPI_Comm comm;
    double arrivals[ROUNDS], latest[ROUNDS], waited = 0;
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    for (int round = 0; round < ROUNDS; round++) {
        if (rank == (round < ROUNDS / 2 ? 0 : size - 1))
            usleep(DELAY_US);
        arrivals[round] = now();
        exchange(how, comm);
    }
    PMPI_Allreduce(arrivals, latest, ROUNDS, MPI_DOUBLE, MPI_MAX, comm);
    for (int round = 0; round < ROUNDS; round++)
        waited += latest[round] - arrivals[round];
    printf("%f\n", waited);
}

static void send_sizes(void)
{
    static const int sizes[] = {0, 100, 101, 1024, 1025, LARGE};
    for (size_t i = 0; i < sizeof sizes / sizeof *sizes; i++)
        if (rank == 0)
            MPI_Send(out, sizes[i], MPI_BYTE, 1, 0, MPI_COMM_WORLD);
        else if (rank == 1)
            MPI_Recv(in, LARGE, MPI_BYTE, 0, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    MPI_Bcast(out, 20000, MPI_BYTE, 0, MPI_COMM_WORLD);
    for (int i = 0; i < 50; i++) {
        MPI_Comm copy;
        MPI_Comm_dup(MPI_COMM_SELF, &copy);
        MPI_Comm_free(&copy);
    }
}

/* Prints the time that it spent in waiting for the file. */
static void write_file(void)
{
    MPI_File file;
    double waited = 0;
    MPI_File_open(MPI_COMM_SELF, "out", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (int round = 0, is_done; round < ROUNDS; round++) {
        MPI_Request request;
        MPI_File_iwrite_at(file, 0, out, LARGE, MPI_BYTE, &request);
        double start = now();
        MPI_Test(&request, &is_done, MPI_STATUS_IGNORE);
        if (!is_done)
            MPI_Waitall(1, &request, MPI_STATUSES_IGNORE);
        waited += now() - start;
    }
    MPI_File_sync(file);
    MPI_File_close(&file);
    printf("%f\n", waited);
}

int main(int argc, char **argv)
{
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    if (strcmp(argv[1], "sizes") == 0)
        send_sizes();
    else if (strcmp(argv[1], "file") == 0)
        write_file();
    else
        take_turns(argv[1]);
    return MPI_Finalize();
}

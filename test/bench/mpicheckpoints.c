/*
 * mpicheckpoints own|shared: each rank reads an input file, then writes ten checkpoints over three seconds: each as a
 * file of its own through POSIX, or as its part of one file through MPI-IO.
 */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

enum { CHECKPOINTS = 10, BLOCKS = 4, BLOCK = 1 << 16, PAUSE_MICROSECONDS = 300000 };

static char block[BLOCK];

static int write_own(int rank, int number)
{
    char name[64];
    snprintf(name, sizeof name, "checkpoint-%d.own-%06d.dat", number, rank);
    int fd = open(name, O_WRONLY | O_CREAT, 0600), failed = 0;
    for (int i = 0; i < BLOCKS; i++)
        failed |= write(fd, block, BLOCK) != BLOCK;
    return failed | close(fd);
}

static int write_shared(int rank, int number)
{
    char name[64];
    MPI_File file = MPI_FILE_NULL;
    snprintf(name, sizeof name, "checkpoint-%d.dat", number);
    int failed = MPI_File_open(MPI_COMM_WORLD, name, MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    for (MPI_Offset i = 0; i < BLOCKS; i++)
        failed |=
            MPI_File_write_at(file, (i + (MPI_Offset)rank * BLOCKS) * BLOCK, block, BLOCK, MPI_BYTE, MPI_STATUS_IGNORE);
    return failed | MPI_File_close(&file);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    int input = open("input.dat", O_RDONLY), failed = argc != 2 || read(input, block, BLOCK) < 0 || close(input);
    for (int number = 0; !failed && number < CHECKPOINTS; number++) {
        usleep(PAUSE_MICROSECONDS);
        MPI_Barrier(MPI_COMM_WORLD);
        failed = (strcmp(argv[1], "own") == 0 ? write_own : write_shared)(rank, number);
    }
    return failed ? MPI_Abort(MPI_COMM_WORLD, 1) : MPI_Finalize();
}

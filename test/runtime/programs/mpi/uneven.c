/* Jobs whose ranks differ: the argument names a case. Each write is of 100 bytes. */
#include <fcntl.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <unistd.h>

enum { STARVED_RANK = 5, FILES = 400, WRITES = 1000 };

static char buffer[100];

static void put(int fd)
{
    if (write(fd, buffer, sizeof buffer) != sizeof buffer)
        abort();
}

/* Ranks 0 to 2 use POSIX, a stream and MPI-IO; the others nothing. */
static void use_own_interface(int rank)
{
    MPI_File file;
    FILE *stream = rank == 1 ? fopen("stream", "w") : NULL;
    if (rank == 0)
        put(open("posix", O_WRONLY | O_CREAT, 0666));
    if (stream && (fwrite(buffer, sizeof buffer, 1, stream) != 1 || fclose(stream)))
        abort();
    if (rank != 2)
        return;
    int error = MPI_File_open(MPI_COMM_SELF, "mpiio", MPI_MODE_CREATE | MPI_MODE_WRONLY, MPI_INFO_NULL, &file);
    printf("%s\n", error == MPI_SUCCESS ? "opened" : error == MPI_ERR_IO ? "refused" : "other");
    if (error == MPI_SUCCESS) {
        MPI_File_write(file, buffer, sizeof buffer, MPI_BYTE, MPI_STATUS_IGNORE);
        MPI_File_close(&file);
    }
}

/* One rank can map no more memory, and uses up what it has on names before its first write. */
static void starve_one(int rank)
{
    struct rlimit limit;
    int fd = open("shared", O_WRONLY | O_CREAT | O_APPEND, 0666);
    getrlimit(RLIMIT_AS, &limit);
    if (rank == STARVED_RANK)
        setrlimit(RLIMIT_AS, &(struct rlimit){0, limit.rlim_max});
    for (int i = 0; rank == STARVED_RANK && i < FILES; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        close(open(name, O_WRONLY | O_CREAT, 0666));
    }
    for (int i = 0; i < WRITES; i++)
        put(fd);
    setrlimit(RLIMIT_AS, &limit);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    (strcmp(argv[1], "starved") == 0 ? starve_one : use_own_interface)(rank);
    return MPI_Finalize();
}

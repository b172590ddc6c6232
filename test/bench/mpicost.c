/*
 * mpicost CALLS: the nanoseconds that a profiler adds to one MPI call. Each rank sends to itself, in batches that
 * alternate between the MPI_ names and the library's own functions. Rank 0 prints the median difference.
 */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { BATCH = 500, CALLS_PER_ROUND = 3 };

struct functions {
    typeof(&MPI_Irecv) receive;
    typeof(&MPI_Send) send;
    typeof(&MPI_Wait) wait;
};

static double time_batch(const struct functions *mpi, int rank)
{
    double out = 1, in, start = PMPI_Wtime();
    for (int i = 0; i < BATCH; i++) {
        MPI_Request request;
        mpi->receive(&in, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD, &request);
        mpi->send(&out, 1, MPI_DOUBLE, rank, 0, MPI_COMM_WORLD);
        mpi->wait(&request, MPI_STATUS_IGNORE);
    }
    return (PMPI_Wtime() - start) * 1e9 / (BATCH * CALLS_PER_ROUND);
}

static int by_value(const void *left, const void *right)
{
    return (*(const double *)left > *(const double *)right) - (*(const double *)left < *(const double *)right);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);

    /* A profiler may define the PMPI_ names too, and its cost there must not be taken off. */
    Dl_info info;
    dladdr(dlsym(RTLD_DEFAULT, "PMPI_Wtime"), &info);
    void *library = dlopen(info.dli_fname, RTLD_LAZY);
    const struct functions profiled = {MPI_Irecv, MPI_Send, MPI_Wait},
                           direct = {dlsym(library, "PMPI_Irecv"), dlsym(library, "PMPI_Send"),
                                     dlsym(library, "PMPI_Wait")};
    size_t batches = strtoul(argv[1], NULL, 10) / (BATCH * CALLS_PER_ROUND) + 1;
    double *added = malloc(batches * sizeof *added);
    for (size_t i = 0; i < batches; i++)
        added[i] = time_batch(&profiled, rank) - time_batch(&direct, rank);
    qsort(added, batches, sizeof *added, by_value);
    if (rank == 0)
        printf("%.1f\n", added[batches / 2]);
    free(added);
    return MPI_Finalize();
}

/* The bytes of this rank's part in a collective call. */
#ifndef LK_MODULES_MPI_ABI_COLLECTIVES_H
#define LK_MODULES_MPI_ABI_COLLECTIVES_H

#include "modules/mpi/abi/requests.h"

/* The first four have a root. */
enum lk_mpi_pattern {
    LK_PATTERN_BROADCAST,
    LK_PATTERN_REDUCE,
    LK_PATTERN_GATHER,
    LK_PATTERN_SCATTER,
    LK_PATTERN_BARRIER,
    LK_PATTERN_ALLREDUCE,
    LK_PATTERN_EXSCAN,
    LK_PATTERN_REDUCE_SCATTER,
    LK_PATTERN_ALLGATHER,
    LK_PATTERN_ALLTOALL,
    LK_PATTERN_NEIGHBOR_ALLGATHER,
    LK_PATTERN_NEIGHBOR_ALLTOALL,
};

/* A buffer's blocks, one for each peer. Arrays take the place of `count` and `type` where the function has them. */
struct lk_mpi_blocks {
    const void *buffer;
    MPI_Count count;
    const void *counts;
    size_t count_size;
    MPI_Datatype type;
    const MPI_Datatype *types;
};

/* A function with one count and type for both directions gives them in `in`. */
struct lk_mpi_collective {
    enum lk_mpi_pattern pattern;
    int root;
    MPI_Comm comm;
    struct lk_mpi_blocks out, in;
};

void lk_mpi_collective(const struct lk_mpi_call *call, const struct lk_mpi_collective *collective);

/* For a persistent collective, which counts at each start. */
void lk_mpi_collective_later(const struct lk_mpi_call *call, const struct lk_mpi_collective *collective,
                             MPI_Request made);

#endif

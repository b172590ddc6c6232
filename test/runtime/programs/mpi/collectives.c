/*
 * Every collective, blocking and not, for three ranks. Its communicator has the world's ranks in reverse, and local
 * rank 0 is the root. Arguments that do not matter on a rank are null there.
 */
#include <mpi.h>
#include <stddef.h>

#define BOTH(blocking, nonblocking, ...) \
    (MPI_##blocking(__VA_ARGS__), MPI_##nonblocking(__VA_ARGS__, &request), MPI_Wait(&request, MPI_STATUS_IGNORE))
#define AT_ROOT(value, otherwise) (rank ? otherwise : value)

static int out[100], in[100], rank;
static const int rising[] = {1, 2, 3}, places[] = {0, 16, 32}, ones[] = {1, 1, 1};
static const MPI_Aint wide_places[] = {0, 16, 32};
static MPI_Request request;

static void rooted(MPI_Comm comm)
{
    MPI_Datatype at_root = AT_ROOT(MPI_INT, MPI_DATATYPE_NULL), elsewhere = AT_ROOT(MPI_DATATYPE_NULL, MPI_INT);
    BOTH(Bcast, Ibcast, in, 5, MPI_INT, 0, comm);
    BOTH(Reduce, Ireduce, out, in, 6, MPI_INT, MPI_SUM, 0, comm);
    BOTH(Gather, Igather, out, 2, MPI_INT, in, 2, at_root, 0, comm);
    BOTH(Scatter, Iscatter, out, 3, at_root, in, 3, MPI_INT, 0, comm);
    BOTH(Gatherv, Igatherv, AT_ROOT(MPI_IN_PLACE, out), rank + 1, elsewhere, in, AT_ROOT(rising, NULL),
         AT_ROOT(places, NULL), at_root, 0, comm);
    BOTH(Scatterv, Iscatterv, out, AT_ROOT(rising, NULL), AT_ROOT(places, NULL), at_root, AT_ROOT(MPI_IN_PLACE, in),
         rank + 1, elsewhere, 0, comm);
}

static void among_all(MPI_Comm comm)
{
    const int own[] = {rank + 1, rank + 1, rank + 1};
    MPI_Datatype types[] = {MPI_CHAR, MPI_SHORT, MPI_DOUBLE}, own_types[] = {types[rank], types[rank], types[rank]};
    BOTH(Barrier, Ibarrier, comm);
    BOTH(Allreduce, Iallreduce, MPI_IN_PLACE, in, 7, MPI_INT, MPI_SUM, comm);
    BOTH(Scan, Iscan, out, in, 8, MPI_INT, MPI_SUM, comm);
    BOTH(Exscan, Iexscan, out, in, 9, MPI_INT, MPI_SUM, comm);
    BOTH(Reduce_scatter, Ireduce_scatter, out, in, rising, MPI_INT, MPI_SUM, comm);
    BOTH(Reduce_scatter_block, Ireduce_scatter_block, out, in, 4, MPI_INT, MPI_SUM, comm);
    BOTH(Allgather, Iallgather, out, 2, MPI_INT, in, 2, MPI_INT, comm);
    BOTH(Allgatherv, Iallgatherv, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, rising, places, MPI_INT, comm);
    BOTH(Alltoall, Ialltoall, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, in, 5, MPI_INT, comm);
    BOTH(Alltoallv, Ialltoallv, out, rising, places, MPI_INT, in, own, places, MPI_INT, comm);
    BOTH(Alltoallw, Ialltoallw, out, ones, places, types, in, ones, places, own_types, comm);
}

/* On a line, whose ends have one neighbour; and on a graph in which the root sends to both others. */
static void among_neighbors(MPI_Comm comm)
{
    MPI_Comm line, star;
    MPI_Datatype types[] = {MPI_DOUBLE, MPI_DOUBLE};
    MPI_Cart_create(comm, 1, (int[]){3}, (int[]){0}, 0, &line);
    BOTH(Neighbor_allgather, Ineighbor_allgather, out, 2, MPI_INT, in, 2, MPI_INT, line);
    BOTH(Neighbor_allgatherv, Ineighbor_allgatherv, out, 1, MPI_INT, in, ones, places, MPI_INT, line);
    BOTH(Neighbor_alltoall, Ineighbor_alltoall, out, 3, MPI_INT, in, 3, MPI_INT, line);
    MPI_Dist_graph_create_adjacent(comm, AT_ROOT(0, 1), (int[]){0}, ones, AT_ROOT(2, 0), rising, ones, MPI_INFO_NULL, 0,
                                   &star);
    BOTH(Neighbor_alltoallv, Ineighbor_alltoallv, out, rising, places, MPI_INT, in, &rank, places, MPI_INT, star);
    BOTH(Neighbor_alltoallw, Ineighbor_alltoallw, out, ones, wide_places, types, in, ones, wide_places, types, star);
}

int main(int argc, char **argv)
{
    MPI_Comm comm;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -rank, &comm);
    MPI_Comm_rank(comm, &rank);
    rooted(comm);
    among_all(comm);
    among_neighbors(comm);
    return MPI_Finalize();
}

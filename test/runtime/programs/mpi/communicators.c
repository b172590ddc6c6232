/*
 * Communicators of every origin, for four ranks. On each, every rank sends a message to the next one, or across. Its
 * tag is the sender's world rank, and its size is 100 times the communicator's turn plus the receiver's world rank.
 */
#include <mpi.h>

#define WORLD MPI_COMM_WORLD

static char out[2000], in[2000];
static int world_rank;

/* The communicator is freed while the receive is under way, and the next one may get its handle. */
static void use(MPI_Comm comm, int turn)
{
    int rank, size, is_inter, world_ranks[4];
    MPI_Request request;
    if (comm == MPI_COMM_NULL)
        return;
    MPI_Comm_rank(comm, &rank);
    MPI_Comm_size(comm, &size);
    MPI_Comm_test_inter(comm, &is_inter);
    MPI_Allgather(&world_rank, 1, MPI_INT, world_ranks, 1, MPI_INT, comm);
    if (is_inter)
        MPI_Gather(out, 6, MPI_CHAR, in, 6, MPI_CHAR, world_rank % 2 ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL, comm);
    int to = (rank + 1) % size;
    MPI_Irecv(in, sizeof in, MPI_CHAR, MPI_ANY_SOURCE, MPI_ANY_TAG, comm, &request);
    MPI_Ssend(out, 100 * turn + world_ranks[to], MPI_CHAR, to, world_rank, comm);
    if (comm != MPI_COMM_SELF)
        MPI_Comm_free(&comm);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
}

int main(int argc, char **argv)
{
    MPI_Comm comm, half, inter;
    MPI_Group all, some;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(WORLD, &world_rank);
    MPI_Comm_split(WORLD, 0, -world_rank, &comm);
    use(comm, 1);
    MPI_Comm_dup(WORLD, &comm);
    use(comm, 2);
    MPI_Comm_split(WORLD, world_rank % 2, 0, &half);
    MPI_Comm_idup(half, &comm, &request);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    use(comm, 3);
    MPI_Comm_group(WORLD, &all);
    MPI_Group_incl(all, 3, (int[]){3, 0, 2}, &some);
    MPI_Comm_create(WORLD, some, &comm);
    use(comm, 4);
    for (int turn = 5; turn <= 6 && world_rank != 1; turn++) {
        MPI_Comm_create_group(WORLD, some, 0, &comm);
        use(comm, turn);
    }
    MPI_Intercomm_create(half, 0, WORLD, 1 - world_rank % 2, 99, &inter);
    MPI_Intercomm_merge(inter, world_rank % 2, &comm);
    use(comm, 7);
    use(inter, 8);
    use(MPI_COMM_SELF, 9);
    return MPI_Finalize();
}

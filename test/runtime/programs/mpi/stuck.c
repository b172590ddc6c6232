/*
 * stuck CALL CALL...: rank N makes the N-th call, which never returns. Peers are named in a communicator that reverses
 * the world's ranks; with the prefix "world-", in the world itself.
 */
#include <mpi.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

static bool is(const char *call, const char *name)
{
    return strcmp(call, name) == 0;
}

static void wait_for_requests(int peer, MPI_Comm comm)
{
    static int words[2];
    MPI_Request requests[2];
    MPI_Issend(&words[0], 1, MPI_INT, peer, 8, comm, &requests[0]);
    MPI_Irecv(&words[1], 1, MPI_INT, peer, 9, comm, &requests[1]);
    MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
}

/* A rank that sleeps between its polls stands for one that works. */
static void poll_message(int peer, MPI_Comm comm, bool sleeps)
{
    for (int flag = 0; !flag;) {
        MPI_Iprobe(peer, 80, comm, &flag, MPI_STATUS_IGNORE);
        if (sleeps)
            usleep(100000);
    }
}

static void poll_request(int peer, MPI_Comm comm)
{
    static int word;
    static MPI_Request request;
    MPI_Irecv(&word, 1, MPI_INT, peer, 81, comm, &request);
    for (int flag = 0; !flag;)
        MPI_Test(&request, &flag, MPI_STATUS_IGNORE); /* The poll that finds nothing. */
}

static void wait_for_epoch(int peer, MPI_Comm comm, MPI_Win window)
{
    MPI_Group all, other;
    MPI_Comm_group(comm, &all);
    MPI_Group_incl(all, 1, &peer, &other);
    MPI_Win_post(other, 0, window);
    MPI_Win_wait(window);
}

int main(int argc, char **argv)
{
    int world_rank, rank, size, word = 0;
    void *memory;
    MPI_Comm reversed;
    MPI_Win window;
    MPI_Request request;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &world_rank);
    MPI_Comm_size(MPI_COMM_WORLD, &size);
    MPI_Comm_split(MPI_COMM_WORLD, 0, -world_rank, &reversed);
    MPI_Win_allocate(sizeof word, 1, MPI_INFO_NULL, reversed, &memory, &window);
    const char *call = argv[1 + world_rank];
    MPI_Comm comm = strncmp(call, "world-", strlen("world-")) == 0 ? MPI_COMM_WORLD : reversed;
    call += comm == reversed ? 0 : strlen("world-");
    MPI_Comm_rank(comm, &rank);
    int peer = (rank + 1) % size;
    if (is(call, "recv"))
        MPI_Recv(&word, 1, MPI_INT, peer, 77, comm, MPI_STATUS_IGNORE); /* The receive that hangs. */
    else if (is(call, "ssend"))
        MPI_Ssend(&word, 1, MPI_INT, peer, 78, comm);
    else if (is(call, "probe"))
        MPI_Probe(MPI_ANY_SOURCE, 79, comm, MPI_STATUS_IGNORE);
    else if (is(call, "waitall"))
        wait_for_requests(peer, comm);
    else if (is(call, "iprobe") || is(call, "seldom"))
        poll_message(peer, comm, is(call, "seldom"));
    else if (is(call, "test"))
        poll_request(peer, comm);
    else if (is(call, "barrier"))
        MPI_Barrier(comm);
    else if (is(call, "ibarrier") && MPI_Ibarrier(comm, &request) == MPI_SUCCESS)
        MPI_Wait(&request, MPI_STATUS_IGNORE); // NOLINT(clang-analyzer-optin.mpi.MPI-Checker)
    else if (is(call, "fence"))
        MPI_Win_fence(0, window);
    else if (is(call, "epoch"))
        wait_for_epoch(peer, comm, window);
    return MPI_Finalize();
}

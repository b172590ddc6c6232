/* Communicators and windows: what their ranks are in the world, and a number on which all their members agree. */
#ifndef LK_MODULES_MPI_ABI_COMMS_H
#define LK_MODULES_MPI_ABI_COMMS_H

#include "modules/mpi/abi/abi.h"

struct lk_mpi_comm {
    int64_t id; /* 0 in an untraced run, and for MPI_COMM_WORLD. */
    int rank, size, remote_size;
    int side;                  /* Tells the two groups of an intercommunicator apart. */
    MPI_Group peers;           /* The group that the ranks in calls refer to. */
    struct lk_map world_ranks; /* From a peer to its world rank plus 2, since the map cannot hold 0. */
    uint64_t children;         /* How many communicators and windows have been made from it. */
    int references;
};

#pragma GCC visibility push(hidden)
extern struct lk_mpi_comm lk_mpi_world;
#pragma GCC visibility pop

void lk_mpi_comms_start(void);

/* The result is valid until the handle is freed. If memory runs out, these count a lost call and return NULL. */
struct lk_mpi_comm *lk_mpi_other_comm(MPI_Comm handle);
struct lk_mpi_comm *lk_mpi_window(MPI_Win handle);

LK_INLINE struct lk_mpi_comm *lk_mpi_comm(MPI_Comm handle)
{
    return handle == MPI_COMM_WORLD ? &lk_mpi_world : lk_mpi_other_comm(handle);
}

/* A pending receive holds its communicator, which the program may free meanwhile. Both functions accept NULL. */
struct lk_mpi_comm *lk_mpi_comm_hold(struct lk_mpi_comm *comm);
void lk_mpi_comm_release(struct lk_mpi_comm *comm);

/* The world rank of a group's member, or -1 for a process of another world. */
int lk_mpi_world_rank_in(MPI_Group group, int rank);

/* Whether all members of an intracommunicator belong to MPI_COMM_WORLD. */
bool lk_mpi_is_within_world(MPI_Comm handle);

/* The same as lk_mpi_world_rank, without its shortcut. */
int lk_mpi_translate(struct lk_mpi_comm *comm, int peer);

/* The world rank of a peer, or -1 for a process of another world. */
LK_INLINE int lk_mpi_world_rank(struct lk_mpi_comm *comm, int peer)
{
    return comm == &lk_mpi_world ? peer : lk_mpi_translate(comm, peer);
}

/*
 * In a traced run these give a new communicator or window its number. The first three follow a call that all members of
 * `parent` made, and the last a call that only the new communicator's members made. `made` may be MPI_COMM_NULL for the
 * first and the last. A copy is not used here, as that from MPI_Comm_idup is not ready yet.
 */
void lk_mpi_comm_derived(MPI_Comm parent, MPI_Comm made);
void lk_mpi_comm_copied(MPI_Comm parent, MPI_Comm made);
void lk_mpi_window_made(MPI_Comm parent, MPI_Win made);
void lk_mpi_comm_joined(MPI_Comm made);

#endif

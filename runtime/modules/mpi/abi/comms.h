/* Communicators and windows: what their ranks are in the world, and a number on which all their members agree. */
#ifndef LK_MODULES_MPI_ABI_COMMS_H
#define LK_MODULES_MPI_ABI_COMMS_H

#include "modules/mpi/abi/abi.h"

/* The other side of MPI_Win_start or MPI_Win_post. */
struct lk_mpi_epoch {
    MPI_Group group; /* It may have been freed, so it is only compared. */
    int size, world_ranks[LK_MAX_WAITS];
};

struct lk_mpi_comm {
    int64_t id;         /* 0 for MPI_COMM_WORLD, and where communication is not counted. */
    int64_t members;    /* As in `mpi_waits`. */
    bool is_open_group; /* It has two groups, or members of another world. Its `members` are then the world's. */
    struct lk_mpi_communicators_cells *row; /* Or NULL. */
    struct lk_mpi_epoch epochs[2];          /* Of a window. */
    int rank, size, remote_size;
    int side;                  /* Tells the two groups of an intercommunicator apart. */
    MPI_Group peers;           /* The group that the ranks in calls refer to. */
    struct lk_map world_ranks; /* From a peer to its world rank plus 2, since the map cannot hold 0. */
    uint64_t children;         /* How many communicators and windows have been made from it. */
    int references;
    struct lk_mpi_comm *next_freed;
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

/* These take any handle, and return NULL unless it is known to be valid. */
struct lk_mpi_comm *lk_mpi_known_other_comm(MPI_Comm handle);
struct lk_mpi_comm *lk_mpi_known_window(MPI_Win handle);

LK_INLINE struct lk_mpi_comm *lk_mpi_known_comm(MPI_Comm handle)
{
    return handle == MPI_COMM_WORLD ? &lk_mpi_world : lk_mpi_known_other_comm(handle);
}

/* Counts the start of a collective call. If a job hangs, the counts tell which members never came. */
LK_INLINE void lk_mpi_count_joining(const struct lk_mpi_comm *comm)
{
    if (LK_LIKELY(comm->row && lk_is_attached()))
        LK_STORE_RELAXED(comm->row->collectives, LK_LOAD_RELAXED(comm->row->collectives) + 1);
}

/* Has MPI_Finalize call `callback` as it begins, after all callbacks that are given to MPI later. */
void lk_mpi_call_in_finalize(MPI_Comm_delete_attr_function *callback);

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
 * These give a new communicator or window its number. All but the last follow a call that all members of `parent`
 * made, and the last a call that only the new communicator's members made. `made` may be MPI_COMM_NULL for the first
 * and the last. The second is for MPI_Comm_idup, whose copy is not ready for use yet.
 */
void lk_mpi_comm_derived(MPI_Comm parent, MPI_Comm made);
void lk_mpi_comm_being_copied(MPI_Comm parent, MPI_Comm made);
void lk_mpi_comm_copied(MPI_Comm parent, MPI_Comm made);
void lk_mpi_window_made(MPI_Comm parent, MPI_Win made);
void lk_mpi_comm_joined(MPI_Comm made);

#endif

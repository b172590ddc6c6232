/* Communicators and windows: what their ranks are in the world, and a number on which all their members agree. */
#ifndef LK_MODULES_MPI_ABI_COMMS_H
#define LK_MODULES_MPI_ABI_COMMS_H

#include "modules/mpi/abi/abi.h"

struct lk_mpi_comm {
    int64_t id; /* Only a traced run has these. */
    int rank, size, remote_size;
    int side;
    MPI_Group peers;           /* The group that the ranks in calls refer to. */
    struct lk_map world_ranks; /* Of the peers met so far, plus 2. */
    uint64_t children;
    int users;
};

#pragma GCC visibility push(hidden)
extern struct lk_mpi_comm lk_mpi_world;
#pragma GCC visibility pop

void lk_mpi_comms_start(void);

/* Valid until the handle is freed. NULL, and a lost call, if memory ran out. */
struct lk_mpi_comm *lk_mpi_other_comm(MPI_Comm handle);
struct lk_mpi_comm *lk_mpi_window(MPI_Win handle);

LK_INLINE struct lk_mpi_comm *lk_mpi_comm(MPI_Comm handle)
{
    return handle == MPI_COMM_WORLD ? &lk_mpi_world : lk_mpi_other_comm(handle);
}

/* Keeps one valid beyond that, for a receive that is under way. Both accept NULL. */
struct lk_mpi_comm *lk_mpi_comm_hold(struct lk_mpi_comm *comm);
void lk_mpi_comm_release(struct lk_mpi_comm *comm);

int lk_mpi_translate(struct lk_mpi_comm *comm, int peer);

/* -1 for a process of another world. */
LK_INLINE int lk_mpi_world_rank(struct lk_mpi_comm *comm, int peer)
{
    return comm == &lk_mpi_world ? peer : lk_mpi_translate(comm, peer);
}

/* After a call that all members of `parent` made; a copy may not be usable yet. `made` may be MPI_COMM_NULL. */
void lk_mpi_comm_derived(MPI_Comm parent, MPI_Comm made);
void lk_mpi_comm_copied(MPI_Comm parent, MPI_Comm made);
void lk_mpi_window_made(MPI_Comm parent, MPI_Win made);

/* After a call that only the new communicator's members made. */
void lk_mpi_comm_joined(MPI_Comm made);

#endif

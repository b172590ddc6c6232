/*
 * What a call is about to wait for. Wrappers describe it before the real call, when the library has not checked the
 * arguments yet. So these functions pass it no handle that they do not know, and describe nothing for a wrong one.
 */
#ifndef LK_MODULES_MPI_ABI_AWAITED_H
#define LK_MODULES_MPI_ABI_AWAITED_H

#include "modules/mpi/abi/comms.h"

LK_INLINE void lk_mpi_await(struct lk_mpi_call *call, const struct lk_mpi_awaited *awaited)
{
    if (call->awaited_count < LK_MAX_WAITS)
        call->awaited[call->awaited_count++] = *awaited;
}

/* `peer` is a valid rank in `comm`, or below 0 for any. */
LK_INLINE struct lk_mpi_awaited lk_mpi_awaited_peer(struct lk_mpi_comm *comm, enum lekha_wait waits_to, int peer,
                                                    int tag)
{
    int world_rank = peer < 0 ? -1 : lk_mpi_world_rank(comm, peer);
    return (struct lk_mpi_awaited){{waits_to, world_rank, tag < 0 ? -1 : tag, 0, comm->id}, comm->members};
}

LK_INLINE struct lk_mpi_awaited lk_mpi_awaited_group(const struct lk_mpi_comm *comm)
{
    return (struct lk_mpi_awaited){{LEKHA_WAITS_FOR_GROUP, -1, -1, 0, comm->id}, comm->members};
}

/* `comm` may be NULL here and below. */
LK_INLINE void lk_mpi_await_peer(struct lk_mpi_call *call, struct lk_mpi_comm *comm, enum lekha_wait waits_to, int peer,
                                 int tag)
{
    if (LK_LIKELY(comm && peer != MPI_PROC_NULL && peer < (comm->remote_size ?: comm->size)))
        call->awaited[call->awaited_count++] = lk_mpi_awaited_peer(comm, waits_to, peer, tag);
}

LK_INLINE void lk_mpi_await_send(struct lk_mpi_call *call, int to, int tag, MPI_Comm handle)
{
    lk_mpi_await_peer(call, lk_mpi_known_comm(handle), LEKHA_WAITS_TO_SEND, to, tag);
}

LK_INLINE void lk_mpi_await_receive(struct lk_mpi_call *call, int from, int tag, MPI_Comm handle)
{
    lk_mpi_await_peer(call, lk_mpi_known_comm(handle), LEKHA_WAITS_TO_RECEIVE, from, tag);
}

/* awaited.c. For a blocking call that all members make. */
void lk_mpi_await_group(struct lk_mpi_call *call, struct lk_mpi_comm *comm);
void lk_mpi_await_comm(struct lk_mpi_call *call, MPI_Comm handle);

/* For a lock, an unlock or a flush. `target` is MPI_ANY_SOURCE if the call concerns all members. */
void lk_mpi_await_target(struct lk_mpi_call *call, int target, MPI_Win handle);

/* Notes the other side of an epoch, for MPI_Win_start (LEKHA_WAITS_TO_SEND) or MPI_Win_post (the other way). */
void lk_mpi_epoch_begins(enum lekha_wait waits_to, MPI_Group group, MPI_Win handle);
void lk_mpi_await_epoch(struct lk_mpi_call *call, enum lekha_wait waits_to, MPI_Win handle);

#endif

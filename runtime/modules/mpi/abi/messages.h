/* What the wrappers of point-to-point and one-sided calls record once the call has succeeded. */
#ifndef LK_MODULES_MPI_ABI_MESSAGES_H
#define LK_MODULES_MPI_ABI_MESSAGES_H

#include "modules/mpi/abi/requests.h"

/* After lk_mpi_await_send, if the call is one that blocks. */
void lk_mpi_send(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm handle);
void lk_mpi_receive(const struct lk_mpi_call *call, MPI_Comm handle, const MPI_Status *status);

/* For a nonblocking send. */
void lk_mpi_send_begun(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag,
                       MPI_Comm handle, MPI_Request made);

/* For a persistent send, which counts at each start; and for a receive, which counts when a later call completes it. */
void lk_mpi_send_later(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag,
                       MPI_Comm handle, MPI_Request made);
void lk_mpi_receive_later(const struct lk_mpi_call *call, int from, int tag, MPI_Comm handle, MPI_Request made,
                          bool is_persistent);

/* For the receiving half of MPI_Isendrecv, whose buffer holds `capacity` bytes. */
void lk_mpi_sendrecv_later(const struct lk_mpi_call *call, uint64_t capacity, int from, int tag, MPI_Comm handle,
                           MPI_Request made);

/*
 * A matched probe fixes a message's place in the order of receives, so lk_mpi_message_match starts to follow it. The
 * wrapper of MPI_Mrecv or MPI_Imrecv takes its entry before the call. Afterwards it passes the entry to
 * lk_mpi_message_receive with the status or the new request, or with neither if the call failed.
 */
void lk_mpi_message_match(MPI_Comm handle, MPI_Message message);
struct lk_mpi_request *lk_mpi_message_take(const MPI_Message *message);
void lk_mpi_message_receive(const struct lk_mpi_call *call, struct lk_mpi_request *matched, const MPI_Status *status,
                            const MPI_Request *made);

/* For a put, a get or an accumulate. */
void lk_mpi_access(const struct lk_mpi_call *call, enum lekha_mpi_operation operation, MPI_Count count,
                   MPI_Datatype type, int target, MPI_Win handle);

#endif

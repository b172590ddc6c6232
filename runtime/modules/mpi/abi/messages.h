/* What the wrappers of point-to-point and one-sided calls record once the call has succeeded. */
#ifndef LK_MODULES_MPI_ABI_MESSAGES_H
#define LK_MODULES_MPI_ABI_MESSAGES_H

#include "modules/mpi/abi/requests.h"

void lk_mpi_send(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm handle);
void lk_mpi_receive(const struct lk_mpi_call *call, MPI_Comm handle, const MPI_Status *status);

/* The same for a persistent send, and for a receive that another call will complete. */
void lk_mpi_send_later(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag,
                       MPI_Comm handle, MPI_Request made);
void lk_mpi_receive_later(const struct lk_mpi_call *call, int from, MPI_Comm handle, MPI_Request made,
                          bool is_persistent);

/* The receive of MPI_Isendrecv, which has room for `room` bytes. */
void lk_mpi_exchange_later(const struct lk_mpi_call *call, uint64_t room, int from, int tag, MPI_Comm handle,
                           MPI_Request made);

/*
 * A matched probe fixes a message's place in the order of receives. Its entry is taken before MPI_Mrecv or MPI_Imrecv,
 * and handed back after with the status or the request; with neither if the call failed.
 */
void lk_mpi_message_match(MPI_Comm handle, MPI_Message message);
struct lk_mpi_request *lk_mpi_message_take(const MPI_Message *message);
void lk_mpi_message_receive(const struct lk_mpi_call *call, struct lk_mpi_request *matched, const MPI_Status *status,
                            const MPI_Request *made);

void lk_mpi_access(const struct lk_mpi_call *call, enum lekha_mpi_operation operation, MPI_Count count,
                   MPI_Datatype type, int target, MPI_Win handle);

#endif

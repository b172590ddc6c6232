/* Point-to-point calls, and those that start and complete requests. ../functions.h explains the lists. */
#ifndef LK_MODULES_MPI_FUNCTIONS_MESSAGES_H
#define LK_MODULES_MPI_FUNCTIONS_MESSAGES_H

/* clang-format off */

/* The bytes that arrived are in the status, so one is supplied where the caller wants none. */
#define LK_KEEP_STATUS(status) MPI_Status own_status; status = status == MPI_STATUS_IGNORE ? &own_status : status

#define LK_BEFORE_SENDRECV \
    LK_KEEP_STATUS(status); lk_mpi_await_receive(call, from, in_tag, comm); lk_mpi_await_send(call, to, out_tag, comm)

#define LK_MPI_SEND_MODE(X, blocking, nonblocking, persistent, COUNT) \
    X(blocking, (const void *buf, COUNT count, MPI_Datatype type, int to, int tag, MPI_Comm comm), \
      (buf, count, type, to, tag, comm), lk_mpi_await_send(call, to, tag, comm), \
      LK_IF_OK(lk_mpi_send(call, count, type, to, tag, comm))) \
    X(nonblocking, (const void *buf, COUNT count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request), \
      (buf, count, type, to, tag, comm, request), , \
      LK_IF_OK(lk_mpi_send_begun(call, count, type, to, tag, comm, *request))) \
    X(persistent, (const void *buf, COUNT count, MPI_Datatype type, int to, int tag, MPI_Comm comm, MPI_Request *request), \
      (buf, count, type, to, tag, comm, request), , \
      LK_IF_OK(lk_mpi_send_later(call, count, type, to, tag, comm, *request)))

#define LK_MPI_MESSAGES(X, c, COUNT) \
    LK_MPI_SEND_MODE(X, Send##c, Isend##c, Send_init##c, COUNT) \
    LK_MPI_SEND_MODE(X, Bsend##c, Ibsend##c, Bsend_init##c, COUNT) \
    LK_MPI_SEND_MODE(X, Rsend##c, Irsend##c, Rsend_init##c, COUNT) \
    LK_MPI_SEND_MODE(X, Ssend##c, Issend##c, Ssend_init##c, COUNT) \
    X(Recv##c, (void *buf, COUNT count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Status *status), \
      (buf, count, type, from, tag, comm, status), LK_KEEP_STATUS(status); lk_mpi_await_receive(call, from, tag, comm), \
      LK_IF_OK(lk_mpi_receive(call, comm, status))) \
    X(Irecv##c, (void *buf, COUNT count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *request), \
      (buf, count, type, from, tag, comm, request), , \
      LK_IF_OK(lk_mpi_receive_later(call, from, tag, comm, *request, false))) \
    X(Recv_init##c, (void *buf, COUNT count, MPI_Datatype type, int from, int tag, MPI_Comm comm, MPI_Request *request), \
      (buf, count, type, from, tag, comm, request), , \
      LK_IF_OK(lk_mpi_receive_later(call, from, tag, comm, *request, true))) \
    X(Mrecv##c, (void *buf, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Status *status), \
      (buf, count, type, message, status), \
      LK_KEEP_STATUS(status); struct lk_mpi_request *matched = lk_mpi_message_take(message), \
      lk_mpi_message_receive(call, matched, result == MPI_SUCCESS ? status : NULL, NULL)) \
    X(Imrecv##c, (void *buf, COUNT count, MPI_Datatype type, MPI_Message *message, MPI_Request *request), \
      (buf, count, type, message, request), struct lk_mpi_request *matched = lk_mpi_message_take(message), \
      lk_mpi_message_receive(call, matched, NULL, result == MPI_SUCCESS ? request : NULL)) \
    X(Sendrecv##c, (const void *out, COUNT out_count, MPI_Datatype out_type, int to, int out_tag, void *in, \
                    COUNT in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Status *status), \
      (out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, status), LK_BEFORE_SENDRECV, \
      LK_IF_OK((lk_mpi_send(call, out_count, out_type, to, out_tag, comm), lk_mpi_receive(call, comm, status)))) \
    X(Sendrecv_replace##c, (void *buf, COUNT count, MPI_Datatype type, int to, int out_tag, int from, int in_tag, \
                            MPI_Comm comm, MPI_Status *status), \
      (buf, count, type, to, out_tag, from, in_tag, comm, status), LK_BEFORE_SENDRECV, \
      LK_IF_OK((lk_mpi_send(call, count, type, to, out_tag, comm), lk_mpi_receive(call, comm, status))))

#define LK_MPI_ISENDRECV(X, c, COUNT) \
    X(Isendrecv##c, (const void *out, COUNT out_count, MPI_Datatype out_type, int to, int out_tag, void *in, \
                     COUNT in_count, MPI_Datatype in_type, int from, int in_tag, MPI_Comm comm, MPI_Request *request), \
      (out, out_count, out_type, to, out_tag, in, in_count, in_type, from, in_tag, comm, request), , \
      LK_IF_OK((lk_mpi_send(call, out_count, out_type, to, out_tag, comm), \
                lk_mpi_sendrecv_later(call, lk_mpi_bytes(in_count, in_type), from, in_tag, comm, *request)))) \
    X(Isendrecv_replace##c, (void *buf, COUNT count, MPI_Datatype type, int to, int out_tag, int from, int in_tag, \
                             MPI_Comm comm, MPI_Request *request), \
      (buf, count, type, to, out_tag, from, in_tag, comm, request), , \
      LK_IF_OK((lk_mpi_send(call, count, type, to, out_tag, comm), \
                lk_mpi_sendrecv_later(call, lk_mpi_bytes(count, type), from, in_tag, comm, *request))))

#define LK_MPI_PARTITIONED(X) \
    X(Psend_init, (const void *buf, int parts, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm comm, \
                   MPI_Info info, MPI_Request *request), (buf, parts, count, type, to, tag, comm, info, request), , \
      LK_IF_OK(lk_mpi_send_later(call, parts * count, type, to, tag, comm, *request))) \
    X(Precv_init, (void *buf, int parts, MPI_Count count, MPI_Datatype type, int from, int tag, MPI_Comm comm, \
                   MPI_Info info, MPI_Request *request), (buf, parts, count, type, from, tag, comm, info, request), , \
      LK_IF_OK(lk_mpi_receive_later(call, from, tag, comm, *request, true))) \
    X(Pready, (int part, MPI_Request request), (part, request), , ) \
    X(Pready_range, (int low, int high, MPI_Request request), (low, high, request), , ) \
    X(Pready_list, (int length, int *parts, MPI_Request request), (length, parts, request), , ) \
    X(Parrived, (MPI_Request request, int part, int *flag), (request, part, flag), , )

/* `done` is the number of requests that completed. `indices` lists them; if it is NULL, they are the first ones. */
#define LK_MPI_END_WAIT(done, indices) \
    if (wait.claimed) \
        lk_mpi_wait_end(call, &wait, result, result == MPI_SUCCESS || result == MPI_ERR_IN_STATUS ? done : 0, indices)

#define LK_MPI_COMPLETION(X, name, params, args, count, requests, statuses, done, indices) \
    X(name, params, args, \
      struct lk_mpi_wait wait; statuses = lk_mpi_wait_begin(call, &wait, count, requests, statuses), \
      LK_MPI_END_WAIT(done, indices))

/* The same for a call that returns at once. `is_answered` tells whether it found anything. */
#define LK_MPI_POLL(X, name, params, args, count, requests, statuses, done, indices, is_answered) \
    X(name, params, args, \
      struct lk_mpi_wait wait; statuses = lk_mpi_wait_begin(call, &wait, count, requests, statuses); \
      lk_mpi_poll_begin(call), \
      lk_mpi_poll_end(call, result || (is_answered)); LK_MPI_END_WAIT(done, indices))

#define LK_MPI_REQUESTS(X) \
    LK_MPI_COMPLETION(X, Wait, (MPI_Request *request, MPI_Status *status), (request, status), \
                      1, request, status, 1, NULL) \
    LK_MPI_POLL(X, Test, (MPI_Request *request, int *flag, MPI_Status *status), (request, flag, status), \
                1, request, status, *flag != 0, NULL, *flag) \
    LK_MPI_COMPLETION(X, Waitany, (int count, MPI_Request *requests, int *index, MPI_Status *status), \
                      (count, requests, index, status), count, requests, status, *index != MPI_UNDEFINED, index) \
    LK_MPI_POLL(X, Testany, (int count, MPI_Request *requests, int *index, int *flag, MPI_Status *status), \
                (count, requests, index, flag, status), count, requests, status, \
                *flag && *index != MPI_UNDEFINED, index, *flag) \
    LK_MPI_COMPLETION(X, Waitall, (int count, MPI_Request *requests, MPI_Status *statuses), (count, requests, statuses), \
                      count, requests, statuses, count, NULL) \
    LK_MPI_POLL(X, Testall, (int count, MPI_Request *requests, int *flag, MPI_Status *statuses), \
                (count, requests, flag, statuses), count, requests, statuses, *flag ? count : 0, NULL, *flag) \
    LK_MPI_COMPLETION(X, Waitsome, (int count, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses), \
                      (count, requests, done, indices, statuses), count, requests, statuses, *done, indices) \
    LK_MPI_POLL(X, Testsome, (int count, MPI_Request *requests, int *done, int *indices, MPI_Status *statuses), \
                (count, requests, done, indices, statuses), count, requests, statuses, *done, indices, *done) \
    LK_MPI_POLL(X, Request_get_status, (MPI_Request request, int *flag, MPI_Status *status), \
                (request, flag, status), 1, &request, status, *flag != 0, NULL, *flag) \
    X(Start, (MPI_Request *request), (request), struct lk_mpi_wait wait; lk_mpi_claim(&wait, 1, request), \
      lk_mpi_start(call, &wait, result)) \
    X(Startall, (int count, MPI_Request *requests), (count, requests), \
      struct lk_mpi_wait wait; lk_mpi_claim(&wait, count, requests), lk_mpi_start(call, &wait, result)) \
    X(Request_free, (MPI_Request *request), (request), lk_mpi_request_abandon(request), ) \
    X(Cancel, (MPI_Request *request), (request), , ) \
    X(Probe, (int from, int tag, MPI_Comm comm, MPI_Status *status), (from, tag, comm, status), \
      lk_mpi_await_receive(call, from, tag, comm), ) \
    X(Iprobe, (int from, int tag, MPI_Comm comm, int *flag, MPI_Status *status), (from, tag, comm, flag, status), \
      lk_mpi_await_receive(call, from, tag, comm); lk_mpi_poll_begin(call), lk_mpi_poll_end(call, result || *flag)) \
    X(Mprobe, (int from, int tag, MPI_Comm comm, MPI_Message *message, MPI_Status *status), \
      (from, tag, comm, message, status), lk_mpi_await_receive(call, from, tag, comm), \
      LK_IF_OK(lk_mpi_message_match(comm, *message))) \
    X(Improbe, (int from, int tag, MPI_Comm comm, int *flag, MPI_Message *message, MPI_Status *status), \
      (from, tag, comm, flag, message, status), lk_mpi_await_receive(call, from, tag, comm); lk_mpi_poll_begin(call), \
      lk_mpi_poll_end(call, result || *flag); LK_IF_OK(*flag ? lk_mpi_message_match(comm, *message) : (void)0)) \
    X(Buffer_detach, (void *address, int *size), (address, size), , )

/* clang-format on */

#endif

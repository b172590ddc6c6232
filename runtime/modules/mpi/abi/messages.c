#include "modules/mpi/abi/messages.h"

#include "core/spool/spool.h"

LK_INLINE void count_send(const struct lk_mpi_call *call, const struct lk_spool_wait *to, uint64_t bytes)
{
    if (lk_mpi_only_counts(call, call->site))
        lk_mpi_count_send(call->site, to->peer, bytes);
    else
        lk_mpi_count_transfer(call, call->site, LEKHA_MPI_SEND,
                              &(struct lk_mpi_transfer){to->communicator, to->peer, to->tag, bytes, 0, 0});
}

/* Returns false if the call sends nothing. */
LK_INLINE bool find_receiver(struct lk_mpi_awaited *receiver, int to, int tag, MPI_Comm handle)
{
    struct lk_mpi_comm *comm = to == MPI_PROC_NULL ? NULL : lk_mpi_comm(handle);
    if (comm)
        *receiver = lk_mpi_awaited_peer(comm, LEKHA_WAITS_TO_SEND, to, tag);
    return comm;
}

void lk_mpi_send(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag, MPI_Comm handle)
{
    struct lk_mpi_awaited receiver;
    const struct lk_mpi_awaited *last = &call->awaited[call->awaited_count ? call->awaited_count - 1 : 0];
    if (LK_LIKELY(call->awaited_count && last->wait.waits_to == LEKHA_WAITS_TO_SEND))
        count_send(call, &last->wait, lk_mpi_bytes(count, type));
    else if (find_receiver(&receiver, to, tag, handle))
        count_send(call, &receiver.wait, lk_mpi_bytes(count, type));
}

void lk_mpi_send_begun(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag,
                       MPI_Comm handle, MPI_Request made)
{
    struct lk_mpi_awaited receiver;
    bool sends = find_receiver(&receiver, to, tag, handle);
    if (sends)
        count_send(call, &receiver.wait, lk_mpi_bytes(count, type));
    lk_mpi_request_describe(made, sends ? &receiver : NULL);
}

static void start_send(const struct lk_mpi_call *call, struct lk_mpi_request *request)
{
    lk_mpi_count_transfer(call, request->site, LEKHA_MPI_SEND, &request->transfer);
}

void lk_mpi_send_later(const struct lk_mpi_call *call, MPI_Count count, MPI_Datatype type, int to, int tag,
                       MPI_Comm handle, MPI_Request made)
{
    struct lk_mpi_request *request = lk_mpi_request_follow(LK_KEY(made));
    if (request && find_receiver(&request->awaited, to, tag, handle)) {
        const struct lk_spool_wait *wait = &request->awaited.wait;
        request->transfer =
            (struct lk_mpi_transfer){wait->communicator, wait->peer, tag, lk_mpi_bytes(count, type), 0, 0};
        request->is_active = false;
        request->site = call->site;
        request->start = start_send;
    }
}

/* Only a trace needs the sender, so `comm` is NULL in an untraced run. */
static __attribute__((noinline)) void count_arrival_slowly(const struct lk_mpi_call *call, struct lk_mpi_site *site,
                                                           struct lk_mpi_comm *comm, uint64_t sequence,
                                                           const MPI_Status *status)
{
    struct lk_mpi_transfer transfer = {comm ? comm->id : -1,
                                       comm ? lk_mpi_world_rank(comm, status->MPI_SOURCE) : -1,
                                       status->MPI_TAG,
                                       0,
                                       lk_mpi_status_bytes(status),
                                       sequence};
    lk_mpi_count_transfer(call, site, LEKHA_MPI_RECEIVE, &transfer);
}

/* A negative source marks the status of a receive from MPI_PROC_NULL, or an empty status. */
LK_INLINE void count_arrival(const struct lk_mpi_call *call, struct lk_mpi_site *site, struct lk_mpi_comm *comm,
                             uint64_t sequence, const MPI_Status *status)
{
    if (status->MPI_SOURCE < 0 || lk_mpi_status_is_cancelled(status))
        return;
    if (lk_mpi_only_counts(call, site))
        site->cells->bytes_received += lk_mpi_status_bytes(status);
    else
        count_arrival_slowly(call, site, comm, sequence, status);
}

void lk_mpi_receive(const struct lk_mpi_call *call, MPI_Comm handle, const MPI_Status *status)
{
    count_arrival(call, call->site, lk_mpi.traces ? lk_mpi_comm(handle) : NULL, 0, status);
}

static void start_receive(const struct lk_mpi_call *call __attribute__((unused)), struct lk_mpi_request *request)
{
    request->transfer.sequence = lk_mpi.traces ? lk_mpi_next_sequence() : 0;
}

static void complete_receive(const struct lk_mpi_call *call, struct lk_mpi_request *request, const MPI_Status *status)
{
    if (status)
        count_arrival(call, request->site, request->comm, request->transfer.sequence, status);
}

LK_INLINE struct lk_mpi_request *follow_receive(const struct lk_mpi_call *call, uint64_t key, struct lk_mpi_comm *comm)
{
    struct lk_mpi_request *request = lk_mpi_request_follow(key);
    if (request) {
        request->complete = complete_receive;
        request->site = call ? call->site : NULL;
        request->comm = comm ? lk_mpi_comm_hold(comm) : NULL;
        start_receive(call, request);
    }
    return request;
}

LK_INLINE struct lk_mpi_request *follow_posted(const struct lk_mpi_call *call, int from, int tag, MPI_Comm handle,
                                               MPI_Request made)
{
    struct lk_mpi_comm *comm = lk_mpi_comm(handle);
    struct lk_mpi_request *request = follow_receive(call, LK_KEY(made), lk_mpi.traces ? comm : NULL);
    if (request && comm)
        request->awaited = lk_mpi_awaited_peer(comm, LEKHA_WAITS_TO_RECEIVE, from, tag);
    return request;
}

void lk_mpi_receive_later(const struct lk_mpi_call *call, int from, int tag, MPI_Comm handle, MPI_Request made,
                          bool is_persistent)
{
    /* The library may give all receives from MPI_PROC_NULL the same handle. */
    if (from == MPI_PROC_NULL) {
        lk_mpi_request_forget(made);
        return;
    }
    struct lk_mpi_request *request = follow_posted(call, from, tag, handle, made);
    if (request && is_persistent) {
        request->start = start_receive;
        request->is_active = false;
    }
}

/* Counts what was posted in place of what arrived. The peer and the tag are absent if they were wildcards. */
static void complete_sendrecv_without_status(const struct lk_mpi_call *call, struct lk_mpi_request *request,
                                             const MPI_Status *status)
{
    static bool has_noted;
    struct lk_mpi_transfer posted = request->transfer;
    if (!status)
        return;
    if (posted.received && lk_mpi.counts && !__atomic_exchange_n(&has_noted, true, __ATOMIC_RELAXED))
        lk_spool_notice("estimated", "this MPI does not say what MPI_Isendrecv received, so the size of its buffer is "
                                     "counted, which is an upper bound");
    posted.communicator = request->comm ? request->comm->id : -1;
    posted.peer = request->comm && posted.peer >= 0 ? lk_mpi_world_rank(request->comm, (int)posted.peer) : -1;
    lk_mpi_count_transfer(call, request->site, LEKHA_MPI_RECEIVE, &posted);
}

/*
 * MPICH 4 and 5 and Intel MPI never fill in the status of MPI_Isendrecv. It holds what an earlier request left there,
 * which can look right and be wrong, so it must not be read at all.
 */
static bool has_sendrecv_status(void)
{
#ifdef OPEN_MPI
    return true;
#else
    return false;
#endif
}

void lk_mpi_sendrecv_later(const struct lk_mpi_call *call, uint64_t capacity, int from, int tag, MPI_Comm handle,
                           MPI_Request made)
{
    if (from == MPI_PROC_NULL) {
        lk_mpi_request_forget(made);
        return;
    }
    struct lk_mpi_request *request = follow_posted(call, from, tag, handle, made);
    if (request && !has_sendrecv_status()) {
        request->complete = complete_sendrecv_without_status;
        request->transfer = (struct lk_mpi_transfer){
            .peer = from, .tag = tag < 0 ? -1 : tag, .received = capacity, .sequence = request->transfer.sequence};
    }
}

void lk_mpi_message_match(MPI_Comm handle, MPI_Message message)
{
    if (message != MPI_MESSAGE_NO_PROC)
        follow_receive(NULL, LK_KEY(message), lk_mpi.traces ? lk_mpi_comm(handle) : NULL);
}

struct lk_mpi_request *lk_mpi_message_take(const MPI_Message *message)
{
    return message ? lk_mpi_request_take(LK_KEY(*message)) : NULL;
}

void lk_mpi_message_receive(const struct lk_mpi_call *call, struct lk_mpi_request *matched, const MPI_Status *status,
                            const MPI_Request *made)
{
    if (matched && status)
        count_arrival(call, call->site, matched->comm, matched->transfer.sequence, status);
    struct lk_mpi_request *request = matched && made ? follow_receive(call, LK_KEY(*made), matched->comm) : NULL;
    if (request)
        request->transfer.sequence = matched->transfer.sequence;
    else if (made)
        lk_mpi_request_forget(*made);
    lk_mpi_request_release(matched);
}

void lk_mpi_access(const struct lk_mpi_call *call, enum lekha_mpi_operation operation, MPI_Count count,
                   MPI_Datatype type, int target, MPI_Win handle)
{
    struct lk_mpi_comm *window = target == MPI_PROC_NULL ? NULL : lk_mpi_window(handle);
    if (!window)
        return;
    struct lk_mpi_transfer transfer = {.communicator = window->id, .peer = lk_mpi_translate(window, target), .tag = -1};
    *(operation == LEKHA_MPI_PUT ? &transfer.sent : &transfer.received) = lk_mpi_bytes(count, type);
    lk_mpi_count_transfer(call, call->site, operation, &transfer);
}

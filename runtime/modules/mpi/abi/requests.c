#include "modules/mpi/abi/requests.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lk_map followed;
static struct lk_mpi_request *free_entries;

/* Call it under the lock. It releases the lock for a moment if the entry held a communicator. */
LK_INLINE void drop_reference(struct lk_mpi_request *request)
{
    if (--request->references)
        return;
    struct lk_mpi_comm *comm = request->comm;
    request->next_free = free_entries;
    free_entries = request;
    if (comm) {
        lk_mpi_unlock(&lock);
        lk_mpi_comm_release(comm);
        lk_mpi_lock(&lock);
    }
}

struct lk_mpi_request *lk_mpi_request_follow(uint64_t key)
{
    lk_mpi_lock(&lock);
    struct lk_mpi_request *request = free_entries ?: calloc(1, sizeof *request);
    struct lk_map_slot *slot = request ? lk_map_claim(&followed, key) : NULL;
    if (slot) {
        struct lk_mpi_request *stale = slot->value;
        slot->value = request;
        free_entries = request->next_free;
        request->start = NULL;
        request->complete = NULL;
        request->site = NULL;
        request->comm = NULL;
        request->key = key;
        request->is_active = true;
        request->references = 1;
        if (stale)
            drop_reference(stale);
    } else {
        free_entries = request;
        request = NULL;
        lk_lose_call();
    }
    lk_mpi_unlock(&lock);
    return request;
}

struct lk_mpi_request *lk_mpi_request_take(uint64_t key)
{
    lk_mpi_lock(&lock);
    struct lk_mpi_request *request = lk_map_take(&followed, key);
    lk_mpi_unlock(&lock);
    return request;
}

void lk_mpi_request_release(struct lk_mpi_request *request)
{
    if (!request)
        return;
    lk_mpi_lock(&lock);
    drop_reference(request);
    lk_mpi_unlock(&lock);
}

void lk_mpi_request_forget(MPI_Request handle)
{
    lk_mpi_request_release(lk_mpi_request_take(LK_KEY(handle)));
}

void lk_mpi_request_abandon(const MPI_Request *handle)
{
    struct lk_mpi_request *request = handle ? lk_mpi_request_take(LK_KEY(*handle)) : NULL;
    if (request && request->is_active && request->complete)
        request->complete(NULL, request, NULL);
    lk_mpi_request_release(request);
}

LK_INLINE void claim(struct lk_mpi_wait *wait, int count, const MPI_Request *handles)
{
    wait->claimed = 0;
    wait->count = count;
    wait->handles = handles;
    wait->entries = wait->inline_entries;
    wait->statuses = wait->inline_statuses;
    wait->memory = NULL;
    if (!handles || (!lk_mpi.is_threaded && !followed.count))
        return;
    if (LK_UNLIKELY(count > LK_INLINE_REQUESTS)) {
        if (!(wait->entries = wait->memory = malloc((size_t)count * (sizeof(void *) + sizeof(MPI_Status))))) {
            lk_lose_call();
            return;
        }
        wait->statuses = (MPI_Status *)(wait->entries + count);
    }
    lk_mpi_lock(&lock);
    for (int i = 0; i < count; i++) {
        if ((wait->entries[i] = lk_map_get(&followed, LK_KEY(handles[i])))) {
            wait->entries[i]->references++;
            wait->claimed++;
        }
    }
    lk_mpi_unlock(&lock);
    if (LK_UNLIKELY(wait->memory && !wait->claimed))
        free(wait->memory);
}

void lk_mpi_claim(struct lk_mpi_wait *wait, int count, const MPI_Request *handles)
{
    claim(wait, count, handles);
}

/* Gives up the claims, and stops following the requests that the library has freed. */
LK_INLINE void unclaim(struct lk_mpi_wait *wait)
{
    lk_mpi_lock(&lock);
    for (int i = 0; i < wait->count; i++) {
        struct lk_mpi_request *request = wait->entries[i];
        if (!request)
            continue;
        struct lk_map_slot *slot = lk_map_slot(&followed, request->key);
        if (LK_KEY(wait->handles[i]) != request->key && slot->value == request) {
            lk_map_remove(&followed, slot);
            /* Open MPI may replace a persistent request as it starts it. */
            request->key = LK_KEY(wait->handles[i]);
            if (wait->handles[i] == MPI_REQUEST_NULL || !lk_map_put(&followed, request->key, request))
                request->references--;
        }
        drop_reference(request);
    }
    lk_mpi_unlock(&lock);
    if (LK_UNLIKELY(wait->memory))
        free(wait->memory);
}

void lk_mpi_start(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result)
{
    if (!wait->claimed)
        return;
    for (int i = 0; result == MPI_SUCCESS && i < wait->count; i++) {
        struct lk_mpi_request *request = wait->entries[i];
        if (request && request->start) {
            request->is_active = true;
            request->start(call, request);
        }
    }
    unclaim(wait);
}

MPI_Status *lk_mpi_wait_begin(struct lk_mpi_wait *wait, int count, const MPI_Request *handles, MPI_Status *statuses)
{
    claim(wait, count, handles);
    /* In both ABIs, MPI_STATUSES_IGNORE equals MPI_STATUS_IGNORE. */
    return wait->claimed && statuses == MPI_STATUS_IGNORE ? wait->statuses : (wait->statuses = statuses);
}

void lk_mpi_wait_end(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result, int done, const int *indices)
{
    for (int n = 0; n < done; n++) {
        struct lk_mpi_request *request = wait->entries[indices ? indices[n] : n];
        const MPI_Status *status = &wait->statuses[n];
        int error = result == MPI_SUCCESS ? result : status->MPI_ERROR;
        if (request && request->is_active && error != MPI_ERR_PENDING) {
            request->is_active = false;
            if (request->complete)
                request->complete(call, request, error == MPI_SUCCESS ? status : NULL);
        }
    }
    unclaim(wait);
}

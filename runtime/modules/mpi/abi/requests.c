#include "modules/mpi/abi/requests.h"

#include <stdlib.h>

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct lk_map followed;
static struct lk_mpi_request *free_entries;

/* By a hash of the handle: what the latest requests that are not followed wait for. */
static struct described_request {
    uint64_t key;
    struct lk_mpi_awaited awaited;
} described[128];

LK_INLINE struct described_request *place_of(uint64_t key)
{
    return &described[key * 0x9e3779b97f4a7c15 >> 57];
}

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
        request->awaited.wait.waits_to = -1;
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

/* Both libraries give one constant handle to the requests that were complete when they were made. */
LK_INLINE bool is_complete(MPI_Request handle)
{
#ifdef OPEN_MPI
    return handle == OMPI_PREDEFINED_GLOBAL(MPI_Request, ompi_request_empty);
#else
    return (unsigned)handle >> 30 == 1;
#endif
}

void lk_mpi_request_describe(MPI_Request handle, const struct lk_mpi_awaited *awaited)
{
    struct described_request *place = place_of(LK_KEY(handle));
    bool is_pending = awaited && !is_complete(handle);
    lk_mpi_lock(&lock);
    if (is_pending)
        *place = (struct described_request){LK_KEY(handle), *awaited};
    else if (place->key == LK_KEY(handle))
        place->key = 0;
    struct lk_mpi_request *stale = lk_map_take(&followed, LK_KEY(handle));
    if (stale)
        drop_reference(stale);
    lk_mpi_unlock(&lock);
}

void lk_mpi_request_forget(MPI_Request handle)
{
    lk_mpi_request_describe(handle, NULL);
}

void lk_mpi_request_of_group(MPI_Request handle, MPI_Comm comm_handle)
{
    const struct lk_mpi_comm *comm = lk_mpi_comm(comm_handle);
    if (!comm) {
        lk_mpi_request_forget(handle);
        return;
    }
    struct lk_mpi_awaited awaited = lk_mpi_awaited_group(comm);
    lk_mpi_count_joining(comm);
    lk_mpi_request_describe(handle, &awaited);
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

static __attribute__((noinline)) void await_file(struct lk_mpi_call *call, struct lk_mpi_wait *wait,
                                                 const struct lk_mpi_request *request)
{
    if (wait->file_request)
        return;
    wait->file_request = request;
    lk_mpi_io_classify(call, &request->file, request->operation == LEKHA_READ ? LK_TIME_READ : LK_TIME_WRITE);
    call->posted_at = request->site;
}

static __attribute__((noinline)) void await_described(struct lk_mpi_call *call, const struct lk_mpi_wait *wait)
{
    lk_mpi_lock(&lock);
    for (int i = 0; i < wait->count && call->awaited_count < LK_MAX_WAITS; i++) {
        uint64_t key = LK_KEY(wait->handles[i]);
        if (key && place_of(key)->key == key && !(wait->claimed && wait->entries[i]))
            lk_mpi_await(call, &place_of(key)->awaited);
    }
    lk_mpi_unlock(&lock);
}

/* Receives come first, since only a few requests are kept and those are the likeliest to be incomplete. */
static __attribute__((noinline)) MPI_Status *begin_wait(struct lk_mpi_call *call, struct lk_mpi_wait *wait, int count,
                                                        const MPI_Request *handles, MPI_Status *statuses)
{
    claim(wait, count, handles);
    wait->file_request = NULL;
    for (int i = 0; wait->claimed && i < count; i++) {
        const struct lk_mpi_request *request = wait->entries[i];
        if (!request || !request->is_active)
            continue;
        if (LK_LIKELY(request->awaited.wait.waits_to > LEKHA_WAITS_FOR_FILE))
            lk_mpi_await(call, &request->awaited);
        else if (request->awaited.wait.waits_to == LEKHA_WAITS_FOR_FILE)
            await_file(call, wait, request);
    }
    if (handles && wait->claimed < count)
        await_described(call, wait);
    /* In both ABIs, MPI_STATUSES_IGNORE equals MPI_STATUS_IGNORE. */
    return wait->claimed && statuses == MPI_STATUS_IGNORE ? wait->statuses : (wait->statuses = statuses);
}

/* The commonest wait, for one message in a rank without threads, takes a way without loops and locks. */
MPI_Status *lk_mpi_wait_begin(struct lk_mpi_call *call, struct lk_mpi_wait *wait, int count, const MPI_Request *handles,
                              MPI_Status *statuses)
{
    struct lk_mpi_request *request =
        count == 1 && handles && !lk_mpi.is_threaded ? lk_map_get(&followed, LK_KEY(*handles)) : NULL;
    if (!request || !request->is_active || request->awaited.wait.waits_to <= LEKHA_WAITS_FOR_FILE)
        return begin_wait(call, wait, count, handles, statuses);
    request->references++;
    wait->claimed = wait->count = 1;
    wait->handles = handles;
    *(wait->entries = wait->inline_entries) = request;
    wait->memory = NULL;
    wait->file_request = NULL;
    call->awaited[0] = request->awaited;
    call->awaited_count = 1;
    return wait->statuses = statuses == MPI_STATUS_IGNORE ? wait->inline_statuses : statuses;
}

static __attribute__((noinline)) void end_wait(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result,
                                               int done, const int *indices)
{
    if (LK_UNLIKELY(wait->file_request))
        lk_mpi_io_count_control(&wait->file_request->file, call,
                                wait->file_request->operation == LEKHA_READ ? LK_IO_END_OF_READ : LK_IO_END_OF_WRITE);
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

/* The short way is for one receive that the library has freed, and to which only the table and this wait refer. */
void lk_mpi_wait_end(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result, int done, const int *indices)
{
    struct lk_mpi_request *request = wait->entries[0];
    bool is_simple = wait->count == 1 && done == 1 && result == MPI_SUCCESS && !lk_mpi.is_threaded &&
                     request->complete && request->is_active && request->references == 2 && !request->comm &&
                     *wait->handles == MPI_REQUEST_NULL;
    struct lk_map_slot *slot = is_simple ? lk_map_slot(&followed, request->key) : NULL;
    if (!slot || slot->value != request) {
        end_wait(call, wait, result, done, indices);
        return;
    }
    lk_map_remove(&followed, slot);
    request->complete(call, request, wait->statuses);
    request->next_free = free_entries;
    free_entries = request;
}

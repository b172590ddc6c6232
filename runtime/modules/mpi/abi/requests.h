/* Requests that we have to hear of again: receives and reads, whose size is known only at the end, and persistent ones.
 */
#ifndef LK_MODULES_MPI_ABI_REQUESTS_H
#define LK_MODULES_MPI_ABI_REQUESTS_H

#include "modules/mpi/abi/comms.h"

struct lk_mpi_request {
    /* Called by the MPI_Start of a persistent request; NULL in any other. */
    void (*start)(const struct lk_mpi_call *call, struct lk_mpi_request *request);

    /* Called once by the call that completes it. Both arguments are NULL if it is freed first; `status` if it failed.
     */
    void (*complete)(const struct lk_mpi_call *call, struct lk_mpi_request *request, const MPI_Status *status);

    struct lk_mpi_site *site; /* Where it was made. */
    struct lk_mpi_comm *comm; /* Held, or NULL. */
    union {
        struct lk_mpi_transfer transfer;
        uint64_t words[8]; /* For other uses. */
    };

    /* The table's own. */
    uint64_t key;
    bool is_active;
    int users;
    struct lk_mpi_request *next_free;
};

/*
 * Follows a new request, or a matched message, in place of any that had this key. Returns its entry with the first four
 * fields NULL, to be filled in before the wrapper returns; or NULL, and a lost call.
 */
struct lk_mpi_request *lk_mpi_request_follow(uint64_t key);

/* Stops following one. The entry, or NULL, is then the caller's to release. */
struct lk_mpi_request *lk_mpi_request_take(uint64_t key);
void lk_mpi_request_release(struct lk_mpi_request *request);

/* For each new request that is not followed: its handle may be that of one which was completed out of our sight. */
void lk_mpi_request_forget(MPI_Request handle);

/* Before MPI_Request_free. */
void lk_mpi_request_abandon(const MPI_Request *handle);

enum { LK_FEW_REQUESTS = 16 };

/* The entries of a call's requests. They are claimed first, as another thread may get a handle as soon as it is freed.
 */
struct lk_mpi_wait {
    int claimed, count;
    struct lk_mpi_request **entries; /* NULL for a request that is not followed. */
    const MPI_Request *handles;
    MPI_Status *statuses;
    void *memory;
    struct lk_mpi_request *few_entries[LK_FEW_REQUESTS];
    MPI_Status few_statuses[LK_FEW_REQUESTS];
};

void lk_mpi_claim(struct lk_mpi_wait *wait, int count, const MPI_Request *handles);

/* After MPI_Start or MPI_Startall. */
void lk_mpi_start(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result);

/* Claims the entries, and returns the statuses to pass to the library. */
MPI_Status *lk_mpi_wait_begin(struct lk_mpi_wait *wait, int count, const MPI_Request *handles, MPI_Status *statuses);

/* Needed only if any were claimed. The n-th status belongs to the n-th index, or without indices to the n-th request.
 */
void lk_mpi_wait_end(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result, int done,
                     const int *indices);

#endif

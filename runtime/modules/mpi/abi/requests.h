/*
 * The requests that are followed: receives, whose size is known only when they complete, persistent requests, and
 * those of files.
 */
#ifndef LK_MODULES_MPI_ABI_REQUESTS_H
#define LK_MODULES_MPI_ABI_REQUESTS_H

#include "modules/mpi/abi/awaited.h"
#include "modules/mpi/io.h"

struct lk_mpi_request {
    /* MPI_Start calls this for a persistent request. It is NULL in any other. */
    void (*start)(const struct lk_mpi_call *call, struct lk_mpi_request *request);

    /* Called when the request completes. `status` is NULL if it failed; so is `call` if it was freed before. */
    void (*complete)(const struct lk_mpi_call *call, struct lk_mpi_request *request, const MPI_Status *status);

    struct lk_mpi_site *site; /* Where it was made. */
    struct lk_mpi_comm *comm; /* NULL, or held with lk_mpi_comm_hold. */
    struct lk_mpi_transfer transfer;
    struct lk_mpi_awaited awaited; /* Its `waits_to` is -1 if that is unknown. */

    /* Only if it waits for a file: */
    struct lk_mpi_io_record file;
    enum lekha_operation operation;

    bool is_active; /* False in a persistent request that is not started. */

    /* Private to requests.c. */
    uint64_t key;
    int references;
    struct lk_mpi_request *next_free;
};

/*
 * Follows a new request, or a matched message, in place of any that had this key. Returns its entry with the first four
 * fields NULL, for the wrapper to fill in. If memory runs out, it counts a lost call and returns NULL.
 */
struct lk_mpi_request *lk_mpi_request_follow(uint64_t key);

/* Stops following one. The entry, or NULL, is then the caller's to release. */
struct lk_mpi_request *lk_mpi_request_take(uint64_t key);
void lk_mpi_request_release(struct lk_mpi_request *request);

/* Call it for each new request that is not followed: an earlier one with that handle may have completed unseen. */
void lk_mpi_request_forget(MPI_Request handle);

/*
 * The same, and remembers what the request waits for, as long as no later one needs its place. That is cheaper than
 * following it, and enough to describe a call in flight.
 */
void lk_mpi_request_describe(MPI_Request handle, const struct lk_mpi_awaited *awaited);

/* The same for a nonblocking collective call on a valid communicator. */
void lk_mpi_request_of_group(MPI_Request handle, MPI_Comm comm);

/* Call it before MPI_Request_free. */
void lk_mpi_request_abandon(const MPI_Request *handle);

enum { LK_INLINE_REQUESTS = 16 };

/*
 * The entries of the requests that a call starts or completes. They are claimed before the call, because once it has
 * freed a request, another thread may get the same handle.
 */
struct lk_mpi_wait {
    int claimed, count;
    struct lk_mpi_request **entries; /* NULL for a request that is not followed. */
    const MPI_Request *handles;
    MPI_Status *statuses;
    const struct lk_mpi_request *file_request; /* The first of them, or NULL. */
    void *memory;                              /* Holds the entries and statuses if they do not fit below. */
    struct lk_mpi_request *inline_entries[LK_INLINE_REQUESTS];
    MPI_Status inline_statuses[LK_INLINE_REQUESTS];
};

void lk_mpi_claim(struct lk_mpi_wait *wait, int count, const MPI_Request *handles);

/* After MPI_Start or MPI_Startall. */
void lk_mpi_start(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result);

/*
 * Claims the entries, tells `call` what it waits for, and returns the statuses to pass to the library. If any request
 * is a file's, the call is I/O.
 */
MPI_Status *lk_mpi_wait_begin(struct lk_mpi_call *call, struct lk_mpi_wait *wait, int count, const MPI_Request *handles,
                              MPI_Status *statuses);

/*
 * Call it only if wait->claimed. `done` requests have completed, and `indices` lists them; if it is NULL, they are the
 * first ones. Their statuses are in the same order.
 */
void lk_mpi_wait_end(const struct lk_mpi_call *call, struct lk_mpi_wait *wait, int result, int done,
                     const int *indices);

#endif

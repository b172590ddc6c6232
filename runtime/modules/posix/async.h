/* Asynchronous operations, from their submission until the program learns the result. That is also their duration. */
#ifndef LK_MODULES_POSIX_ASYNC_H
#define LK_MODULES_POSIX_ASYNC_H

#include "modules/posix/account.h"

enum lk_async_kind { LK_ASYNC_READ, LK_ASYNC_WRITE, LK_ASYNC_FSYNC, LK_ASYNC_FDATASYNC, LK_ASYNC_OTHER };

struct lk_pending {
    struct lk_file *file;
    struct lk_span span;
    uint64_t opened; /* That of its description. */
    int64_t offset;
    uintptr_t addresses;
    int fd;
    enum lk_async_kind kind;
};

/* False if the operation is not to be followed. */
bool lk_pending_begin(struct lk_pending *pending, int fd, enum lk_async_kind kind, int64_t offset, uintptr_t addresses);

/* Counts it. `result` is below 0 if it failed. */
void lk_pending_end(struct lk_pending *pending, int64_t result);

/* The same for an operation that the address of its control block identifies. Ending an unknown one does nothing. */
void lk_async_begin(const void *key, int fd, enum lk_async_kind kind, int64_t offset, uintptr_t addresses);
void lk_async_end(const void *key, int64_t result);

#endif

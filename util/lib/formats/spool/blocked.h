/* Asking the kernel on which file a thread of another process is blocked. The thread is not disturbed. */
#ifndef LK_FORMATS_SPOOL_BLOCKED_H
#define LK_FORMATS_SPOOL_BLOCKED_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

struct lk_blocked_call {
    uint64_t argument;   /* The descriptor, or the address of the path. */
    bool is_fifo;        /* Whether a path names one. */
    char path[PATH_MAX]; /* Absolute, or the kernel's name of a pipe or socket, such as pipe:[1234]. */
};

/* False if the thread is running, is in no call on a file, or may not be inspected by this process. */
bool lk_find_blocked_call(int pid, int thread, struct lk_blocked_call *call);

#endif

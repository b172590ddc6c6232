/* The library reports its work here, so that a command can show progress. There is no listener by default. */
#ifndef LK_BASE_PROGRESS_H
#define LK_BASE_PROGRESS_H

#include <stdint.h>

enum lk_work {
    LK_WORK_LOGS,
    LK_WORK_BYTES_READ,
    LK_WORK_ROWS,
    LK_WORK_BYTES_WRITTEN,
    LK_WORK_ON_TERMINAL, /* Output is about to go to a terminal. */
    LK_WORK_KINDS,
};

/* A command sets it before its work begins. It may be called from several threads, and must leave errno alone. */
extern void (*lk_progress_listener)(enum lk_work work, uint64_t amount);

static inline void lk_progress(enum lk_work work, uint64_t amount)
{
    if (lk_progress_listener)
        lk_progress_listener(work, amount);
}

#endif

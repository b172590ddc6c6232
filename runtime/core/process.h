/* The state of the runtime in this process and this thread. It starts on first use, and again after a fork. */
#ifndef LK_CORE_PROCESS_H
#define LK_CORE_PROCESS_H

#include "base/clock.h"
#include "base/relaxed.h"
#include "base/symbols.h"
#include "format/records.h"
#include "job/run.h"

/* In a page that the kernel zeroes in the child of any kind of fork. */
struct lk_unforked {
    uint64_t epoch; /* Not 0 once this process records. Differs from that of every ancestor. */
    int lock;
};

struct lk_process {
    struct lk_unforked *unforked;
    bool uses_tsc, is_off, has_joined;
    int pid;
    struct lk_anchor origin;
    struct lk_spool_image *image;
};

struct lk_thread {
    uint64_t epoch; /* Equals the process's when `recorder` may be used. */
    struct lk_recorder *recorder;
    uint64_t mask_before_lock;
    uint64_t mpi_leaf; /* In an MPI-IO call, a hash of its file's name without the folder; or LK_IN_MPI_INIT; or 0. */
    int id, lock_depth;
    unsigned streak_fds[LK_STREAKS]; /* Plus 1. */
    struct lk_spool_row *region;     /* That of the innermost open one, or NULL. */
    struct lk_annotator *annotator;
    volatile bool is_annotating;
};

enum { LK_IN_MPI_INIT = 1 };

/* Values of lk_thread.epoch that no process has. The second holds from a vfork until the parent goes on. */
#define LK_EPOCH_NEW UINT64_MAX
#define LK_EPOCH_VFORKED (UINT64_MAX - 1)

#pragma GCC visibility push(hidden)
extern struct lk_process lk_process;
extern __thread struct lk_thread lk_thread __attribute__((tls_model("initial-exec")));
extern struct lk_settings lk_settings;
extern struct lk_run lk_run;
#pragma GCC visibility pop

LK_INLINE uint64_t lk_now(void)
{
    return lk_clock_ticks(lk_process.uses_tsc);
}

LK_INLINE bool lk_is_attached(void)
{
    return LK_LIKELY(lk_thread.epoch == lk_process.unforked->epoch);
}

/* Starts the process and the thread as needed. True for the child of a vfork too, which is then not attached. */
bool lk_attach(void);

/* Whether to record a call. Like everything in the runtime, it is safe in a signal handler and keeps errno. */
LK_INLINE bool lk_is_recording(void)
{
    return lk_is_attached() || (!lk_process.is_off && lk_attach());
}

/*
 * Whether to note a change to the descriptors. Not in the child of a vfork, which shares our memory but not them; nor
 * in that of a fork before it has recorded anything, since it starts afresh anyway.
 */
LK_INLINE bool lk_tracks_descriptors(void)
{
    return lk_is_attached() || (lk_process.unforked->epoch && lk_attach() && lk_is_attached());
}

/* Whether this is the child of a vfork. */
bool lk_is_vfork_child(void);

/* Call just before a vfork, or a clone that shares memory like one. */
void lk_before_vfork(void);

/* Has the child of a fork start afresh. May allocate. */
void lk_watch_forks(void);

/* Lets the modules record what they still hold, as the process exits. Returns the bytes that exit will yet flush. */
uint64_t lk_recording_end(bool flushes_streams);

/*
 * Makes every wrapper of this process pass its call straight on from now, with no clock read and no system call of
 * ours. What has been recorded stays.
 */
void lk_recording_stop(void);

/* The lock of the slow paths. It nests, and blocks all signals, so that nothing can cut in or jump out. */
void lk_lock(void);
void lk_unlock(void);

/* Zeroed private memory that is never freed; NULL if there is none. */
void *lk_heap_alloc(size_t size);
void lk_heap_reset(void);

#endif

/* The state of the runtime in this process and this thread. It starts on first use, and again after a fork. */
#ifndef LK_CORE_PROCESS_H
#define LK_CORE_PROCESS_H

#include "base/clock.h"
#include "base/relaxed.h"
#include "base/symbols.h"
#include "format/compiler.h"
#include "format/records.h"
#include "job/run.h"

/* In a page that the kernel zeroes in the child of any kind of fork. */
struct lk_unforked {
    uint64_t epoch;          /* Not 0 once this process records. Differs from that of every ancestor. */
    struct lk_anchor forked; /* When the fork that made this process began; 0 if that is unknown. */
    struct lk_lock {
        int state, depth;
        uintptr_t owner;
        uint64_t signal_mask; /* The owner's, from before it took the lock. */
    } lock;
};

struct lk_process {
    struct lk_unforked *unforked;
    bool uses_tsc, is_off, has_joined;
    bool has_threads; /* More than one has recorded something. */
    int pid;
    struct lk_anchor origin;
    struct lk_spool_image *image;
};

struct lk_thread {
    uint64_t epoch; /* Equals the process's when `recorder` may be used. */
    struct lk_recorder *recorder;
    struct lk_spool_thread *saved; /* Valid along with `recorder`; see calls/current_call.h. */
    uint64_t next_check;           /* The tick from which a descriptor may be checked again; see descriptors.h. */
    uint64_t next_stack;           /* The tick from which a call has its stack taken before it starts. */
    struct lk_spool_row *region;   /* The row of the innermost open region, or NULL. */
    /* A module sets this during a call of its library, whose own system calls the region then does not time again. */
    void *library_call;
    int id;
};

/* Values of lk_thread.epoch that no process has. */
#define LK_EPOCH_NEW UINT64_MAX
#define LK_EPOCH_VFORKED (UINT64_MAX - 1) /* From a vfork until the parent goes on. */
#define LK_EPOCH_CLONED (UINT64_MAX - 2)  /* Children of clone run beside this thread, with its thread-local data. */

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

/* Whether the calling thread has its recorder and the table of descriptors ready for use. */
LK_INLINE bool lk_is_attached(void)
{
    return LK_LIKELY(lk_thread.epoch == lk_process.unforked->epoch);
}

/*
 * Starts the process and the thread as needed. It is also true for a caller that runs on another's thread-local data,
 * such as the child of a vfork. That one is recorded without being attached.
 */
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

bool lk_is_vfork_child(void);

/* Call just before a vfork. */
void lk_before_vfork(void);

/* Call just before a clone, with its flags. A fork has none. */
void lk_before_clone(uint64_t flags);

/* Call it first in the child of a fork that runs no handlers of pthread_atfork. */
void lk_after_fork_in_child(void);

/* Has the child of a fork start afresh. May allocate. */
void lk_watch_forks(void);

/* As the child of a fork exits without a recorded call: starts to record it, if it has used much CPU time. */
void lk_attach_if_busy_fork(void);

/* Before an exec: clears what this thread has in the spool and no reader needs, so that the ended image packs small. */
void lk_recording_tidy(void);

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
bool lk_holds_lock(void);

/* Zeroed private memory that is never freed; NULL if there is none. It takes no lock. */
void *lk_heap_alloc(size_t size);
void lk_heap_reset(void);

#endif

/*
 * A lock on a log's path that excludes other nodes on any file system, because it rests on rename alone. flock and
 * fcntl locks do not: on GPFS, BeeGFS and Lustre with localflock they succeed on every node at once.
 *
 * The lock of a holder that has died or stalled is broken. That is safe even if the holder was only slow, because it
 * can change the log only through lk_log_lock_commit, which then fails.
 */
#ifndef LK_LAUNCH_LOG_LOCK_H
#define LK_LAUNCH_LOG_LOCK_H

#include <limits.h>
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdint.h>

/* A log's folder, and the longest of the hidden names within it. */
enum { LK_LOCK_PATH_SIZE = PATH_MAX + 2 * NAME_MAX };

struct lk_log_lock {
    char folder[PATH_MAX + 32]; /* The hidden work folder beside the log, which exists while a process uses it. */
    char owner[64];             /* Names this process. Each of its files in the work folder begins with this. */
    uint64_t machine;           /* Equal in processes that can see each other's pids; 0 if that is unknown. */
    bool has_bid, is_held, has_heartbeat;
    pthread_t heartbeat;
    sem_t released;
    uint64_t holder_state, holder_state_since_ns, patience_ns; /* What this process has seen of the holder. */
};

void lk_log_lock_init(struct lk_log_lock *lock, const char *log_path);

/* Takes the lock if it is free or its holder is gone. Returns 0, EWOULDBLOCK, or the errno of a failure. */
int lk_log_lock_try(struct lk_log_lock *lock);

/*
 * The holder calls this before work that may take seconds, or others would take it for dead. A holder that had to wait
 * for the lock has done so already.
 */
void lk_log_lock_start_heartbeat(struct lk_log_lock *lock);

/* The path of this process's file with that suffix in the work folder. The folder exists after lk_log_lock_try. */
char *lk_log_lock_own_file(const struct lk_log_lock *lock, const char *suffix, char path[LK_LOCK_PATH_SIZE]);

/* The path at which the holder writes a file before it commits that. */
char *lk_log_lock_draft(const struct lk_log_lock *lock, char path[LK_LOCK_PATH_SIZE]);

/*
 * Moves the draft to `target`. Returns 0 or an errno: EEXIST if `replaces` is false and the target exists, and any
 * errno if the lock has been broken.
 */
int lk_log_lock_commit(const struct lk_log_lock *lock, const char *target, bool replaces);

/* Whether another process has broken the lock that this one took. */
bool lk_log_lock_is_broken(const struct lk_log_lock *lock);

/* Releases the lock if it is held. It may then be tried again. */
void lk_log_lock_release(struct lk_log_lock *lock);

/* Releases the lock, and removes the files of this process and of dead ones, and then the folder if it is empty. */
void lk_log_lock_close(struct lk_log_lock *lock);

#endif

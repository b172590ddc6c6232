/* The library's two ways to use more processors: a pool of workers for independent tasks, and a prefetch queue. */
#ifndef LK_BASE_THREADS_H
#define LK_BASE_THREADS_H

#include "base/error.h"

#include <pthread.h>
#include <sys/types.h>

enum { LK_MAX_WORKERS = 4 };

/*
 * Starts a thread on another processor than the caller's; the caller joins it with pthread_join. Returns false if
 * there is no other processor or no thread could be made, and the caller then does the work itself.
 */
bool lk_start_thread(pthread_t *thread, void *(*work)(void *), void *context);

/* `worker` is below LK_MAX_WORKERS and runs one task at a time, so it can index state that needs no lock. */
typedef enum lekha_status lk_task(void *context, int worker, size_t task, struct lk_error *error);

/*
 * Runs tasks 0 to count - 1 on a pool of workers, of which the calling thread is one, and returns when all have ended.
 * After a failure no further task begins, and the failure's message is left in `error`.
 */
enum lekha_status lk_run_tasks(size_t count, lk_task *task, void *context, struct lk_error *error);

/* The processors that this thread may run on. */
int lk_processor_count(void);

/* As lk_run_tasks, but `worker` is below `worker_count`, which is at least 1. */
enum lekha_status lk_run_tasks_on(int worker_count, size_t count, lk_task *task, void *context, struct lk_error *error);

/*
 * A ring of slots that a producer fills ahead of one consumer. The caller owns the slots' contents, and initialises
 * the first three fields. Until lk_prefetch_start is called, each slot is filled on demand by the consumer's thread.
 */
struct lk_prefetch_queue {
    bool (*fill)(void *context, size_t slot); /* Returns false if nothing is left to produce. */
    void *context;
    size_t slots;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, taken;
    bool has_thread, has_ended;
};

/* Moves the producer to its own thread, if it is not there yet. That costs about as much as handling 10,000 rows. */
void lk_prefetch_start(struct lk_prefetch_queue *queue);

/* Releases the slot that was returned last and returns the next one, or -1 at the end. */
ssize_t lk_prefetch_next(struct lk_prefetch_queue *queue);

/* Ends the producer's thread, even if work is left. */
void lk_prefetch_stop(struct lk_prefetch_queue *queue);

#endif

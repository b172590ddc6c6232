/* Work that another thread does ahead of its use, in a ring of slots that the caller owns. */
#ifndef LK_TRACE_RELAY_H
#define LK_TRACE_RELAY_H

#include <pthread.h>
#include <stdbool.h>
#include <sys/types.h>

/* Starts as {.fill, .context, .slots}. Until it has a thread, each slot is filled when it is asked for. */
struct lk_relay {
    bool (*fill)(void *context, size_t slot); /* False if nothing was left to put there. */
    void *context;
    size_t slots;

    pthread_t thread;
    pthread_mutex_t lock;
    pthread_cond_t changed;
    size_t filled, taken;
    bool has_thread, has_ended;
};

/* Starts the thread, unless that is done or cannot be. It takes about as long as handling 10,000 events. */
void lk_relay_start(struct lk_relay *relay);

/* Gives back the last slot and returns the next; -1 after the last. */
ssize_t lk_relay_next(struct lk_relay *relay);

/* Ends the thread, even if work is left. */
void lk_relay_stop(struct lk_relay *relay);

#endif

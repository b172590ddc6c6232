#ifndef LK_TRACE_HELPER_H
#define LK_TRACE_HELPER_H

#include <pthread.h>
#include <stdbool.h>

/* How many processors the calling thread may use; at least 1. */
int lk_processor_count(void);

/*
 * Starts a thread that keeps off the caller's present processor: the kernel tends to run two threads that wake each
 * other on the same one. False if there is no other, or no thread.
 */
bool lk_helper_start(pthread_t *thread, void *(*work)(void *), void *context);

#endif

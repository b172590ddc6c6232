/* The periodic readings of a thread: its class of time at each moment of the sampling grid, and its CPU time. */
#ifndef LK_CORE_CALLS_THREAD_TIME_H
#define LK_CORE_CALLS_THREAD_TIME_H

#include "format/threads.h"

#include <stdbool.h>

/* The caller of these keeps a level of the thread's calls taken, so that a signal handler does not enter them again. */

/* Notes an outermost call, or the work on one, in the thread's samples. Returns the tick of the next moment. */
uint64_t lk_samples_add(struct lk_spool_thread *thread, enum lk_time_class time_class, uint64_t start, uint64_t end);

/*
 * Reads the thread's CPU time, and works out for how long its timed calls since the last reading were off the CPU.
 * `call_ticks` is the duration of a call that ends now and is not in the totals yet, or 0 as a call begins.
 */
void lk_read_cpu_time(struct lk_spool_thread *thread, uint64_t now, uint64_t call_ticks);

/* As an image with one thread ends: clears the samples that only a comparison with other threads would have needed. */
void lk_samples_thin(struct lk_spool_thread *thread);

/* Call these as a thread starts to record, and as it ends. */
void lk_thread_time_begin(struct lk_spool_thread *thread);
void lk_thread_time_end(struct lk_spool_thread *thread);

#endif

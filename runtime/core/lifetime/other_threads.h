/* The program's threads other than the calling one. */
#ifndef LK_CORE_LIFETIME_OTHER_THREADS_H
#define LK_CORE_LIFETIME_OTHER_THREADS_H

/* The number of threads in this process, or 0 if it cannot be told. Safe in a signal handler. */
long lk_count_threads(void);

/*
 * Stops the other threads for good, wherever they are, as the end of the process would. They keep the locks that they
 * hold, so the caller must use none of libc's afterwards. A thread that holds lk_lock stops when it has let go of it.
 * The caller must have all signals blocked.
 */
void lk_stop_other_threads(void);

#endif

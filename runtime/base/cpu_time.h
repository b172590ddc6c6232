/* What the kernel tells of a process's time on a CPU, and of its time in the queue for one. */
#ifndef LK_BASE_CPU_TIME_H
#define LK_BASE_CPU_TIME_H

#include <stdint.h>
#include <sys/resource.h>

int64_t lk_usage_cpu_ns(const struct rusage *usage);

/* These give nanoseconds, or -1 if the kernel does not tell. A `pid` of 0 is this process. */

/*
 * The CPU time of all threads of a process, including those that have ended or ran before an exec. It works on a zombie
 * too.
 */
int64_t lk_process_cpu_ns(int pid);

int64_t lk_thread_cpu_ns(void);

/* The CPU time of the children that this process has waited for, including their own children. */
int64_t lk_children_cpu_ns(void);

/* How long the present threads of a process have been ready to run but had no CPU. */
int64_t lk_process_cpu_wait_ns(int pid);

/* The same for one thread of this process, which is quicker to read. A `thread` of 0 is the main thread. */
int64_t lk_thread_cpu_wait_ns(int thread);

#endif

/* What the kernel tells of a process's time on a CPU, and of its time in the queue for one. */
#ifndef LK_BASE_CPU_TIME_H
#define LK_BASE_CPU_TIME_H

#include <stdint.h>
#include <sys/resource.h>

int64_t lk_usage_cpu_ns(const struct rusage *usage);

/* These give nanoseconds, or -1 if the kernel does not tell. A `pid` of 0 is this process. */

/* Of all its threads, ended ones too, and through every exec. A zombie still has it. */
int64_t lk_process_cpu_ns(int pid);

int64_t lk_thread_cpu_ns(void);

/* Of the children that this process has waited for, with theirs. */
int64_t lk_children_cpu_ns(void);

/* How long the threads that it has now were ready to run and had no CPU. */
int64_t lk_process_cpu_wait_ns(int pid);

/* The same of one thread of this process, or for 0 of its first. That is quicker. */
int64_t lk_thread_cpu_wait_ns(int thread);

#endif

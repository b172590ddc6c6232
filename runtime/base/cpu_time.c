#include "base/cpu_time.h"

#include "base/system.h"

#include <dirent.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static int64_t read_clock(clockid_t clock)
{
    struct timespec time;
    return LK_SYS(clock_gettime, clock, &time) < 0 ? -1 : (int64_t)time.tv_sec * 1000000000 + time.tv_nsec;
}

/* This is how the kernel numbers the clock that clock_getcpuclockid returns. */
int64_t lk_process_cpu_ns(int pid)
{
    enum { SCHEDULER_CLOCK = 2 };
    return read_clock((clockid_t)(~(unsigned)pid << 3 | SCHEDULER_CLOCK));
}

int64_t lk_thread_cpu_ns(void)
{
    return read_clock(CLOCK_THREAD_CPUTIME_ID);
}

int64_t lk_usage_cpu_ns(const struct rusage *usage)
{
    return (int64_t)(usage->ru_utime.tv_sec + usage->ru_stime.tv_sec) * 1000000000 +
           (int64_t)(usage->ru_utime.tv_usec + usage->ru_stime.tv_usec) * 1000;
}

int64_t lk_children_cpu_ns(void)
{
    struct rusage usage;
    return LK_SYS(getrusage, RUSAGE_CHILDREN, &usage) < 0 ? -1 : lk_usage_cpu_ns(&usage);
}

/* The file holds the time on a CPU, the time in the queue and the number of turns; all 0 if they are not counted. */
static int64_t read_wait(int folder, const char *path)
{
    char text[72] = "", *rest = text;
    int fd = (int)LK_SYS(openat, folder, path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return fd;
    LK_SYS(read, fd, text, sizeof text - 1);
    LK_SYS(close, fd);
    strtoll(text, &rest, 10);
    int64_t wait = strtoll(rest, &rest, 10);
    return strtoll(rest, NULL, 10) > 0 ? wait : -1;
}

/* `path` is the folder of a process's threads. */
static long sum_waits(void *path)
{
    char entries[512] __attribute__((aligned(8))), name[48];
    int folder = lk_sys_open(path, O_RDONLY | O_DIRECTORY);
    int64_t total = -1;
    if (folder < 0)
        return folder;
    for (long size; (size = LK_SYS(getdents64, folder, entries, sizeof entries)) > 0;) {
        for (long at = 0; at < size; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            const char *thread = entries + at + offsetof(struct dirent64, d_name);
            if (*thread == '.' || strlen(thread) > sizeof name - sizeof "/schedstat")
                continue;
            stpcpy(stpcpy(name, thread), "/schedstat");
            int64_t wait = read_wait(folder, name);
            total = wait < 0 ? total : total < 0 ? wait : total + wait;
        }
    }
    LK_SYS(close, folder);
    return total;
}

int64_t lk_process_cpu_wait_ns(int pid)
{
    char path[32] = "/proc/self/task";
    if (pid)
        snprintf(path, sizeof path, "/proc/%d/task", pid);
    long total = lk_with_private_descriptors(sum_waits, path);
    return total < 0 ? -1 : total;
}

static long read_one_wait(void *path)
{
    return read_wait(AT_FDCWD, path);
}

int64_t lk_thread_cpu_wait_ns(int thread)
{
    char path[48] = "/proc/self/schedstat";
    if (thread)
        snprintf(path, sizeof path, "/proc/self/task/%d/schedstat", thread);
    long wait = lk_with_private_descriptors(read_one_wait, path);
    return wait < 0 ? -1 : wait;
}

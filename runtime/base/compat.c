#include "base/compat.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <sys/resource.h>

/* The number that a name in /proc/self/fd stands for; -1 for "." and "..". */
static int descriptor_named(const char *name)
{
    int fd = 0;
    for (; *name >= '0' && *name <= '9'; name++)
        fd = 10 * fd + (*name - '0');
    return *name ? -1 : fd;
}

/* False if the list cannot be read to its end. */
static bool close_listed(int first, long (*system_call)(long, ...))
{
    long folder = system_call(SYS_openat, (long)AT_FDCWD, "/proc/self/fd", O_RDONLY | O_DIRECTORY | O_CLOEXEC), length;
    if (folder < 0)
        return false;
    char entries[1024] __attribute__((aligned(8)));
    while ((length = system_call(SYS_getdents64, folder, entries, sizeof entries)) > 0) {
        for (long at = 0; at < length; at += ((struct dirent64 *)(entries + at))->d_reclen) {
            long fd = descriptor_named(((struct dirent64 *)(entries + at))->d_name);
            if (fd >= first && fd != folder)
                system_call(SYS_close, fd);
        }
    }
    system_call(SYS_close, folder);
    return length == 0;
}

void lk_close_from(int first, long (*system_call)(long, ...))
{
    first = first < 0 ? 0 : first;
    if (system_call(SYS_close_range, (long)first, (long)UINT_MAX, 0L) == 0 || close_listed(first, system_call))
        return;
    /* The slow way, for a process without /proc or without a free descriptor. */
    struct rlimit limit = {0};
    system_call(SYS_prlimit64, 0L, (long)RLIMIT_NOFILE, 0L, &limit);
    for (long fd = first; (rlim_t)fd < limit.rlim_cur && fd <= INT_MAX; fd++)
        system_call(SYS_close, fd);
}

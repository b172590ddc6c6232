/*
 * The runtime exports every function that it wraps, whether or not the running libc has it. A program that looks for
 * such a function, by dlsym or a weak reference, finds our wrapper and calls it. These do the work in libc's place.
 * Their system calls are the program's own, so they go straight to libc's `syscall`, and set errno.
 */
#include "base/libc/fallbacks.h"

#include "base/compat.h"
#include "base/symbols.h"
#include "base/system.h"

#include <errno.h>
#include <gnu/libc-version.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <spawn.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define SYSTEM_CALL LK_LIBC(syscall)

/* Before glibc 2.33, the stat functions are named __xstat and so on, and take the version of `struct stat` first. */
#ifdef __aarch64__
enum { STAT_VERSION = 0 };
#else
enum { STAT_VERSION = 1 };
#endif

typedef int versioned_path_stat(int version, const char *path, void *status);
typedef int versioned_fd_stat(int version, int fd, void *status);
typedef int versioned_stat_at(int version, int folder, const char *path, void *status, int flags);

static int fallback_stat(const char *path, void *status)
{
    return LK_NEXT_AS(*(versioned_path_stat *)0, "__xstat64")(STAT_VERSION, path, status);
}

static int fallback_lstat(const char *path, void *status)
{
    return LK_NEXT_AS(*(versioned_path_stat *)0, "__lxstat64")(STAT_VERSION, path, status);
}

static int fallback_fstat(int fd, void *status)
{
    return LK_NEXT_AS(*(versioned_fd_stat *)0, "__fxstat64")(STAT_VERSION, fd, status);
}

static int fallback_fstatat(int folder, const char *path, void *status, int flags)
{
    return LK_NEXT_AS(*(versioned_stat_at *)0, "__fxstatat64")(STAT_VERSION, folder, path, status, flags);
}

static ssize_t fallback_getdents64(int fd, void *buffer, size_t size)
{
    return SYSTEM_CALL(SYS_getdents64, fd, buffer, size < INT32_MAX ? size : INT32_MAX);
}

static int fallback_close_range(unsigned first, unsigned last, int flags)
{
    return (int)SYSTEM_CALL(SYS_close_range, first, last, flags);
}

static void fallback_closefrom(int first)
{
    lk_close_from(first, SYSTEM_CALL);
}

static int fallback_execveat(int folder, const char *path, char *const *words, char *const *environment, int flags)
{
    return (int)SYSTEM_CALL(SYS_execveat, folder, path, words, environment, flags);
}

/* A fork that runs no handlers. libc keeps each thread's id in a word, which the kernel must rewrite in the child. */
static pid_t fallback_Fork(void)
{
    int *thread_id = NULL, saved_errno = errno;
    SYSTEM_CALL(SYS_prctl, PR_GET_TID_ADDRESS, &thread_id, 0L, 0L, 0L);
    errno = saved_errno;
    long flags = SIGCHLD | (thread_id ? CLONE_CHILD_SETTID | CLONE_CHILD_CLEARTID : 0);
    /* Processors differ in which of the last two arguments is the word's address. The other is not used. */
    return (pid_t)SYSTEM_CALL(SYS_clone, flags, NULL, NULL, thread_id, thread_id);
}

/* The first descriptor shows, before any program starts, that the kernel has the call and that a number is free. */
static int spawn_with_pidfd(typeof(posix_spawn) *spawn, int *pidfd, const char *path, const void *actions,
                            const void *attributes, char *const *words, char *const *environment)
{
    long trial = SYSTEM_CALL(SYS_pidfd_open, getpid(), 0);
    if (trial < 0)
        return errno;
    SYSTEM_CALL(SYS_close, trial);
    pid_t child;
    int error = spawn(&child, path, actions, attributes, words, environment);
    if (error)
        return error;
    *pidfd = (int)SYSTEM_CALL(SYS_pidfd_open, child, 0);
    return *pidfd < 0 ? errno : 0;
}

static int fallback_pidfd_spawn(int *pidfd, const char *path, const void *actions, const void *attributes,
                                char *const *words, char *const *environment)
{
    return spawn_with_pidfd(LK_LIBC(posix_spawn), pidfd, path, actions, attributes, words, environment);
}

static int fallback_pidfd_spawnp(int *pidfd, const char *path, const void *actions, const void *attributes,
                                 char *const *words, char *const *environment)
{
    return spawn_with_pidfd(LK_LIBC(posix_spawnp), pidfd, path, actions, attributes, words, environment);
}

/* The scanf functions of C23 differ from those of C99 only in that they also read binary numbers. */
static void *scanf_of_c99(const char *symbol)
{
    static const char c23[] = "__isoc23_", c99[] = "__isoc99_";
    char name[40];
    if (strncmp(symbol, c23, strlen(c23)) != 0 || strlen(symbol) >= sizeof name)
        return NULL;
    stpcpy(stpcpy(name, c99), symbol + strlen(c23));
    return lk_find_symbol(name);
}

/* Before glibc 2.30, a semaphore waits only by the calendar's clock. */
static int fallback_sem_clockwait(sem_t *semaphore, clockid_t clock, const struct timespec *until)
{
    enum { NS = 1000000000 };
    struct timespec now, limit = *until;
    if ((clock != CLOCK_REALTIME && clock != CLOCK_MONOTONIC) || (unsigned long)until->tv_nsec >= NS) {
        errno = EINVAL;
        return -1;
    }
    if (clock == CLOCK_MONOTONIC && clock_gettime(clock, &now) == 0 && clock_gettime(CLOCK_REALTIME, &limit) == 0) {
        long nanoseconds = limit.tv_nsec + until->tv_nsec - now.tv_nsec + NS;
        time_t shift = limit.tv_sec - now.tv_sec + nanoseconds / NS - 1;
        limit.tv_nsec = nanoseconds % NS;
        if (__builtin_add_overflow(until->tv_sec, shift, &limit.tv_sec))
            limit = *until;
    }
    return LK_LIBC(sem_timedwait)(semaphore, &limit);
}

/* Tests in a row, as a table of pointers would have to be relocated in every process. */
#define OFFER(name, function)       \
    if (strcmp(symbol, #name) == 0) \
        return (void *)function;

void *lk_fallback_for(const char *symbol)
{
    OFFER(stat, fallback_stat)
    OFFER(stat64, fallback_stat)
    OFFER(lstat, fallback_lstat)
    OFFER(lstat64, fallback_lstat)
    OFFER(fstat, fallback_fstat)
    OFFER(fstat64, fallback_fstat)
    OFFER(fstatat, fallback_fstatat)
    OFFER(fstatat64, fallback_fstatat)
    OFFER(getdents64, fallback_getdents64)
    OFFER(close_range, fallback_close_range)
    OFFER(closefrom, fallback_closefrom)
    OFFER(execveat, fallback_execveat)
    OFFER(_Fork, fallback_Fork)
    OFFER(sem_clockwait, fallback_sem_clockwait)
    OFFER(pidfd_spawn, fallback_pidfd_spawn)
    OFFER(pidfd_spawnp, fallback_pidfd_spawnp)
    return scanf_of_c99(symbol);
}

static long not_implemented(void)
{
    errno = ENOSYS;
    return -1;
}

static void *no_such_symbol(void)
{
    return NULL;
}

/* Before glibc 2.34, dlsym is in libdl. */
void *lk_failing_function(const char *symbol)
{
    return strcmp(symbol, "dlsym") == 0 ? (void *)no_such_symbol : (void *)not_implemented;
}

bool lk_glibc_is_before(int minor)
{
    const char *version = gnu_get_libc_version();
    if (strncmp(version, "2.", 2) != 0)
        return false;
    int running = 0;
    for (version += 2; *version >= '0' && *version <= '9'; version++)
        running = 10 * running + (*version - '0');
    return running < minor;
}

void lk_choose_loadable_program(char *path)
{
    if (!lk_glibc_is_before(__GLIBC_MINOR__))
        return;
    char *end = path + strlen(path);
    stpcpy(end, "-static");
    if (LK_SYS(faccessat, AT_FDCWD, path, X_OK) != 0)
        *end = '\0';
}

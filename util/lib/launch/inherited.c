#include "launch/inherited.h"

#include "base/clock.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/prctl.h>
#include <unistd.h>

/* The pause between two looks at the command's standard error grows with its age, to disturb a long job less. */
enum { MIN_PAUSE_NS = 50000000, MAX_PAUSE_NS = 1000000000, PAUSES_PER_AGE = 8 };

void lk_inherited_save(struct lk_inherited *inherited)
{
    *inherited = (struct lk_inherited){.stderr_handle = -1, .commands_stderr = STDERR_FILENO};
    sigprocmask(SIG_SETMASK, NULL, &inherited->mask);
    sigemptyset(&inherited->ignored);
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
            sigaddset(&inherited->ignored, number);
    }
    prctl(PR_GET_PDEATHSIG, &inherited->parent_death_signal);
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);
}

void lk_inherited_take_timers(struct lk_inherited *inherited)
{
    for (int timer = ITIMER_REAL; timer <= ITIMER_PROF; timer++)
        setitimer(timer, &(struct itimerval){{0}, {0}}, &inherited->timers[timer]);
}

void lk_inherited_restore(const struct lk_inherited *inherited)
{
    for (int number = 1; number < NSIG; number++) {
        struct sigaction action;
        sighandler_t wanted = sigismember(&inherited->ignored, number) == 1 ? SIG_IGN : SIG_DFL;
        if (sigaction(number, NULL, &action) == 0 && action.sa_handler != wanted)
            signal(number, wanted);
    }
    for (int timer = ITIMER_REAL; timer <= ITIMER_PROF; timer++)
        if (timerisset(&inherited->timers[timer].it_value))
            setitimer(timer, &inherited->timers[timer], NULL);
    /* Any other signal is sent to the launcher, which passes it on. */
    if (inherited->parent_death_signal == SIGKILL)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    sigprocmask(SIG_SETMASK, &inherited->mask, NULL);
}

static bool is_same_file(const struct stat *one, const struct stat *other)
{
    return one->st_dev == other->st_dev && one->st_ino == other->st_ino;
}

/* A POSIX lock stays with us over the fork, and closing any descriptor of its file would release it. */
static bool holds_posix_lock(int fd)
{
    struct flock lock = {.l_type = F_WRLCK};
    return fcntl(fd, F_OFD_GETLK, &lock) == 0 && lock.l_type != F_UNLCK && lock.l_pid > 0;
}

/* When a rank's socket to MPICH's mpiexec ends early, mpiexec kills us, and reports that instead of the rank's end. */
static bool is_socket_to_mpiexec(int fd)
{
    const char *number = getenv("PMI_FD");
    return number && fd > STDERR_FILENO && strtol(number, NULL, 10) == fd;
}

/* Our own descriptors are told by their close-on-exec flag, which an inherited one cannot have. */
static bool should_close(int fd, const struct stat *log)
{
    struct stat file;
    if (fd == STDERR_FILENO || is_socket_to_mpiexec(fd) || fcntl(fd, F_GETFD) != 0 || fstat(fd, &file) != 0)
        return false;
    return !S_ISDIR(file.st_mode) && !(log && is_same_file(&file, log)) &&
           !(S_ISREG(file.st_mode) && holds_posix_lock(fd));
}

/* The number of a standard descriptor must not go to the spool or the log. */
static void release(int fd)
{
    int null = fd <= STDERR_FILENO ? open("/dev/null", O_RDWR | O_CLOEXEC) : -1;
    if (null >= 0)
        dup2(null, fd);
    close(null >= 0 ? null : fd);
}

/* The next descriptor in a /proc/PID/fd, or -1. */
static int next_descriptor(DIR *folder)
{
    for (const struct dirent *entry; (entry = readdir(folder));)
        if (*entry->d_name != '.')
            return (int)strtol(entry->d_name, NULL, 10);
    return -1;
}

void lk_inherited_close_descriptors(struct lk_inherited *inherited, const char *log_path)
{
    struct stat log;
    bool has_log = stat(log_path, &log) == 0;
    DIR *folder = opendir("/proc/self/fd");
    for (int fd; folder && (fd = next_descriptor(folder)) >= 0;)
        if (should_close(fd, has_log ? &log : NULL))
            release(fd);
    if (folder)
        closedir(folder);
    const struct stat *file = &inherited->stderr_file;
    inherited->watches_stderr = fstat(STDERR_FILENO, &inherited->stderr_file) == 0 &&
                                (S_ISFIFO(file->st_mode) || S_ISSOCK(file->st_mode)) &&
                                !(has_log && is_same_file(file, &log));
    inherited->start_ns = lk_clock_ns(CLOCK_MONOTONIC);
    inherited->next_look_ns = inherited->start_ns + MIN_PAUSE_NS;
}

static bool has_file_at(pid_t process, int fd, const struct stat *wanted)
{
    char path[48];
    struct stat file;
    snprintf(path, sizeof path, "/proc/%d/fd/%d", process, fd);
    /* What may not be looked at is taken to be unchanged. */
    return stat(path, &file) == 0 ? is_same_file(&file, wanted) : errno != ENOENT;
}

/* The descriptor at which a process has that file open, or -1. `likely` is tried first. */
static int find_file(pid_t process, int likely, const struct stat *wanted)
{
    if (likely >= 0 && has_file_at(process, likely, wanted))
        return likely;
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/fd", process);
    DIR *folder = opendir(path);
    if (!folder)
        return STDERR_FILENO;
    int fd;
    while ((fd = next_descriptor(folder)) >= 0 && !has_file_at(process, fd, wanted))
        continue;
    closedir(folder);
    return fd;
}

/* A process that is freeing its memory, or whose first thread has ended, shows no descriptors. */
static bool is_ending(pid_t process)
{
    char path[32], first;
    snprintf(path, sizeof path, "/proc/%d/exe", process);
    return readlink(path, &first, sizeof first) < 0;
}

uint64_t lk_inherited_follow_stderr(struct lk_inherited *inherited, pid_t command)
{
    uint64_t now = lk_clock_ns(CLOCK_MONOTONIC);
    if (!inherited->watches_stderr)
        return UINT64_MAX;
    if (now < inherited->next_look_ns)
        return inherited->next_look_ns - now;
    /* Many programs close it just before they exit, so it must be missing at two looks in a row. */
    bool was_missing = inherited->commands_stderr < 0;
    inherited->commands_stderr = find_file(command, inherited->commands_stderr, &inherited->stderr_file);
    if (was_missing && inherited->commands_stderr < 0 && !is_ending(command)) {
        inherited->stderr_handle = open("/proc/self/fd/2", O_PATH | O_CLOEXEC);
        inherited->watches_stderr = false;
        release(STDERR_FILENO);
        return UINT64_MAX;
    }
    uint64_t pause = MIN(MAX((now - inherited->start_ns) / PAUSES_PER_AGE, MIN_PAUSE_NS), MAX_PAUSE_NS);
    inherited->next_look_ns = now + pause;
    return pause;
}

void lk_inherited_regain_stderr(struct lk_inherited *inherited)
{
    if (inherited->stderr_handle < 0)
        return;
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", inherited->stderr_handle);
    int fd = open(path, O_WRONLY | O_NONBLOCK | O_CLOEXEC);
    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
    close(inherited->stderr_handle);
    inherited->stderr_handle = -1;
}

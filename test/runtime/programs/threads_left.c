/* Programs whose other threads could notice the runtime: by a descriptor of its own, or by its work at exit. */
#include "cases.h"

#include <pthread.h>
#include <sched.h>
#include <stdbool.h>
#include <sys/resource.h>
#include <sys/syscall.h>

static void start_thread(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0);
}

/* Each new name makes the runtime look the file up, and in time take more room. */
static int use_new_names(void *unused __attribute__((unused)))
{
    struct stat status;
    for (long i = 0;; i++) {
        char name[48];
        snprintf(name, sizeof name, "folder/missing%ld", i);
        stat(name, &status);
        stat("link", &status);
    }
}

static void *use_new_names_in_thread(void *unused)
{
    use_new_names(unused);
    return NULL;
}

/* reuses_number thread|clone: the lowest free number is always the program's to take. */
CASE(reuses_number)
{
    static char stack[1 << 18] __attribute__((aligned(16)));
    int fd = create("out");
    pid_t sharer = 0;
    CHECK(symlink("out", "link") == 0 && symlink(".", "folder") == 0);
    if (strcmp(arguments[0], "thread") == 0)
        start_thread(use_new_names_in_thread);
    else
        sharer = clone(use_new_names, stack + sizeof stack, CLONE_FILES | SIGCHLD, NULL);
    int surprises = 0;
    for (int i = 0; i < 200000; i++) {
        int copy = dup(fd);
        surprises += copy != fd + 1;
        close(copy);
    }
    if (sharer)
        CHECK(kill(sharer, SIGKILL) == 0 && wait(NULL) == sharer);
    CHECK(surprises == 0 && waitpid(-1, NULL, __WALL | WNOHANG) < 0);
}

static void *wait_for_ever(void *unused)
{
    for (;;)
        pause();
    return unused;
}

/* With another thread and no free descriptor, it uses many files, and keeps a POSIX lock. */
CASE(has_full_table)
{
    int fd = create("out");
    struct flock lock = {.l_type = F_WRLCK}, query = lock;
    start_thread(wait_for_ever);
    CHECK(fcntl(fd, F_SETLK, &lock) == 0 && setrlimit(RLIMIT_NOFILE, &(struct rlimit){fd + 2, fd + 2}) == 0);
    for (int i = 0; i < 3000; i++) {
        char name[16];
        snprintf(name, sizeof name, "f%d", i);
        int last = create(name);
        put(last, 1);
        close(last);
    }
    CHECK(fcntl(fd, F_OFD_GETLK, &query) == 0 && query.l_type == F_WRLCK);
}

/* The spool has no member once the last process has begun to pack. By then this thread would have been dead. */
static void *watch_for_packer(void *unused)
{
    char path[64], first;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_BLOCK, &all, NULL);
    snprintf(path, sizeof path, "/proc/self/task/%d/children", getpid());
    for (;;) {
        int fd = open(path, O_RDONLY);
        if (read(fd, &first, 1) > 0)
            syscall(SYS_kill, getpid(), SIGKILL);
        close(fd);
    }
    return unused;
}

/* ends HOW: ends with status 5 and 10 bytes still in a stream, while other threads are busy or asleep. */
CASE(ends)
{
    for (int i = 0; i < 3; i++) {
        start_thread(watch_for_packer);
        start_thread(wait_for_ever);
    }
    fputs("0123456789", open_stream("out", "w"));
    if (strcmp(arguments[0], "_exit") == 0)
        _exit(5);
    if (strcmp(arguments[0], "quick_exit") == 0)
        quick_exit(5);
    exit(5);
}

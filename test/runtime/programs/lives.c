/* The ways in which processes begin and end. */
#include "cases.h"

#include <dlfcn.h>
#include <sched.h>
#include <signal.h>
#include <spawn.h>
#include <sys/syscall.h>

static char *const true_command[] = {"true", NULL};

/* Writes 100 bytes, and ends as the argument says. */
CASE(ends)
{
    put(create("out"), 100);
    const char *how = arguments[0];
    if (strcmp(how, "exec") == 0)
        execlp("true", "true", (char *)NULL);
    if (strcmp(how, "_exit") == 0)
        _exit(5);
    if (strcmp(how, "_Exit") == 0)
        _Exit(5);
    if (strcmp(how, "quick_exit") == 0)
        quick_exit(5);
    if (strcmp(how, "abort") == 0)
        abort();
    raise((int)number_argument(0));
}

static int write_ten(void *fd)
{
    put(*(int *)fd, 10);
    return 0;
}

/* The parent writes 100 bytes before and after a child that writes 10 to the same description. */
CASE(forks)
{
    static char stack[1 << 16] __attribute__((aligned(16)));
    int fd = create("out");
    put(fd, 100);
    const char *how = arguments[0];
    pid_t child = strcmp(how, "clone") == 0   ? clone(write_ten, stack + sizeof stack, SIGCHLD, &fd)
                  : strcmp(how, "_Fork") == 0 ? _Fork()
                                              : fork();
    if (!child)
        _exit(write_ten(&fd));
    await_success(child);
    put(fd, 100);
}

CASE(vforks)
{
    int fd = create("out"), other = create("other");
    put(fd, 100);
    /* NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork): programs do this. */
    pid_t child = vfork();
    if (!child)
        _exit(0);
    await_success(child);
    if (!(child = vfork())) {
        CHECK(dup2(other, fd) == fd);
        put(fd, 7);
        close(fd);
        execvp("true", true_command);
        _exit(1);
    }
    /* NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork) */
    await_success(child);
    put(fd, 100);
}

CASE(spawns)
{
    pid_t child;
    char *const words[] = {"sh", "-c", "echo spawned >a", NULL}, *const no_variables[] = {NULL};
    CHECK(posix_spawn(&child, "/bin/sh", NULL, NULL, words, no_variables) == 0);
    await_success(child);
    CHECK(system("echo system >b") == 0);
    FILE *pipe = popen("cat >c", "w");
    CHECK(pipe && fputs("popen\n", pipe) >= 0 && pclose(pipe) == 0);
}

/* Writes records of 24 bytes until it is killed. */
CASE(writes_on)
{
    int fd = create("out");
    put(fd, 24);
    put(STDOUT_FILENO, 1);
    for (;;)
        put(fd, 24);
}

/* The same through a buffer, so that nearly all the time goes into bookkeeping. */
CASE(prints_on)
{
    FILE *out = open_stream("out", "w");
    CHECK(fwrite(block, 1, 3, out) == 3);
    put(STDOUT_FILENO, 1);
    for (;;)
        CHECK(fwrite(block, 1, 3, out) == 3);
}

/* Writes 10 MiB to a file of its rank's, says so and waits. */
CASE(writes_and_sleeps)
{
    char name[32];
    snprintf(name, sizeof name, "out%s", getenv("RANK") ?: "");
    int fd = create(name);
    for (int i = 0; i < 1280; i++)
        put(fd, 8192);
    put(STDOUT_FILENO, 1);
    CHECK(read(STDIN_FILENO, block, 1) >= 0);
}

/* A write that passes no function of libc's. */
CASE(writes_unseen)
{
    long (*raw)(long, ...) = (long (*)(long, ...))dlsym(dlopen("libc.so.6", RTLD_NOW), "syscall");
    int fd = create("out");
    for (int i = 0; i < 100; i++)
        CHECK(raw(SYS_write, fd, block, 4096) == 4096);
}

/* A program made of cases, run as `program CASE [ARGUMENT...]`. A case that meets a surprise exits with status 1. */
#ifndef LK_TEST_CASES_H
#define LK_TEST_CASES_H

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct test_case {
    const char *name;
    void (*run)(void);
};

static struct test_case cases[64];
static int case_count;
static char **arguments;
static char block[8192] __attribute__((aligned(4096), unused));

#define CASE(name)                                                    \
    static void case_##name(void);                                    \
    __attribute__((constructor)) static void add_##name(void)         \
    {                                                                 \
        cases[case_count++] = (struct test_case){#name, case_##name}; \
    }                                                                 \
    static void case_##name(void)

static inline __attribute__((noreturn)) void fail(const char *condition, int line)
{
    dprintf(STDERR_FILENO, "line %d: %s is false (errno %d)\n", line, condition, errno);
    _exit(1);
}

#define CHECK(condition) ((condition) ? (void)0 : fail(#condition, __LINE__))

/* Hides a value from the compiler, so that fortified headers must check it at run time. */
static inline size_t unknown(size_t value)
{
    volatile size_t hidden = value;
    return hidden;
}

static inline int create(const char *path)
{
    int fd = open(path, O_RDWR | O_CREAT | O_TRUNC, 0644);
    CHECK(fd >= 0);
    return fd;
}

static inline FILE *open_stream(const char *path, const char *mode)
{
    FILE *stream = fopen(path, mode);
    CHECK(stream);
    return stream;
}

static inline void put(int fd, size_t size)
{
    CHECK(write(fd, block, size) == (ssize_t)size);
}

static inline void get(int fd, size_t size)
{
    CHECK(read(fd, block, unknown(size)) == (ssize_t)size);
}

static inline void await_success(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static inline long number_argument(int index)
{
    return strtol(arguments[index], NULL, 10);
}

int main(int argc, char **argv)
{
    arguments = argv + 2;
    for (int i = 0; argc > 1 && i < case_count; i++) {
        if (strcmp(cases[i].name, argv[1]) == 0) {
            cases[i].run();
            return 0;
        }
    }
    return 2;
}

#endif

/*
 * Built for glibc 2.28, and run with the name of a case. Most cases do what portable programs do: they look for a newer
 * function of libc by a weak reference, and call it if it is there. Under lekha it is there, as a wrapper.
 */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : (fprintf(stderr, "line %d: %s\n", __LINE__, #condition), exit(1)))

/* By names of their own, since the headers turn `stat` into __xstat, and the linker would take it from libc's archive.
 */
#define NEWER(type, name, params) extern type newer_##name params __asm__(#name) __attribute__((weak))

NEWER(int, close_range, (unsigned, unsigned, int));
NEWER(void, closefrom, (int));
NEWER(int, execveat, (int, const char *, char *const *, char *const *, int));
NEWER(pid_t, _Fork, (void));
NEWER(ssize_t, getdents64, (int, void *, size_t));
NEWER(int, __isoc23_fscanf, (FILE *, const char *, ...));
NEWER(void *, dlsym, (void *, const char *));
NEWER(int, stat, (const char *, struct stat *));
NEWER(int, lstat64, (const char *, struct stat *));
NEWER(int, fstat, (int, struct stat *));
NEWER(int, fstatat, (int, const char *, struct stat *, int));

static void write_file(void)
{
    int fd = open("out", O_WRONLY | O_CREAT | O_TRUNC, 0644);
    CHECK(write(fd, "12 34", 5) == 5 && close(fd) == 0);
    FILE *stream = fopen("text", "w");
    CHECK(fprintf(stream, "%d", 1234567) == 7 && fclose(stream) == 0);
}

static void call_stats(void)
{
    struct stat status;
    CHECK(symlink("out", "link") == 0);
    CHECK(newer_stat("link", &status) == 0 && S_ISREG(status.st_mode) && status.st_size == 5);
    CHECK(newer_lstat64("link", &status) == 0 && S_ISLNK(status.st_mode));
    CHECK(newer_fstat(open("text", O_RDONLY), &status) == 0 && status.st_size == 7);
    CHECK(newer_fstatat(AT_FDCWD, "link", &status, AT_SYMLINK_NOFOLLOW) == 0 && status.st_size == 3);
    CHECK(newer_stat("absent", &status) == -1 && errno == ENOENT);
}

static void close_many(void)
{
    int fd = open("out", O_RDONLY);
    for (int copy = fd + 1; copy < 200; copy++)
        CHECK(dup2(fd, copy) == copy);
    if (newer_close_range(150, 159, 0) == 0)
        CHECK(fcntl(150, F_GETFD) < 0 && fcntl(160, F_GETFD) == 0);
    else
        CHECK(syscall(436, 150, 159, 0) < 0);
    newer_closefrom(fd + 1);
    for (int copy = fd + 1; copy < 200; copy++)
        CHECK(fcntl(copy, F_GETFD) < 0);
    CHECK(fcntl(fd, F_GETFD) == 0);
}

static void read_folder_and_numbers(void)
{
    static char entries[4096];
    ssize_t length = newer_getdents64(open(".", O_RDONLY), entries, sizeof entries);
    CHECK(length > 0 && memmem(entries, (size_t)length, "text", sizeof "text"));
    int first, second;
    CHECK(newer___isoc23_fscanf(fopen("out", "r"), "%d %i", &first, &second) == 2 && first == 12 && second == 34);
}

static void fork_and_execute(char *program)
{
    CHECK(unlink("out") == 0);
    pid_t child = newer__Fork();
    if (child == 0) {
        newer_execveat(AT_FDCWD, program, (char *[]){program, "write", NULL}, environ, 0);
        _exit(1);
    }
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0 && access("out", F_OK) == 0);
}

#ifdef WITH_THREADS
static void *write_lines(void *stream)
{
    for (int i = 0; i < 100; i++)
        CHECK(fputs("0123456789", stream) >= 0);
    return NULL;
}

static void share_stream(void)
{
    FILE *stream = fopen("shared", "w");
    pthread_t threads[4];
    for (int i = 0; i < 4; i++)
        CHECK(pthread_create(&threads[i], NULL, write_lines, stream) == 0);
    for (int i = 0; i < 4; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
    CHECK(fclose(stream) == 0);
}
#endif

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    write_file();
    if (strcmp(argv[1], "stat") == 0)
        call_stats();
    else if (strcmp(argv[1], "close") == 0)
        close_many();
    else if (strcmp(argv[1], "read") == 0)
        read_folder_and_numbers();
    else if (strcmp(argv[1], "fork") == 0)
        fork_and_execute(argv[0]);
    else if (strcmp(argv[1], "dlsym") == 0)
        CHECK(newer_dlsym(NULL, "no_such_function") == NULL);
#ifdef WITH_THREADS
    else if (strcmp(argv[1], "threads") == 0)
        share_stream();
#endif
    else
        CHECK(strcmp(argv[1], "write") == 0);
    return 0;
}

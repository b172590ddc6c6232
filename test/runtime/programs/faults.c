/*
 * Touches new pages in two threads, a forked child and an executed one. Each process prints its pid and the page faults
 * that the kernel has counted for it. With an argument, it does what that names instead.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

static void *touch(void *pages)
{
    size_t page = (size_t)getpagesize(), size = (size_t)pages * page;
    volatile char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise((void *)memory, size, MADV_NOHUGEPAGE);
    for (size_t at = 0; at < size; at += page)
        memory[at] = 1;
    munmap((void *)memory, size);
    return NULL;
}

static int report(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return printf("%d %ld\n", getpid(), usage.ru_minflt + usage.ru_majflt) < 0;
}

/* Gives every descriptor's number to standard input. Prints the first free number, and how a child found one. */
static int reuse_descriptors(void)
{
    int fd = dup(STDIN_FILENO);
    for (int other = fd + 1; other < 1024; other++)
        dup2(fd, other);
    if (!fork())
        return fcntl(992, F_GETFD) < 0;
    int status = -1;
    wait(&status);
    return printf("%d %d\n", fd, status) < 0;
}

int main(int count, char **words)
{
    const char *mode = count > 1 ? words[1] : "";
    pthread_t thread;
    if (strcmp(mode, "reuse") == 0)
        return reuse_descriptors();
    for (char byte; strcmp(mode, "silent") == 0 && read(STDIN_FILENO, &byte, 1) == 1;)
        touch((void *)2000);
    if (*mode)
        return touch((void *)2000), report();
    pthread_create(&thread, NULL, touch, (void *)4000);
    touch((void *)2000);
    pthread_join(thread, NULL);
    if (!fork())
        return touch((void *)10000), report();
    if (!fork())
        execl(words[0], words[0], "executed", NULL);
    while (wait(NULL) > 0)
        continue;
    return report();
}

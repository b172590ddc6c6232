/*
 * timed_writers threads|pool|turns: four workers each write for a while, and print when they began and ended, and
 * the CPU time in between. The program then sleeps. With "turns" the workers are processes that run one after another.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum { WORKERS = 4, REST_MICROSECONDS = 400000 };

#define WRITING_SECONDS 0.1

static double read_clock(clockid_t clock)
{
    struct timespec time;
    clock_gettime(clock, &time);
    return (double)time.tv_sec + (double)time.tv_nsec / 1e9;
}

static double now(void)
{
    return read_clock(CLOCK_MONOTONIC);
}

static void *work(void *unused)
{
    static char block[1 << 20];
    double cpu_before = read_clock(CLOCK_THREAD_CPUTIME_ID), start = now();
    int file = open("out", O_WRONLY | O_CREAT, 0600);
    while (pwrite(file, block, sizeof block, 0) > 0 && now() - start < WRITING_SECONDS)
        continue;
    double end = now();
    dprintf(STDOUT_FILENO, "%.6f %.6f %.6f\n", start, end, read_clock(CLOCK_THREAD_CPUTIME_ID) - cpu_before);
    return unused;
}

static void run_together(int count, int in_threads)
{
    pthread_t threads[WORKERS];
    for (int i = 0; i < count; i++) {
        if (in_threads) {
            pthread_create(&threads[i], NULL, work, NULL);
        } else if (!fork()) {
            work(NULL);
            _exit(0);
        }
    }
    for (int i = 0; i < count; i++) {
        if (in_threads)
            pthread_join(threads[i], NULL);
        else
            wait(NULL);
    }
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 1;
    int in_turn = strcmp(argv[1], "turns") == 0;
    for (int round = 0; round < (in_turn ? WORKERS : 1); round++)
        run_together(in_turn ? 1 : WORKERS, strcmp(argv[1], "threads") == 0);
    return usleep(REST_MICROSECONDS);
}

/* Threads that do at once all that they may do without a lock of their own. */
#include "cases.h"

#include <pthread.h>

enum { THREADS = 4, ROUNDS = 300 };

static int shared_fd;
static FILE *shared_stream;
static pthread_barrier_t start;

static void use_descriptors(const char *own)
{
    struct stat status;
    int fd = open(own, O_RDWR | O_CREAT | O_APPEND, 0644), again = open("common", O_RDWR), copy = dup(shared_fd);
    put(fd, 1);
    put(shared_fd, 2);
    put(copy, 2);
    CHECK(pwrite(again, block, 3, 0) == 3 && lseek(again, 0, SEEK_SET) == 0 && stat("common", &status) == 0);
    CHECK(read(again, (char[3]){0}, 3) == 3);
    CHECK(close(fd) == 0 && close(again) == 0 && close(copy) == 0);
}

static void use_streams(const char *own)
{
    FILE *stream = open_stream(own, "a");
    CHECK(fputs("x", stream) >= 0 && fclose(stream) == 0);
    CHECK(fprintf(shared_stream, "%d", 12345) == 5 && fwrite(block, 1, 5, shared_stream) == 5);
}

static void *work(void *number)
{
    char own[16], folder[16];
    snprintf(own, sizeof own, "own%ld", (long)number);
    snprintf(folder, sizeof folder, "folder%ld", (long)number);
    pthread_barrier_wait(&start);
    for (int i = 0; i < ROUNDS; i++) {
        use_descriptors(own);
        use_streams(own);
        CHECK(mkdir(folder, 0700) == 0 && rename(folder, folder) == 0 && rmdir(folder) == 0);
    }
    return NULL;
}

/* Twice, so that recorders pass to new threads. The first thread has had the file to itself when the others come. */
CASE(everything)
{
    pthread_t threads[THREADS];
    close(create("common"));
    shared_fd = create("shared");
    shared_stream = open_stream("stream", "w");
    pthread_barrier_init(&start, NULL, THREADS + 1);
    for (int round = 0; round < 2; round++) {
        for (long i = 0; i < THREADS; i++)
            CHECK(pthread_create(&threads[i], NULL, work, (void *)i) == 0);
        for (int i = 0; i < 2 * ROUNDS; i++) {
            if (i == ROUNDS / 2)
                pthread_barrier_wait(&start);
            put(shared_fd, 2);
            CHECK(fputs("0123456789", shared_stream) >= 0);
        }
        for (int i = 0; i < THREADS; i++)
            pthread_join(threads[i], NULL);
    }
    CHECK(fclose(shared_stream) == 0);
}

static void *count(void *counter)
{
    ++*(volatile int *)counter;
    return NULL;
}

/* A race of the program's own. */
CASE(races)
{
    static int counter;
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, count, &counter) == 0);
    usleep(100000);
    count(&counter);
    pthread_join(thread, NULL);
}

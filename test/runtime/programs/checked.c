/* Correct programs, in which a checker of races or of memory must find nothing. */
#include "cases.h"

#include <pthread.h>

enum { THREADS = 4, FILES = 20 };

static void *append_to_each(void *unused)
{
    char name[32];
    for (int i = 0; i < FILES; i++) {
        snprintf(name, sizeof name, "out%d", i);
        FILE *stream = open_stream(name, "a");
        CHECK(fputs("12345", stream) >= 0 && fclose(stream) == 0);
        snprintf(name, sizeof name, "missing%d/file", i % 3);
        CHECK(access(name, F_OK) != 0);
    }
    return unused;
}

CASE(shared_names)
{
    pthread_t threads[THREADS];
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_create(&threads[i], NULL, append_to_each, NULL) == 0);
    for (int i = 0; i < THREADS; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

static void *race(void *counter)
{
    return memset(counter, 1, unknown(sizeof(long)));
}

/* This one is not correct. */
CASE(race)
{
    static long counter;
    pthread_t threads[2];
    for (int i = 0; i < 2; i++)
        CHECK(pthread_create(&threads[i], NULL, race, &counter) == 0);
    for (int i = 0; i < 2; i++)
        CHECK(pthread_join(threads[i], NULL) == 0);
}

CASE(uninitialised_stack)
{
    char text[100000];
    int fd = create("out");
    CHECK(write(fd, strcpy(text, "12345"), 5) == 5); // NOLINT(clang-analyzer-security.insecureAPI.strcpy)
}

/* Nor is this. */
CASE(uninitialised_write)
{
    char room[5], *bytes = room;
    int fd = create("out");
    put(fd, 5);
    __asm__ volatile("" : "+r"(bytes) : : "memory");
    CHECK(write(fd, bytes, 5) == 5);
}

/*
 * Looks like CPython 3.MINOR, and writes a file with each of many damaged lists of frames. Its thread's state is made
 * of words that point at each other, at types, at a page that is not mapped, and nowhere.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WORDS = 64 };

struct type {
    uintptr_t head[3];
    const char *name;
    uintptr_t size;
};

struct type PyCode_Type = {.name = "code", .size = 192}, PyUnicode_Type, PyBytes_Type;
const unsigned long Py_Version = 3 << 24 | MINOR << 16;
static uintptr_t heap[2 * WORDS];

void *PyGILState_GetThisThreadState(void)
{
    if (MINOR != 12)
        abort();
    return heap;
}

int Py_IsInitialized(void)
{
    return 1;
}

static void *write_often(void *unused)
{
    char *gap = mmap(NULL, 4096, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    const void *others[] = {&PyCode_Type, &PyCode_Type, &PyUnicode_Type, &PyBytes_Type, gap,
                            gap - 4,      NULL,         (void *)-8,      (void *)0x64};
    int fd = open("data", O_CREAT | O_WRONLY | O_APPEND, 0600);
    for (int round = 0; round < 400; round++) {
        for (int i = 0; i < 2 * WORDS; i++)
            heap[i] = (uintptr_t)(random() % 2 ? &heap[random() % WORDS]
                                               : others[(size_t)random() % (sizeof others / sizeof *others)]);
        if (write(fd, "x", 1) != 1)
            abort();
    }
    return unused;
}

int main(void)
{
    pthread_t thread;
    write_often(NULL);
    return pthread_create(&thread, NULL, write_often, NULL) || pthread_join(thread, NULL);
}

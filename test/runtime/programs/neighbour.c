/*
 * A library that does what others do beside us: I/O in its constructor and destructor, an allocator that does I/O while
 * it starts, and a function of its own that is named like one of libc's.
 */
#include <fcntl.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

extern void *__libc_malloc(size_t size);

void *malloc(size_t size)
{
    static int state;
    if (state == 1)
        abort(); /* A real one would hang on its own lock. */
    if (state == 0) {
        char setting[8];
        state = 1;
        int fd = open("/proc/sys/vm/overcommit_memory", O_RDONLY);
        if (read(fd, setting, sizeof setting) < 0 || close(fd) ||
            mmap(NULL, 4096, PROT_READ, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) == MAP_FAILED)
            abort();
        state = 2;
    }
    return __libc_malloc(size);
}

__attribute__((noinline)) int error(int value)
{
    return value + 1;
}

static void write_ten(const char *path)
{
    if (write(open(path, O_WRONLY | O_CREAT, 0644), "0123456789", 10) != 10 || error(41) != 42)
        abort();
}

__attribute__((constructor)) static void before(void)
{
    free(malloc(1));
    write_ten("before");
}

__attribute__((destructor)) static void after(void)
{
    write_ten("after");
}

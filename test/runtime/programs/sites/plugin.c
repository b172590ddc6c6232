/* Built twice, with -DNAME. Both builds have their code at the same offsets. */
#include <stdlib.h>
#include <unistd.h>

static __attribute__((noinline)) void NAME(int fd)
{
    if (write(fd, "x", 1) != 1)
        abort();
}

void run(int fd)
{
    NAME(fd);
    __asm__ volatile("");
}

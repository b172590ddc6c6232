/* A file system that is a preloaded library: it takes paths below /burst, and makes up their descriptors. */
#include <dlfcn.h>
#include <string.h>
#include <sys/types.h>

#define NEXT(name) ((typeof(&name))dlsym(RTLD_NEXT, #name))

enum { FIRST = 100000 };

int open(const char *path, int flags, int mode)
{
    static int next = FIRST;
    return strncmp(path, "/burst/", strlen("/burst/")) == 0 ? next++ : NEXT(open)(path, flags, mode);
}

ssize_t write(int fd, const void *bytes, size_t size)
{
    return fd >= FIRST ? (ssize_t)size : NEXT(write)(fd, bytes, size);
}

int close(int fd)
{
    return fd >= FIRST ? 0 : NEXT(close)(fd);
}

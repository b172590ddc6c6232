#include "base/system.h"

#include "base/time_namespace.h"

#include <errno.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <time.h>

void *lk_sys_map(void *address, size_t size, int flags, int fd, uint64_t offset)
{
    long result = LK_SYS(mmap, address, size, PROT_READ | PROT_WRITE, flags, fd, offset);
    return result < 0 ? NULL : (void *)result;
}

struct text_file {
    const char *path;
    char *text;
    size_t capacity;
};

static long read_whole_file(void *argument)
{
    const struct text_file *file = argument;
    int fd = lk_sys_open(file->path, O_RDONLY | O_NONBLOCK);
    if (fd < 0)
        return fd;
    long length = 0, got = 0;
    while ((size_t)length < file->capacity &&
           (got = LK_SYS(read, fd, file->text + length, file->capacity - (size_t)length)) > 0)
        length += got;
    LK_SYS(close, fd);
    return got < 0 ? got : length;
}

long lk_read_text(const char *path, char *text, size_t size)
{
    long length = lk_with_private_descriptors(read_whole_file, &(struct text_file){path, text, size - 1});
    text[length < 0 ? 0 : length] = '\0';
    return length;
}

static char *last_component(char *path)
{
    char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

char *lk_follow_links(const char *path, char *target)
{
    enum { MAX_LINKS = 40 };
    char *end = mempcpy(target, path, strnlen(path, PATH_MAX - 1));
    *end = '\0';
    for (int i = 0; i < MAX_LINKS; i++) {
        /* The link's text is read into the room after the path. */
        char *text = end + 1;
        long room = target + PATH_MAX - text, length = LK_SYS(readlinkat, AT_FDCWD, target, text, room);
        if (length <= 0 || length == room)
            break;
        end = (char *)memmove(*text == '/' ? target : last_component(target), text, (size_t)length) + length;
        *end = '\0';
    }
    return last_component(target);
}

uint64_t lk_process_birth(int64_t pid)
{
    enum { STATE_FIELD = 3, FLAGS_FIELD = 9, START_TIME_FIELD = 22, IS_EXITING = 4 };
    char text[512], path[40] = "/proc/self/stat";
    if (pid)
        snprintf(path, sizeof path, "/proc/%" PRId64 "/stat", pid);
    lk_read_text(path, text, sizeof text);
    const char *at = strrchr(text, ')');
    for (int field = STATE_FIELD; at && field <= START_TIME_FIELD; field++) {
        at = strchr(at + 1, ' ');
        if (at && pid && field == FLAGS_FIELD && (strtoul(at, NULL, 10) & IS_EXITING))
            return 0;
    }
    /* The kernel gives the time in hundredths of a second, by the clock of the reader's time namespace. */
    return at ? strtoull(at, NULL, 10) - (uint64_t)(lk_time_offsets.boot_ns / 10000000) : 0;
}

void lk_read_kernel_bytes(int fd, int64_t *bytes_read, int64_t *bytes_written)
{
    char text[96] = "";
    LK_SYS(read, fd, text, sizeof text - 1);
    const char *read = strstr(text, "rchar:"), *written = strstr(text, "wchar:");
    *bytes_read = read && written ? strtoll(read + strlen("rchar:"), NULL, 10) : -1;
    *bytes_written = read && written ? strtoll(written + strlen("wchar:"), NULL, 10) : -1;
}

void lk_say(const char *text)
{
    /* A closed pipe or a file at its size limit answers with a signal, which must not reach the program. */
    uint64_t fatal = 1ULL << (SIGPIPE - 1) | 1ULL << (SIGXFSZ - 1), before;
    LK_SYS(rt_sigprocmask, SIG_BLOCK, &fatal, &before, sizeof fatal);
    char line[1024];
    long result = 0;
    for (size_t length = (size_t)(stpcpy(line, "lekha: ") - line); text && result >= 0; length = 0) {
        for (; *text && length < sizeof line - 1; text++)
            line[length++] = (char)((unsigned char)*text < ' ' ? '?' : *text);
        if (!*text) {
            line[length++] = '\n';
            text = NULL;
        }
        result = LK_SYS(write, 2, line, length);
    }
    if (result == -EPIPE || result == -EFBIG)
        LK_SYS(rt_sigtimedwait, &fatal, NULL, &(struct timespec){0}, sizeof fatal);
    LK_SYS(rt_sigprocmask, SIG_SETMASK, &before, NULL, sizeof before);
}

const char *lk_error_text(int error)
{
#if __GLIBC_PREREQ(2, 32)
    return strerrordesc_np(error) ?: "Unknown error";
#else
    return strerror(error);
#endif
}

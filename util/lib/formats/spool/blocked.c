#include "formats/spool/blocked.h"

#include "base/system.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum call_form { OTHER, ON_DESCRIPTOR, ON_PATH, ON_FOLDER_AND_PATH };

static enum call_form form_of(long number)
{
    switch (number) {
    case SYS_read:
    case SYS_write:
    case SYS_readv:
    case SYS_writev:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_flock:
    case SYS_fcntl: return ON_DESCRIPTOR;
#ifdef SYS_open
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_access:
    case SYS_readlink:
    case SYS_unlink:
    case SYS_rename:
    case SYS_mkdir:
    case SYS_rmdir:
#endif
    case SYS_truncate: return ON_PATH;
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_statx:
    case SYS_faccessat:
    case SYS_readlinkat:
    case SYS_unlinkat:
    case SYS_renameat2:
    case SYS_mkdirat: return ON_FOLDER_AND_PATH;
    default: return OTHER;
    }
}

/* What a descriptor names, or for AT_FDCWD the working directory. Returns the length, or 0. */
static size_t read_link(int pid, int fd, char *path)
{
    char link[64];
    if (fd == AT_FDCWD)
        snprintf(link, sizeof link, "/proc/%d/cwd", pid);
    else
        snprintf(link, sizeof link, "/proc/%d/fd/%d", pid, fd);
    ssize_t length = readlink(link, path, PATH_MAX - 1);
    path[length < 0 ? 0 : length] = '\0';
    return strlen(path);
}

/* The text may end just before an unmapped page, so it is read as two pieces, of which the second may fail. */
static bool read_path(int pid, int folder, uint64_t address, char *path)
{
    char text[PATH_MAX];
    size_t first = PATH_MAX - address % PATH_MAX;
    const struct iovec pieces[] = {{(void *)address, first}, {(void *)(address + first), PATH_MAX - first}};
    ssize_t got = process_vm_readv(pid, &(struct iovec){text, sizeof text}, 1, pieces, 2, 0);
    if (got <= 0 || !memchr(text, '\0', (size_t)got))
        return false;
    size_t length = *text == '/' ? 0 : read_link(pid, folder, path);
    const char *separator = length > 1 ? "/" : "";
    return (size_t)snprintf(path + length, PATH_MAX - length, "%s%s", separator, text) < PATH_MAX - length;
}

bool lk_find_blocked_call(int pid, int thread, struct lk_blocked_call *call)
{
    char name[64], text[256], *rest;
    snprintf(name, sizeof name, "/proc/%d/task/%d/syscall", pid, thread);
    lk_read_text(name, text, sizeof text);
    long number = strtol(text, &rest, 10);
    enum call_form form = rest == text ? OTHER : form_of(number);
    uint64_t first = strtoull(rest, &rest, 16), second = strtoull(rest, NULL, 16);
    call->argument = form == ON_FOLDER_AND_PATH ? second : form == ON_PATH ? first : (uint32_t)first;
    call->is_fifo = false;
    if (form == OTHER || form == ON_DESCRIPTOR)
        return form == ON_DESCRIPTOR && read_link(pid, (int)first, call->path);
    if (!read_path(pid, form == ON_PATH ? AT_FDCWD : (int)first, call->argument, call->path))
        return false;
    /* A stat of the path could hang like the thread, but the kernel says where that is waiting. */
    snprintf(name, sizeof name, "/proc/%d/task/%d/wchan", pid, thread);
    lk_read_text(name, text, sizeof text);
    call->is_fifo = strstr(text, "fifo") || strstr(text, "partner") || strstr(text, "pipe");
    return true;
}

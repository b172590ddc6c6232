#include "core/spool/truncation.h"

#include "base/system.h"
#include "core/files/descriptors.h"
#include "core/system/sandbox.h"
#include "core/unwind/readable.h"

#include <stdio.h>
#include <string.h>

static bool has_name_of_spool(const char *path, size_t length)
{
    size_t suffix = strlen(".spool");
    return length > suffix && memcmp(path + length - suffix, ".spool", suffix) == 0 &&
           strncmp(basename(path), "lekha-", strlen("lekha-")) == 0;
}

static bool replace_with_empty_file(int folder, const char *path)
{
    struct stat status;
    return LK_SYS(newfstatat, folder, path, &status, AT_SYMLINK_NOFOLLOW) == 0 && S_ISREG(status.st_mode) &&
           status.st_size && status.st_uid == LK_SYS(geteuid, 0) && LK_SYS(unlinkat, folder, path, 0) == 0 &&
           LK_SYS(mknodat, folder, path, status.st_mode, 0) == 0;
}

/* 0 if it cannot be read. A program's paths tend to lie in one page, so the kernel is seldom asked. */
static size_t length_of(const char *path)
{
    static __thread uintptr_t readable_end;
    for (const char *at = path;;) {
        size_t room = LK_SMALLEST_PAGE - (uintptr_t)at % LK_SMALLEST_PAGE;
        if ((uintptr_t)at + room != readable_end && !lk_is_readable(at, 1))
            return 0;
        readable_end = (uintptr_t)at + room;
        size_t length = strnlen(at, room);
        at += length;
        if (length < room)
            return (size_t)(at - path);
    }
}

void lk_before_truncation(int folder, const char *path)
{
    if ((intptr_t)path > 0 && !lk_process.is_off && has_name_of_spool(path, length_of(path)))
        replace_with_empty_file(folder, path);
}

static __attribute__((noinline)) bool truncate_successor(int fd, off_t length)
{
    char link[32], path[PATH_MAX];
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    bool were_optional = lk_sandbox_set_calls_optional(true);
    long size = LK_SYS(readlinkat, AT_FDCWD, link, path, sizeof path - 1);
    lk_sandbox_set_calls_optional(were_optional);
    path[size > 0 ? size : 0] = '\0';
    return size > 0 && has_name_of_spool(path, (size_t)size) && (LK_SYS(fcntl, fd, F_GETFL) & O_ACCMODE) != O_RDONLY &&
           replace_with_empty_file(AT_FDCWD, path) && LK_SYS(truncate, path, length) == 0;
}

/* Spools count as scratch files, so no other file costs a system call. */
bool lk_truncate_if_spool(int fd, off_t length)
{
    const struct lk_description *description = lk_is_attached() ? lk_description_known(fd) : NULL;
    return description && LK_LOAD_RELAXED(description->file) == &lk_scratch_file && truncate_successor(fd, length);
}

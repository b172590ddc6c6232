/* Wrappers of the calls that test a path, resolve a link, or read or set the attributes of a file or a file system. */
#include "modules/posix/by_name.h"
#include "modules/posix/side_calls.h"

#include <fcntl.h>
#include <string.h>

#define CWD AT_FDCWD

#define LK_ACCESS(name, params, args, folder) \
    LK_BY_FOLDER(ACCESS, int, name, params, args, folder, !result, accesses, failed_stats)

/* A program may read a link into the buffer of its path, which is then gone and may have lost its NUL. */
static const char *unless_overwritten(const char *path, const char *to, ssize_t length)
{
    if (length <= 0 || (uintptr_t)to + (size_t)length <= (uintptr_t)path)
        return path;
    if ((uintptr_t)to <= (uintptr_t)path)
        return NULL;
    size_t before = (uintptr_t)to - (uintptr_t)path;
    return before >= PATH_MAX || strnlen(path, before) < before ? path : NULL;
}

/* EINVAL says that the path is there and is no link. */
#define LK_READLINK(name, params, args, folder)                                                                 \
    LK_BY_NAME(READLINK, path, ssize_t, name, params, args,                                                     \
               result >= 0 || (errno == EINVAL && (int)n > 0)                                                   \
                   ? lk_count_lookup(start, folder, unless_overwritten(path, to, result), LK_LOOKUP(readlinks)) \
                   : lk_count_failure(start, folder, path, LK_LOOKUP(failed_stats)))
#define LK_REALPATH(name, params, args) \
    LK_BY_FOLDER(READLINK, char *, name, params, args, CWD, result, readlinks, failed_stats)

/* ENODATA says that the file is there and lacks the attribute. */
#define LK_GET(type, name, params, args) \
    LK_BY_FOLDER(STAT, type, name, params, args, CWD, result >= 0 || errno == ENODATA, attribute_calls, failed_stats)
#define LK_SET(name, params, args, folder) \
    LK_BY_FOLDER(SET_ATTRIBUTES, int, name, params, args, folder, !result, attribute_calls, failed_changes)

/* With nothing to set, the kernel succeeds without reading the path. */
static const char *if_used(const char *path, const struct timespec *times)
{
    return times && times[0].tv_nsec == UTIME_OMIT && times[1].tv_nsec == UTIME_OMIT ? NULL : path;
}

LK_BY_NAME(SET_ATTRIBUTES, path, int, utimensat, (int folder, const char *path, const void *times, int flags),
           (folder, path, times, flags),
           result ? lk_count_failure(start, folder, path, LK_LOOKUP(failed_changes))
                  : lk_count_lookup(start, folder, if_used(path, times), LK_LOOKUP(attribute_calls)))

#define LK_OF_DESCRIPTOR(type, name, params, args) \
    LK_SIDE_CALL(type, name, params, args, LK_CALL_ATTRIBUTES, LK_TIMED(attribute_calls, f_attribute_time))

/* clang-format off */
LK_ACCESS(access,     (const char *path, int mode),                        (path, mode),                CWD)
LK_ACCESS(eaccess,    (const char *path, int mode),                        (path, mode),                CWD)
LK_ACCESS(euidaccess, (const char *path, int mode),                        (path, mode),                CWD)
LK_ACCESS(faccessat,  (int folder, const char *path, int mode, int flags), (folder, path, mode, flags), folder)

LK_READLINK(readlink,         (const char *path, char *to, size_t n),                          (path, to, n),               CWD)
LK_READLINK(__readlink_chk,   (const char *path, char *to, size_t n, size_t room),             (path, to, n, room),         CWD)
LK_READLINK(readlinkat,       (int folder, const char *path, char *to, size_t n),              (folder, path, to, n),       folder)
LK_READLINK(__readlinkat_chk, (int folder, const char *path, char *to, size_t n, size_t room), (folder, path, to, n, room), folder)
LK_REALPATH(realpath,               (const char *path, char *to),              (path, to))
LK_REALPATH(__realpath_chk,         (const char *path, char *to, size_t room), (path, to, room))
LK_REALPATH(canonicalize_file_name, (const char *path),                        (path))

LK_GET(int,     statfs,     (const char *path, void *status),                        (path, status))
LK_GET(int,     statfs64,   (const char *path, void *status),                        (path, status))
LK_GET(int,     statvfs,    (const char *path, void *status),                        (path, status))
LK_GET(int,     statvfs64,  (const char *path, void *status),                        (path, status))
LK_GET(ssize_t, getxattr,   (const char *path, const char *key, void *to, size_t n), (path, key, to, n))
LK_GET(ssize_t, lgetxattr,  (const char *path, const char *key, void *to, size_t n), (path, key, to, n))
LK_GET(ssize_t, listxattr,  (const char *path, char *to, size_t n),                  (path, to, n))
LK_GET(ssize_t, llistxattr, (const char *path, char *to, size_t n),                  (path, to, n))

LK_SET(chmod,        (const char *path, mode_t mode),                                    (path, mode),                       CWD)
LK_SET(lchmod,       (const char *path, mode_t mode),                                    (path, mode),                       CWD)
LK_SET(fchmodat,     (int folder, const char *path, mode_t mode, int flags),             (folder, path, mode, flags),        folder)
LK_SET(chown,        (const char *path, uid_t user, gid_t group),                        (path, user, group),                CWD)
LK_SET(lchown,       (const char *path, uid_t user, gid_t group),                        (path, user, group),                CWD)
LK_SET(fchownat,     (int folder, const char *path, uid_t user, gid_t group, int flags), (folder, path, user, group, flags), folder)
LK_SET(utime,        (const char *path, const void *times),                              (path, times),                      CWD)
LK_SET(utimes,       (const char *path, const void *times),                              (path, times),                      CWD)
LK_SET(lutimes,      (const char *path, const void *times),                              (path, times),                      CWD)
LK_SET(futimesat,    (int folder, const char *path, const void *times),                  (folder, path, times),              folder)
LK_SET(removexattr,  (const char *path, const char *key),                                (path, key),                        CWD)
LK_SET(lremovexattr, (const char *path, const char *key),                                (path, key),                        CWD)
LK_SET(setxattr,  (const char *path, const char *key, const void *from, size_t n, int flags), (path, key, from, n, flags), CWD)
LK_SET(lsetxattr, (const char *path, const char *key, const void *from, size_t n, int flags), (path, key, from, n, flags), CWD)

LK_OF_DESCRIPTOR(int,     fstatfs,      (int fd, void *status),                                           (fd, status))
LK_OF_DESCRIPTOR(int,     fstatfs64,    (int fd, void *status),                                           (fd, status))
LK_OF_DESCRIPTOR(int,     fstatvfs,     (int fd, void *status),                                           (fd, status))
LK_OF_DESCRIPTOR(int,     fstatvfs64,   (int fd, void *status),                                           (fd, status))
LK_OF_DESCRIPTOR(int,     fchmod,       (int fd, mode_t mode),                                            (fd, mode))
LK_OF_DESCRIPTOR(int,     fchown,       (int fd, uid_t user, gid_t group),                                (fd, user, group))
LK_OF_DESCRIPTOR(int,     futimes,      (int fd, const void *times),                                      (fd, times))
LK_OF_DESCRIPTOR(int,     futimens,     (int fd, const void *times),                                      (fd, times))
LK_OF_DESCRIPTOR(ssize_t, fgetxattr,    (int fd, const char *key, void *to, size_t n),                    (fd, key, to, n))
LK_OF_DESCRIPTOR(ssize_t, flistxattr,   (int fd, char *to, size_t n),                                     (fd, to, n))
LK_OF_DESCRIPTOR(int,     fsetxattr,    (int fd, const char *key, const void *from, size_t n, int flags), (fd, key, from, n, flags))
LK_OF_DESCRIPTOR(int,     fremovexattr, (int fd, const char *key),                                        (fd, key))
/* clang-format on */

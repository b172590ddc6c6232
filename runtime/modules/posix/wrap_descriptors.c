/* Wrappers of the calls that make, copy and close descriptors. */
#include "core/spool/truncation.h"
#include "core/workers/workers.h"
#include "modules/posix/side_calls.h"

#include <dirent.h>
#include <fcntl.h>

#include <stdarg.h>

static bool takes_mode(int flags)
{
    return (flags & O_CREAT) || (flags & O_TMPFILE) == O_TMPFILE;
}

#define LK_OPEN_BODY(name, args, folder, flags, mode)                   \
    if ((flags)&O_TRUNC)                                                \
        lk_before_truncation(folder, path);                             \
    uint64_t start = lk_name_mark(lk_name_begin(), LK_CALL_OPEN, path); \
    int fd = LK_REAL(name) args;                                        \
    lk_posix_opened(start, fd, folder, path, flags, mode);              \
    lk_open_end(start, fd);                                             \
    return fd;

#define LK_OPEN(name, params, args, folder, flags, mode) \
    LK_WRAPPER(int, name, params)                        \
    {                                                    \
        LK_OPEN_BODY(name, args, folder, flags, mode)    \
    }

#define LK_OPEN_VARIADIC(name, params, args, folder)                \
    LK_WRAPPER(int, name, params)                                   \
    {                                                               \
        va_list rest;                                               \
        va_start(rest, flags);                                      \
        mode_t mode = takes_mode(flags) ? va_arg(rest, mode_t) : 0; \
        va_end(rest);                                               \
        LK_OPEN_BODY(name, args, folder, flags, mode)               \
    }

#define CREAT (O_CREAT | O_WRONLY | O_TRUNC)
#define FRESH (O_CREAT | O_EXCL | O_RDWR)

/* clang-format off */
LK_OPEN_VARIADIC(open,     (const char *path, int flags, ...),             (path, flags, mode),         AT_FDCWD)
LK_OPEN_VARIADIC(open64,   (const char *path, int flags, ...),             (path, flags, mode),         AT_FDCWD)
LK_OPEN_VARIADIC(__open,   (const char *path, int flags, ...),             (path, flags, mode),         AT_FDCWD)
LK_OPEN_VARIADIC(__open64, (const char *path, int flags, ...),             (path, flags, mode),         AT_FDCWD)
LK_OPEN_VARIADIC(openat,   (int folder, const char *path, int flags, ...), (folder, path, flags, mode), folder)
LK_OPEN_VARIADIC(openat64, (int folder, const char *path, int flags, ...), (folder, path, flags, mode), folder)
LK_OPEN(__open_2,     (const char *path, int flags),             (path, flags),         AT_FDCWD, flags, 0)
LK_OPEN(__open64_2,   (const char *path, int flags),             (path, flags),         AT_FDCWD, flags, 0)
LK_OPEN(__openat_2,   (int folder, const char *path, int flags), (folder, path, flags), folder,   flags, 0)
LK_OPEN(__openat64_2, (int folder, const char *path, int flags), (folder, path, flags), folder,   flags, 0)
LK_OPEN(creat,        (const char *path, mode_t mode),           (path, mode),          AT_FDCWD, CREAT, mode)
LK_OPEN(creat64,      (const char *path, mode_t mode),           (path, mode),          AT_FDCWD, CREAT, mode)
LK_OPEN(mkstemp,      (char *path),                              (path),                AT_FDCWD, FRESH, 0)
LK_OPEN(mkstemp64,    (char *path),                              (path),                AT_FDCWD, FRESH, 0)
LK_OPEN(mkstemps,     (char *path, int suffix),                  (path, suffix),        AT_FDCWD, FRESH, 0)
LK_OPEN(mkstemps64,   (char *path, int suffix),                  (path, suffix),        AT_FDCWD, FRESH, 0)
LK_OPEN(mkostemp,     (char *path, int flags),                   (path, flags),         AT_FDCWD, FRESH | flags, 0)
LK_OPEN(mkostemp64,   (char *path, int flags),                   (path, flags),         AT_FDCWD, FRESH | flags, 0)
LK_OPEN(mkostemps,    (char *path, int suffix, int flags),       (path, suffix, flags), AT_FDCWD, FRESH | flags, 0)
LK_OPEN(mkostemps64,  (char *path, int suffix, int flags),       (path, suffix, flags), AT_FDCWD, FRESH | flags, 0)
/* clang-format on */

LK_WRAPPER(DIR *, opendir, (const char *path))
{
    uint64_t start = lk_name_mark(lk_name_begin(), LK_CALL_OPEN, path);
    DIR *folder = LK_REAL(opendir)(path);
    lk_posix_opened(start, folder ? dirfd(folder) : -1, AT_FDCWD, path, O_RDONLY, 0);
    lk_system_call_end(start, 0);
    return folder;
}

#define LK_CLOSE(name, params, args, fd)                     \
    LK_WRAPPER(int, name, params)                            \
    {                                                        \
        struct lk_call call;                                 \
        if (!lk_close_begin(&call, fd))                      \
            return LK_REAL(name) args;                       \
        uint64_t start = lk_call_mark(&call, LK_CALL_CLOSE); \
        int result = LK_REAL(name) args;                     \
        lk_posix_closed(&call);                              \
        lk_system_call_end(start, 0);                        \
        return result;                                       \
    }

LK_CLOSE(close, (int fd), (fd), fd)
LK_CLOSE(__close, (int fd), (fd), fd)
LK_CLOSE(closedir, (DIR * folder), (folder), folder ? dirfd(folder) : -1)

LK_WRAPPER(int, close_range, (unsigned first, unsigned last, int flags))
{
    lk_close_range_begin(first, last, flags);
    return LK_REAL(close_range)(first, last, flags);
}

LK_WRAPPER(void, closefrom, (int first))
{
    if (lk_tracks_descriptors())
        lk_descriptors_forget(first < 0 ? 0 : (unsigned)first, UINT32_MAX);
    LK_REAL(closefrom)(first);
}

/* Shells duplicate pipes all the time, and that never blocks, so only a recorded file's call is marked. */
LK_INLINE uint64_t mark_dup(const struct lk_call *call)
{
    return call->counted_in ? lk_call_mark(call, LK_CALL_DUP) : 0;
}

#define LK_DUP(name, params, args, new_fd)    \
    LK_WRAPPER(int, name, params)             \
    {                                         \
        struct lk_call call;                  \
        if (!lk_dup_begin(&call, fd, new_fd)) \
            return LK_REAL(name) args;        \
        uint64_t start = mark_dup(&call);     \
        int result = LK_REAL(name) args;      \
        lk_posix_duplicated(&call, result);   \
        lk_system_call_end(start, 0);         \
        return result;                        \
    }

LK_DUP(dup, (int fd), (fd), -1)
LK_DUP(dup2, (int fd, int new_fd), (fd, new_fd), new_fd)
LK_DUP(__dup2, (int fd, int new_fd), (fd, new_fd), new_fd)
LK_DUP(dup3, (int fd, int new_fd, int flags), (fd, new_fd, flags), new_fd)

static bool is_about_locks(int command)
{
    return command == F_SETLK || command == F_SETLKW || command == F_GETLK || command == F_OFD_SETLK ||
           command == F_OFD_SETLKW || command == F_OFD_GETLK;
}

LK_INLINE int control(int (*real)(int, int, ...), int fd, int command, void *argument)
{
    struct lk_call call;
    if (is_about_locks(command) && lk_call_begin(&call, fd, LK_META)) {
        uint64_t start = lk_call_mark(&call, LK_CALL_LOCK);
        int result = real(fd, command, argument);
        lk_posix_side_call(&call, LK_LOCK_CALL);
        lk_system_call_end(start, 0);
        return result;
    }
    bool duplicates = (command == F_DUPFD || command == F_DUPFD_CLOEXEC) && lk_dup_begin(&call, fd, -1);
    uint64_t start = duplicates ? mark_dup(&call) : 0;
    int result = real(fd, command, argument);
    if (duplicates) {
        lk_posix_duplicated(&call, result);
        lk_system_call_end(start, 0);
    }
    struct lk_description *description =
        command == F_SETFL && !result && lk_tracks_descriptors() ? lk_description_known(fd) : NULL;
    if (description)
        description->appends = (uintptr_t)argument & O_APPEND;
    return result;
}

#define LK_FCNTL(name)                                        \
    LK_WRAPPER(int, name, (int fd, int command, ...))         \
    {                                                         \
        va_list rest;                                         \
        va_start(rest, command);                              \
        void *argument = va_arg(rest, void *);                \
        va_end(rest);                                         \
        return control(LK_REAL(name), fd, command, argument); \
    }

LK_FCNTL(fcntl)
LK_FCNTL(fcntl64)
LK_FCNTL(__fcntl)

#define LK_NAMELESS(name, params, args) \
    LK_WRAPPER(int, name, params)       \
    {                                   \
        int fd = LK_REAL(name) args;    \
        lk_posix_nameless(fd);          \
        return fd;                      \
    }

#define LK_ACCEPT(name, params, args) \
    LK_WRAPPER(int, name, params)     \
    {                                 \
        int fd = LK_REAL(name) args;  \
        lk_posix_nameless(fd);        \
        if (fd >= 0)                  \
            lk_worker_accepted();     \
        return fd;                    \
    }

#define LK_NAMELESS_PAIR(name, params, args)   \
    LK_WRAPPER(int, name, params)              \
    {                                          \
        int result = LK_REAL(name) args;       \
        for (int i = 0; !result && i < 2; i++) \
            lk_posix_nameless(fds[i]);         \
        return result;                         \
    }

LK_NAMELESS(socket, (int domain, int type, int protocol), (domain, type, protocol))
LK_ACCEPT(accept, (int from, void *address, void *size), (from, address, size))
LK_ACCEPT(accept4, (int from, void *address, void *size, int flags), (from, address, size, flags))
LK_NAMELESS(eventfd, (unsigned count, int flags), (count, flags))
LK_NAMELESS(timerfd_create, (int clock, int flags), (clock, flags))
LK_NAMELESS(memfd_create, (const char *label, unsigned flags), (label, flags))
LK_NAMELESS_PAIR(pipe, (int fds[2]), (fds))
LK_NAMELESS_PAIR(pipe2, (int fds[2], int flags), (fds, flags))
LK_NAMELESS_PAIR(socketpair, (int domain, int type, int protocol, int fds[2]), (domain, type, protocol, fds))

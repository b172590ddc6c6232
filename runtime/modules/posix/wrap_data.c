/* Wrappers of the calls that move data or work on an open descriptor. */
#include "core/spool/truncation.h"
#include "modules/posix/timed_call.h"

/* `after` counts the call. It and `bytes` can use `call` and `result`. */
#define LK_GENERAL_BODY(type, name, args, kind, bytes, after) \
    struct lk_call call;                                      \
    if (!lk_call_begin(&call, fd, lk_activity_of(kind)))      \
        return LK_REAL(name) args;                            \
    uint64_t start = lk_call_mark(&call, kind);               \
    type result = LK_REAL(name) args;                         \
    after;                                                    \
    lk_system_call_end(start, bytes);                         \
    return result;

#define LK_ON_DESCRIPTOR(type, name, params, args, kind, after) \
    LK_WRAPPER(type, name, params)                              \
    {                                                           \
        LK_GENERAL_BODY(type, name, args, kind, 0, after)       \
    }

/* The same for a frequent call. Its general form is a function of its own, so that the usual one needs no large frame.
 */
#define LK_ON_HOT_DESCRIPTOR(type, name, params, args, kind, bytes, after_timed, after)   \
    LK_WRAPPER(type, name, params);                                                       \
    __attribute__((noinline)) static type general_##name params{                          \
        LK_GENERAL_BODY(type, name, args, kind, bytes, after)} type lk_wrap_##name params \
    {                                                                                     \
        struct lk_timed_call call;                                                        \
        if (!lk_timed_call_begin(&call, fd, kind))                                        \
            return general_##name args;                                                   \
        type result = LK_REAL(name) args;                                                 \
        lk_timed_call_return(&call, kind, bytes);                                         \
        after_timed;                                                                      \
        return result;                                                                    \
    }

#define LK_TRANSFER(name, params, args, direction, offset, addresses)                              \
    LK_ON_HOT_DESCRIPTOR(ssize_t, name, params, args, LK_CALL_##direction, lk_bytes_moved(result), \
                         lk_timed_transfer(call, LEKHA_##direction, offset, result, addresses),    \
                         lk_posix_transfer(&call, LEKHA_##direction, offset, result, addresses))

#define LK_READ(name, params, args, offset, addresses) LK_TRANSFER(name, params, args, READ, offset, addresses)
#define LK_WRITE(name, params, args, offset, addresses) LK_TRANSFER(name, params, args, WRITE, offset, addresses)
#define LK_SYNC(name, params, args, column) \
    LK_ON_DESCRIPTOR(int, name, params, args, LK_CALL_SYNC, lk_posix_synced(&call, LK_COL(posix, column), result))
#define LK_RESIZE(name, params, args, meta) \
    LK_ON_DESCRIPTOR(int, name, params, args, LK_CALL_RESIZE, if (!result) lk_posix_meta(&call, meta))
#define LK_SEEK(name)                                                                                \
    LK_ON_HOT_DESCRIPTOR(off_t, name, (int fd, off_t at, int from), (fd, at, from), LK_CALL_SEEK, 0, \
                         lk_timed_seek(call, result), lk_posix_sought(&call, result))

#define LK_COPY(name, params, args, from_offset, to_offset)   \
    LK_WRAPPER(ssize_t, name, params)                         \
    {                                                         \
        struct lk_copy copy;                                  \
        lk_copy_begin(&copy, from, to);                       \
        uint64_t start = lk_copy_mark(&copy);                 \
        ssize_t result = LK_REAL(name) args;                  \
        lk_posix_copy(&copy, from_offset, to_offset, result); \
        lk_system_call_end(start, lk_bytes_moved(result));    \
        return result;                                        \
    }

#define BUFFER ((uintptr_t)buffer)
#define VECTOR (result > 0 ? lk_vector_addresses(vector, n) : 0)

#define LK_FTRUNCATE(name)                                                                                \
    LK_WRAPPER(int, name, (int fd, off_t n))                                                              \
    {                                                                                                     \
        if (lk_truncate_if_spool(fd, n))                                                                  \
            return 0;                                                                                     \
        LK_GENERAL_BODY(int, name, (fd, n), LK_CALL_RESIZE, 0, if (!result) lk_posix_truncated(&call, n)) \
    }

/* clang-format off */
LK_READ(read,          (int fd, void *buffer, size_t n),                        (fd, buffer, n),           LK_AT_CURSOR, BUFFER)
LK_READ(__read,        (int fd, void *buffer, size_t n),                        (fd, buffer, n),           LK_AT_CURSOR, BUFFER)
LK_READ(__read_chk,    (int fd, void *buffer, size_t n, size_t room),           (fd, buffer, n, room),     LK_AT_CURSOR, BUFFER)
LK_READ(pread,         (int fd, void *buffer, size_t n, off_t at),              (fd, buffer, n, at),       at, BUFFER)
LK_READ(pread64,       (int fd, void *buffer, size_t n, off_t at),              (fd, buffer, n, at),       at, BUFFER)
LK_READ(__pread64,     (int fd, void *buffer, size_t n, off_t at),              (fd, buffer, n, at),       at, BUFFER)
LK_READ(__pread_chk,   (int fd, void *buffer, size_t n, off_t at, size_t room), (fd, buffer, n, at, room), at, BUFFER)
LK_READ(__pread64_chk, (int fd, void *buffer, size_t n, off_t at, size_t room), (fd, buffer, n, at, room), at, BUFFER)
LK_READ(readv,      (int fd, const struct iovec *vector, int n),                      (fd, vector, n),            LK_AT_CURSOR, VECTOR)
LK_READ(preadv,     (int fd, const struct iovec *vector, int n, off_t at),            (fd, vector, n, at),        at, VECTOR)
LK_READ(preadv64,   (int fd, const struct iovec *vector, int n, off_t at),            (fd, vector, n, at),        at, VECTOR)
LK_READ(preadv2,    (int fd, const struct iovec *vector, int n, off_t at, int flags), (fd, vector, n, at, flags), at, VECTOR)
LK_READ(preadv64v2, (int fd, const struct iovec *vector, int n, off_t at, int flags), (fd, vector, n, at, flags), at, VECTOR)

LK_WRITE(write,      (int fd, const void *buffer, size_t n),           (fd, buffer, n),     LK_AT_CURSOR, BUFFER)
LK_WRITE(__write,    (int fd, const void *buffer, size_t n),           (fd, buffer, n),     LK_AT_CURSOR, BUFFER)
LK_WRITE(pwrite,     (int fd, const void *buffer, size_t n, off_t at), (fd, buffer, n, at), at, BUFFER)
LK_WRITE(pwrite64,   (int fd, const void *buffer, size_t n, off_t at), (fd, buffer, n, at), at, BUFFER)
LK_WRITE(__pwrite64, (int fd, const void *buffer, size_t n, off_t at), (fd, buffer, n, at), at, BUFFER)
LK_WRITE(writev,      (int fd, const struct iovec *vector, int n),                      (fd, vector, n),            LK_AT_CURSOR, VECTOR)
LK_WRITE(pwritev,     (int fd, const struct iovec *vector, int n, off_t at),            (fd, vector, n, at),        at, VECTOR)
LK_WRITE(pwritev64,   (int fd, const struct iovec *vector, int n, off_t at),            (fd, vector, n, at),        at, VECTOR)
LK_WRITE(pwritev2,    (int fd, const struct iovec *vector, int n, off_t at, int flags), (fd, vector, n, at, flags), lk_write_offset(at, flags), VECTOR)
LK_WRITE(pwritev64v2, (int fd, const struct iovec *vector, int n, off_t at, int flags), (fd, vector, n, at, flags), lk_write_offset(at, flags), VECTOR)

LK_COPY(copy_file_range, (int from, off_t *from_at, int to, off_t *to_at, size_t n, unsigned flags), (from, from_at, to, to_at, n, flags), from_at, to_at)
LK_COPY(splice,          (int from, off_t *from_at, int to, off_t *to_at, size_t n, unsigned flags), (from, from_at, to, to_at, n, flags), from_at, to_at)
LK_COPY(sendfile,   (int to, int from, off_t *from_at, size_t n), (to, from, from_at, n), from_at, NULL)
LK_COPY(sendfile64, (int to, int from, off_t *from_at, size_t n), (to, from, from_at, n), from_at, NULL)

LK_SEEK(lseek)
LK_SEEK(lseek64)
LK_SEEK(__lseek)

LK_SYNC(fsync,           (int fd),                                    (fd),               fsyncs)
LK_SYNC(fdatasync,       (int fd),                                    (fd),               fdsyncs)
LK_SYNC(sync_file_range, (int fd, off_t at, off_t n, unsigned flags), (fd, at, n, flags), fdsyncs)

LK_FTRUNCATE(ftruncate)
LK_FTRUNCATE(ftruncate64)
LK_RESIZE(fallocate,         (int fd, int mode, off_t at, off_t n), (fd, mode, at, n), LK_TIMED(fallocates, f_fallocate_time))
LK_RESIZE(fallocate64,       (int fd, int mode, off_t at, off_t n), (fd, mode, at, n), LK_TIMED(fallocates, f_fallocate_time))
LK_RESIZE(posix_fallocate,   (int fd, off_t at, off_t n),           (fd, at, n),       LK_TIMED(fallocates, f_fallocate_time))
LK_RESIZE(posix_fallocate64, (int fd, off_t at, off_t n),           (fd, at, n),       LK_TIMED(fallocates, f_fallocate_time))
/* clang-format on */

/* The wrapper of syscall(), by which libaio, libuv, Rust and others reach the kernel without libc's own functions. */
#include "base/compat.h"
#include "base/system.h"
#include "core/workers/workers.h"
#include "modules/posix/async.h"
#include "modules/posix/lookups.h"
#include "modules/posix/renames.h"
#include "modules/posix/uring.h"
#include "modules/process/syscall.h"

#include <linux/aio_abi.h>
#include <linux/futex.h>
#include <sched.h>
#include <sys/uio.h>
#include <unistd.h>

static long pass_on(long number, const long *a)
{
    return LK_LIBC(syscall)(number, a[0], a[1], a[2], a[3], a[4], a[5]);
}

static long transfer(long number, const long *a, enum lekha_operation operation, int64_t offset, bool is_vector)
{
    struct lk_call call;
    if (!lk_call_begin(&call, (int)a[0], (enum lk_activity)operation))
        return pass_on(number, a);
    uint64_t start = lk_call_mark(&call, operation == LEKHA_READ ? LK_CALL_READ : LK_CALL_WRITE);
    long result = pass_on(number, a);
    uintptr_t addresses = !is_vector ? (uintptr_t)a[1] : result > 0 ? lk_vector_addresses((void *)a[1], a[2]) : 0;
    lk_posix_transfer(&call, operation, offset, result, addresses);
    lk_system_call_end(start, lk_bytes_moved(result));
    return result;
}

static long copy(long number, const long *a, int from, long from_offset, int to, long to_offset)
{
    struct lk_copy copy;
    lk_copy_begin(&copy, from, to);
    uint64_t start = lk_copy_mark(&copy);
    long result = pass_on(number, a);
    lk_posix_copy(&copy, (off64_t *)from_offset, (off64_t *)to_offset, result);
    lk_system_call_end(start, lk_bytes_moved(result));
    return result;
}

static long on_descriptor(long number, const long *a)
{
    struct lk_call call;
    int fd = (int)a[0];
    bool is_sync = number == SYS_fsync || number == SYS_fdatasync;
    bool is_followed = number == SYS_close              ? lk_close_begin(&call, fd)
                       : is_sync || number == SYS_lseek ? lk_call_begin(&call, fd, is_sync ? LK_WRITING : LK_META)
                                                        : lk_dup_begin(&call, fd, number == SYS_dup ? -1 : (int)a[1]);
    if (!is_followed)
        return pass_on(number, a);
    uint64_t start = lk_call_mark(&call, is_sync               ? LK_CALL_SYNC
                                         : number == SYS_close ? LK_CALL_CLOSE
                                         : number == SYS_lseek ? LK_CALL_SEEK
                                                               : LK_CALL_DUP);
    long result = pass_on(number, a);
    if (number == SYS_close)
        lk_posix_closed(&call);
    else if (is_sync)
        lk_posix_synced(&call, number == SYS_fsync ? LK_COL(posix, fsyncs) : LK_COL(posix, fdsyncs), (int)result);
    else if (number == SYS_lseek)
        lk_posix_sought(&call, result);
    else
        lk_posix_duplicated(&call, (int)result);
    lk_system_call_end(start, 0);
    return result;
}

static long call_by_name(long number, const long *a, uint64_t start)
{
    long result = pass_on(number, a);
    const char *path = (const char *)a[1];
    const uint64_t *how = (const uint64_t *)a[2]; /* Of openat2: flags, then mode. */
    if (number == SYS_statx)
        lk_posix_stated_x(start, (int)a[0], path, (int)a[2], (void *)a[4], (int)result);
    else if (number == SYS_renameat2)
        lk_posix_renamed(start, (struct lk_two_paths){(int)a[0], path, (int)a[2], (const char *)a[3]}, (unsigned)a[4],
                         (int)result);
    else if (number == SYS_openat2 && result < 0)
        lk_count_failure(start, (int)a[0], path, LK_LOOKUP(failed_opens));
    else if (number == SYS_openat2)
        lk_posix_opened(start, (int)result, (int)a[0], path, (int)how[0], (mode_t)how[1]);
    else if (number == SYS_openat)
        lk_posix_opened(start, (int)result, (int)a[0], path, (int)a[2], a[2] & O_CREAT ? (mode_t)a[3] : 0);
    else
        lk_posix_opened(start, (int)result, AT_FDCWD, (const char *)a[0], (int)a[1], a[1] & O_CREAT ? (mode_t)a[2] : 0);
    return result;
}

static long by_name(long number, const long *a)
{
    enum lk_call_kind kind = number == SYS_statx       ? LK_CALL_STAT
                             : number == SYS_renameat2 ? LK_CALL_RENAME
                                                       : LK_CALL_OPEN;
    bool has_folder = kind != LK_CALL_OPEN || number == SYS_openat || number == SYS_openat2;
    uint64_t start =
        lk_name_mark(kind == LK_CALL_RENAME ? lk_rename_begin() : lk_name_begin(), kind, (const char *)a[has_folder]);
    long result = call_by_name(number, a, start);
    lk_open_end(start, kind == LK_CALL_OPEN ? (int)result : -1);
    return result;
}

static void begin_kernel_aio(const struct iocb *block)
{
    bool is_vector = block->aio_lio_opcode == IOCB_CMD_PREADV || block->aio_lio_opcode == IOCB_CMD_PWRITEV;
    enum lk_async_kind kind = LK_ASYNC_OTHER;
    switch (block->aio_lio_opcode) {
    case IOCB_CMD_PREAD:
    case IOCB_CMD_PREADV: kind = LK_ASYNC_READ; break;
    case IOCB_CMD_PWRITE:
    case IOCB_CMD_PWRITEV: kind = LK_ASYNC_WRITE; break;
    case IOCB_CMD_FSYNC: kind = LK_ASYNC_FSYNC; break;
    case IOCB_CMD_FDSYNC: kind = LK_ASYNC_FDATASYNC; break;
    default: break;
    }
    int64_t offset = block->aio_offset < 0 ? 0 : block->aio_offset;
    lk_async_begin(block, (int)block->aio_fildes, kind,
                   kind == LK_ASYNC_WRITE ? lk_write_offset(offset, block->aio_rw_flags) : offset,
                   is_vector ? 0 : block->aio_buf);
}

/* Before the call, as another thread may collect an operation before it returns. */
static long submit(const long *a)
{
    struct iocb *const *blocks = (struct iocb *const *)a[2];
    long count = 0;
    for (; blocks && count < a[1] && blocks[count]; count++)
        begin_kernel_aio(blocks[count]);
    long accepted = pass_on(SYS_io_submit, a);
    for (long i = accepted < 0 ? 0 : accepted; i < count; i++)
        lk_async_end(blocks[i], -1);
    return accepted;
}

static long collect(long number, const long *a)
{
    long count = pass_on(number, a);
    const struct io_event *events = (const struct io_event *)a[3];
    for (long i = 0; i < count; i++)
        lk_async_end((const void *)events[i].obj, events[i].res);
    return count;
}

/* The thread pools of C++, Rust and TBB wait for work like this. */
static long futex(const long *a)
{
    long result = pass_on(SYS_futex, a), command = a[1] & FUTEX_CMD_MASK;
    if (result == 0 && (command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET))
        lk_worker_woke();
    return result;
}

LK_WRAPPER(long, syscall, (long number, long a0, long a1, long a2, long a3, long a4, long a5))
{
    const long a[] = {a0, a1, a2, a3, a4, a5};
    if (lk_process_handles_syscall(number))
        return lk_process_syscall(number, a);
    switch (number) {
    case SYS_read: return transfer(number, a, LEKHA_READ, LK_AT_CURSOR, false);
    case SYS_write: return transfer(number, a, LEKHA_WRITE, LK_AT_CURSOR, false);
    case SYS_pread64: return transfer(number, a, LEKHA_READ, a3, false);
    case SYS_pwrite64: return transfer(number, a, LEKHA_WRITE, a3, false);
    case SYS_readv: return transfer(number, a, LEKHA_READ, LK_AT_CURSOR, true);
    case SYS_writev: return transfer(number, a, LEKHA_WRITE, LK_AT_CURSOR, true);
    case SYS_preadv:
    case SYS_preadv2: return transfer(number, a, LEKHA_READ, a3, true);
    case SYS_pwritev: return transfer(number, a, LEKHA_WRITE, a3, true);
    case SYS_pwritev2: return transfer(number, a, LEKHA_WRITE, lk_write_offset(a3, (int)a5), true);
    case SYS_copy_file_range:
    case SYS_splice: return copy(number, a, (int)a0, a1, (int)a2, a3);
    case SYS_sendfile: return copy(number, a, (int)a1, a2, (int)a0, 0);
#ifdef SYS_dup2
    case SYS_dup2:
#endif
    case SYS_dup:
    case SYS_dup3:
    case SYS_close:
    case SYS_lseek:
    case SYS_fsync:
    case SYS_fdatasync: return on_descriptor(number, a);
#ifdef SYS_open
    case SYS_open:
#endif
    case SYS_openat:
    case SYS_openat2:
    case SYS_statx:
    case SYS_renameat2: return by_name(number, a);
    case SYS_futex: return futex(a);
    case SYS_io_submit: return submit(a);
    case SYS_io_getevents:
    case SYS_io_pgetevents: return collect(number, a);
    case SYS_close_range: lk_close_range_begin((unsigned)a0, (unsigned)a1, (int)a2); break;
    case SYS_io_uring_setup: lk_uring_set_up(); break;
    case SYS_unshare:
        if (a0 & CLONE_FILES)
            lk_descriptors_unshared();
        break;
    default: break;
    }
    return pass_on(number, a);
}

/* Wrappers of POSIX asynchronous I/O. libc does the work in threads of its own, whose calls reach no wrapper. */
#include "modules/posix/async.h"

#include <aio.h>
#include <errno.h>
#include <fcntl.h>

static void submit(const struct aiocb *block, enum lk_async_kind kind)
{
    lk_async_begin(block, block->aio_fildes, kind, block->aio_offset < 0 ? 0 : block->aio_offset,
                   (uintptr_t)block->aio_buf);
}

static void collect(const struct aiocb *block)
{
    int error = block ? __atomic_load_n(&block->__error_code, __ATOMIC_ACQUIRE) : EINPROGRESS;
    if (error != EINPROGRESS)
        lk_async_end(block, error ? -1 : block->__return_value);
}

static int run_list(typeof(lio_listio) *real, int mode, struct aiocb *const *list, int count, struct sigevent *event)
{
    for (int i = 0; i < count; i++)
        if (list[i] && (list[i]->aio_lio_opcode == LIO_READ || list[i]->aio_lio_opcode == LIO_WRITE))
            submit(list[i], list[i]->aio_lio_opcode == LIO_READ ? LK_ASYNC_READ : LK_ASYNC_WRITE);
    int result = real(mode, list, count, event);
    for (int i = 0; mode == LIO_WAIT && !result && i < count; i++)
        collect(list[i]);
    return result;
}

#define LK_SUBMIT(name, params, args, kind) \
    LK_WRAPPER(int, name, params)           \
    {                                       \
        submit(block, kind);                \
        int result = LK_REAL(name) args;    \
        if (result)                         \
            lk_async_end(block, -1);        \
        return result;                      \
    }

#define LK_AIO(suffix)                                                            \
    LK_SUBMIT(aio_read##suffix, (struct aiocb * block), (block), LK_ASYNC_READ)   \
    LK_SUBMIT(aio_write##suffix, (struct aiocb * block), (block), LK_ASYNC_WRITE) \
    LK_SUBMIT(aio_fsync##suffix, (int how, struct aiocb *block), (how, block),    \
              how == O_DSYNC ? LK_ASYNC_FDATASYNC : LK_ASYNC_FSYNC)               \
    LK_QUERY(int, aio_error##suffix)                                              \
    LK_QUERY(ssize_t, aio_return##suffix)                                         \
    LK_SUSPEND(aio_suspend##suffix)                                               \
    LK_LIST(lio_listio##suffix)

#define LK_QUERY(type, name)                       \
    LK_WRAPPER(type, name, (struct aiocb * block)) \
    {                                              \
        type result = LK_REAL(name)(block);        \
        collect(block);                            \
        return result;                             \
    }

#define LK_SUSPEND(name)                                                                     \
    LK_WRAPPER(int, name, (const struct aiocb *const *list, int count, const void *timeout)) \
    {                                                                                        \
        int result = LK_REAL(name)(list, count, timeout);                                    \
        for (int i = 0; !result && i < count; i++)                                           \
            collect(list[i]);                                                                \
        return result;                                                                       \
    }

#define LK_LIST(name)                                                                               \
    LK_WRAPPER(int, name, (int mode, struct aiocb *const *list, int count, struct sigevent *event)) \
    {                                                                                               \
        return run_list(LK_REAL(name), mode, list, count, event);                                   \
    }

LK_AIO()
LK_AIO(64)

/*
 * Following glibc's streams. Compilers inline getc_unlocked and putc_unlocked, which then only move a pointer in the
 * FILE. So each wrapper marks where the pointers stand when it ends, and the next one counts how far they have come.
 */
#ifndef LK_MODULES_STDIO_STREAM_H
#define LK_MODULES_STDIO_STREAM_H

#include "core/descriptors.h"

#include <pthread.h>
#include <stdio.h>

/* The marks mean nothing in a stream that is new to us, or once a call has overlapped one of its first user's. */
enum lk_marks { LK_MARKS_VALID, LK_MARKS_NEW, LK_MARKS_OVERRUN };

/* Reused but never freed, like a description. */
struct __attribute__((aligned(64))) lk_stream {
    FILE *fp; /* NULL while unused. */
    struct lk_file *file;
    const struct lk_thread *user; /* The one thread that has used it, or LK_MANY_THREADS: those then lock it first. */
    const char *read_mark, *read_end, *write_mark;
    int64_t position;
    uint64_t pushed_back;     /* Bytes that were counted once and will be read again. */
    bool is_in_call;          /* Of its first user, who takes no lock. */
    uint8_t marks;            /* enum lk_marks */
    uint32_t recent_sizes[2]; /* Of calls that the buffer served. */
    struct lk_description *description;
    struct lk_stream *next;
};

#define LK_MANY_THREADS ((const struct lk_thread *)1)

/* How a call uses the stream's lock. */
enum lk_locking { LK_UNLOCKED, LK_LOCKING };

/* In place of a size that is only known afterwards. */
#define LK_ANY_SIZE SIZE_MAX

struct lk_stream_call {
    struct lk_stream *stream;
    struct lk_file *file;
    FILE *fp;
    struct lk_span
        span; /* The start is 0 if the buffer can serve the call: timing that would take longer than it does. */
    bool is_locked, is_first_user;
    struct _pthread_cleanup_buffer unlocking;
};

struct lk_stream *lk_stream_adopt(FILE *fp);

/* NULL if the stream has no descriptor or nothing is recorded. */
LK_INLINE struct lk_stream *lk_stream_of(FILE *fp)
{
    struct lk_slot *slot = lk_is_attached() && fp ? lk_slot_of(fp->_fileno) : NULL;
    struct lk_stream *stream = slot ? slot->streams : NULL;
    return LK_LIKELY(stream && stream->fp == fp) ? stream : lk_stream_adopt(fp);
}

LK_INLINE bool lk_stream_has_moved(const struct lk_stream *stream, const FILE *fp)
{
    return fp->_IO_write_ptr != LK_LOAD_RELAXED(stream->write_mark) ||
           fp->_IO_read_ptr != LK_LOAD_RELAXED(stream->read_mark);
}

LK_INLINE void lk_stream_mark(struct lk_stream *stream, const FILE *fp)
{
    LK_STORE_RELAXED(stream->write_mark, fp->_IO_write_ptr);
    LK_STORE_RELAXED(stream->read_mark, fp->_IO_read_ptr);
    LK_STORE_RELAXED(stream->read_end, fp->_IO_read_end);
}

/* Takes the stream for this thread, and counts what inlined code has moved. */
void lk_stream_take_slowly(struct lk_stream_call *call, enum lk_locking locking);

/* Starts the clock, and learns the position anew if others may have moved it. */
void lk_stream_time(struct lk_stream_call *call, enum lk_activity activity);

/* False if the call is only to be passed on. Otherwise one of the lk_stream_end functions must follow. */
LK_INLINE bool lk_stream_begin(struct lk_stream_call *call, FILE *fp, enum lk_locking locking,
                               enum lk_activity activity, size_t size)
{
    struct lk_stream *stream = lk_stream_of(fp);
    if (!stream)
        return false;
    call->stream = stream;
    call->file = stream->file;
    call->fp = fp;
    call->span.start = 0;
    call->is_locked = false;
    call->is_first_user = true;
    if (LK_LIKELY(LK_LOAD_RELAXED(stream->user) == &lk_thread && !LK_LOAD_RELAXED(stream->is_in_call) &&
                  !lk_stream_has_moved(stream, fp)))
        LK_STORE_RELAXED(stream->is_in_call, true);
    else
        lk_stream_take_slowly(call, locking);
    ptrdiff_t room =
        activity == LK_READING ? fp->_IO_read_end - fp->_IO_read_ptr : fp->_IO_write_end - fp->_IO_write_ptr;
    if (room <= 0 || size > (size_t)room || (activity == LK_WRITING && fp->_IO_write_ptr == fp->_IO_write_base))
        lk_stream_time(call, activity);
    return true;
}

/* `bytes` were moved. A call that reports no progress has `calls` 0. */
void lk_stream_end_read(struct lk_stream_call *call, uint64_t calls, uint64_t bytes);
void lk_stream_end_write(struct lk_stream_call *call, uint64_t calls, uint64_t bytes);

void lk_stream_unlock(struct lk_stream_call *call);

/* Ends a call that counts as nothing, or has been counted. */
LK_INLINE void lk_stream_end(struct lk_stream_call *call)
{
    lk_stream_mark(call->stream, call->fp);
    __atomic_thread_fence(__ATOMIC_RELEASE);
    if (LK_LIKELY(call->is_first_user))
        LK_STORE_RELAXED(call->stream->is_in_call, false);
    else if (call->is_locked)
        lk_stream_unlock(call);
}

/* Ends an ungetc that pushed back `bytes`. */
void lk_stream_end_unread(struct lk_stream_call *call, uint64_t bytes);

/* The position by libc's account; -1 if the file has none. */
int64_t lk_stream_tell(const struct lk_stream *stream);

/* The bytes between the position before the call and that now, for a call that does not say how many it moved. */
uint64_t lk_stream_distance(const struct lk_stream_call *call);

/* Counts a transfer on a file, apart from any stream. */
void lk_stdio_count(struct lk_file *file, enum lekha_operation operation, const struct lk_span *span, uint64_t calls,
                    int64_t offset, uint64_t bytes);

enum lk_stdio_event { LK_STDIO_OPEN, LK_STDIO_FDOPEN, LK_STDIO_CLOSE, LK_STDIO_SEEK, LK_STDIO_FLUSH };

/* Counts a call that moves no data. Returns the row's cells, for further stores by this thread; or NULL. */
struct lk_stdio_cells *lk_stdio_count_event(struct lk_file *file, enum lk_stdio_event event,
                                            const struct lk_span *span);

/* The entry under which streams on a descriptor are counted: <STDOUT> and its like unless that is a recorded file. */
struct lk_file *lk_stream_file(int fd, const struct lk_description *description);

/* Starts following a stream whose descriptor is in the table; NULL if there is no memory. */
struct lk_stream *lk_stream_follow(FILE *fp, struct lk_description *description);

/* For when a descriptor is closed or replaced. */
void lk_streams_forget(int fd, struct lk_stream *streams);

/* Counts what inlined code has moved in every stream that is free to look at. Returns the bytes waiting to be flushed.
 */
uint64_t lk_streams_settle(void);

#endif

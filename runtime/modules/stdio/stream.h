/*
 * Following glibc's streams. Compilers inline getc_unlocked and putc_unlocked, which then only move a pointer in the
 * FILE. So each wrapper marks where the pointers stand when it ends, and the next one counts how far they have come.
 */
#ifndef LK_MODULES_STDIO_STREAM_H
#define LK_MODULES_STDIO_STREAM_H

#include "core/calls/journal.h"
#include "core/files/offsets.h"

#include <pthread.h>
#include <stdio.h>

/* The marks mean nothing in a stream that is new to us, or once a call has overlapped one of its first user's. */
enum lk_marks { LK_MARKS_VALID, LK_MARKS_NEW, LK_MARKS_OVERRUN };

/* Reused but never freed, like a description. */
struct __attribute__((aligned(64))) lk_stream {
    FILE *fp;                         /* NULL while unused. */
    struct lk_file_layer *counted_in; /* NULL if the file is not recorded. */
    const struct lk_thread *user; /* The one thread that has used it, or LK_MANY_THREADS: those then lock it first. */
    const char *read_mark, *read_end, *write_mark;
    int64_t position;
    uint64_t pushed_back; /* Bytes that were counted once and will be read again. */
    bool is_in_call;      /* Of its first user, who takes no lock. */
    uint8_t marks;        /* enum lk_marks */
    struct lk_file *file;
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
    FILE *fp;
    struct lk_span span; /* The start is 0 if the buffer is sure to serve the call. */
    bool may_be_buffered, is_locked, is_first_user;
    struct _pthread_cleanup_buffer unlocking;
};

/* NULL if the stream has no descriptor or nothing is recorded. One that we did not see being opened is adopted. */
struct lk_stream *lk_stream_of(FILE *fp);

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

/* Whether the buffer is in use in that direction, and has `size` bytes or room for them; or any, for LK_ANY_SIZE. */
LK_INLINE bool lk_buffer_may_serve(const FILE *fp, enum lk_activity activity, size_t size)
{
    ptrdiff_t room =
        activity == LK_READING ? fp->_IO_read_end - fp->_IO_read_ptr : fp->_IO_write_end - fp->_IO_write_ptr;
    return activity != LK_META && room > 0 && (size == LK_ANY_SIZE || size <= (size_t)room) &&
           (activity == LK_READING || fp->_IO_write_ptr != fp->_IO_write_base);
}

/* Also takes the stream for this thread, counts what inlined code has moved, and learns the position if need be. */
bool lk_stream_begin_slowly(struct lk_stream_call *call, FILE *fp, enum lk_locking locking, enum lk_activity activity,
                            size_t size);

/* False if the call is only to be passed on. Otherwise one of the lk_stream_end functions must follow. */
LK_INLINE bool lk_stream_begin(struct lk_stream_call *call, FILE *fp, enum lk_locking locking,
                               enum lk_activity activity, size_t size)
{
    struct lk_slot *slot = lk_is_attached() && fp ? lk_slot_of(fp->_fileno) : NULL;
    struct lk_stream *stream = slot ? slot->attached : NULL;
    if (LK_UNLIKELY(!stream || stream->fp != fp || LK_LOAD_RELAXED(stream->user) != &lk_thread ||
                    LK_LOAD_RELAXED(stream->is_in_call) || lk_stream_has_moved(stream, fp) ||
                    !lk_buffer_may_serve(fp, activity, size)))
        return lk_stream_begin_slowly(call, fp, locking, activity, size);
    LK_STORE_RELAXED(stream->is_in_call, true);
    call->stream = stream;
    call->fp = fp;
    call->may_be_buffered = call->is_first_user = true;
    call->span.start = size == LK_ANY_SIZE ? lk_now() : 0;
    call->span.busy_before = 0;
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

/* The STDIO layer of a file; NULL if it is not recorded. */
struct lk_file_layer *lk_stdio_layer(struct lk_file *file);

/* Counts `calls` reads or writes of a file, apart from any stream. */
void lk_stdio_count(struct lk_file *file, enum lekha_operation operation, const struct lk_span *span, uint64_t calls,
                    int64_t offset, uint64_t bytes);

enum lk_stdio_event {
    LK_STDIO_OPEN,
    LK_STDIO_CREATE,
    LK_STDIO_TMPFILE,
    LK_STDIO_FDOPEN,
    LK_STDIO_CLOSE,
    LK_STDIO_SEEK,
    LK_STDIO_FLUSH
};

/* Counts a call that moves no data. */
void lk_stdio_count_event(struct lk_file *file, enum lk_stdio_event event, const struct lk_span *span);

/* The entry under which streams on a descriptor are counted: <STDOUT> and its like unless that is a recorded file. */
struct lk_file *lk_stream_file(int fd, const struct lk_description *description);

/* Starts following a stream whose descriptor is in the table; NULL if there is no memory. */
struct lk_stream *lk_stream_follow(FILE *fp, struct lk_description *description);

/* Counts what inlined code has moved in every stream that is free to look at. Returns the bytes yet to be flushed. */
uint64_t lk_streams_settle(void);

#endif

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
    bool is_io_time;      /* Whether calls on it are: not those on a pipe, a terminal or an excluded file. */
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
    uint64_t marked;     /* The start under which it is the thread's current call, or 0. */
    bool is_sample;      /* It is timed even if the buffer serves it. */
    bool is_usual; /* It is no sample, is I/O time, and may be served by the buffer of this thread's own stream. */
    bool may_be_buffered, is_locked, is_first_user;
    struct _pthread_cleanup_buffer unlocking;
};

/* Of the calls that buffers serve, a thread times ever fewer, down to one in about 128. That one stands for those since
 * the last. */
struct lk_buffered_calls {
    uint32_t count, due, mean_distance;
    uint64_t outside_calls; /* At the last sample: the clock, less the thread's time in calls. */
};

#pragma GCC visibility push(hidden)
extern __thread struct lk_buffered_calls lk_buffered_calls __attribute__((tls_model("initial-exec")));
#pragma GCC visibility pop

/* NULL if the stream has no descriptor or nothing is recorded. One that we did not see being opened is adopted. */
struct lk_stream *lk_stream_of(FILE *fp);

LK_INLINE bool lk_stream_has_moved(const struct lk_stream *stream, const FILE *fp)
{
    return LK_UNLIKELY(fp->_IO_write_ptr != LK_LOAD_RELAXED(stream->write_mark)) ||
           LK_UNLIKELY(fp->_IO_read_ptr != LK_LOAD_RELAXED(stream->read_mark));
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
    return activity != LK_META && LK_LIKELY(room > 0) && (size == LK_ANY_SIZE || LK_LIKELY(size <= (size_t)room)) &&
           (activity == LK_READING || LK_LIKELY(fp->_IO_write_ptr != fp->_IO_write_base));
}

/* For a thread that is attached: the stream, if its buffer may serve the call and nothing has to be done first. */
LK_INLINE struct lk_stream *lk_stream_if_ready(const FILE *fp, enum lk_activity activity, size_t size)
{
    struct lk_slot *slot = LK_LIKELY(fp) ? lk_slot_of(fp->_fileno) : NULL;
    struct lk_stream *stream = LK_LIKELY(slot) ? slot->attached : NULL;
    if (LK_UNLIKELY(!stream) || LK_UNLIKELY(stream->fp != fp) ||
        LK_UNLIKELY(LK_LOAD_RELAXED(stream->user) != &lk_thread) || LK_UNLIKELY(LK_LOAD_RELAXED(stream->is_in_call)) ||
        lk_stream_has_moved(stream, fp) || !lk_buffer_may_serve(fp, activity, size))
        return NULL;
    return stream;
}

/* Takes a stream that is ready. `start` is as in the call's span. */
LK_INLINE void lk_stream_take_ready(struct lk_stream_call *call, struct lk_stream *stream, FILE *fp, uint64_t start)
{
    LK_STORE_RELAXED(stream->is_in_call, true);
    call->stream = stream;
    call->fp = fp;
    call->may_be_buffered = call->is_first_user = true;
    call->span.start = start;
    call->span.busy_before = 0;
}

/*
 * Takes the stream for this thread, counts what inlined code has moved, and learns the position if need be. False if
 * the call is only to be passed on. Otherwise one of the lk_stream_end functions must follow.
 */
bool lk_stream_take(struct lk_stream_call *call, FILE *fp, enum lk_locking locking, enum lk_activity activity,
                    size_t size);

/* `file` is the one under which the stream is counted, which for a pipe or a terminal may be <STDOUT> or its like. */
LK_INLINE bool lk_is_io_time(const struct lk_stream *stream, const struct lk_file *file,
                             const struct lk_description *description)
{
    return stream->counted_in && file == LK_LOAD_RELAXED(description->file) && !LK_LOAD_RELAXED(file->may_block);
}

LK_INLINE union lk_call_label lk_stream_label(const struct lk_stream *stream, enum lk_call_kind kind)
{
    union lk_call_label label =
        lk_file_call_label(kind, stream->counted_in ? stream->counted_in->name : 0, LEKHA_LAYER_STDIO);
    label.time_class = LK_LIKELY(stream->is_io_time) ? label.time_class : LK_UNTIMED;
    return label;
}

/* Makes a call that has taken its stream the thread's current one. */
LK_INLINE void lk_stream_call_mark(struct lk_stream_call *call, enum lk_call_kind kind)
{
    call->marked = call->span.start ?: lk_call_start();
    lk_system_call_begin(lk_stream_label(call->stream, kind), (uint64_t)call->fp->_fileno, call->marked);
}

LK_INLINE enum lk_call_kind lk_stream_call_kind(enum lk_activity activity)
{
    return activity == LK_READING ? LK_CALL_READ : activity == LK_WRITING ? LK_CALL_WRITE : LK_CALL_SEEK;
}

/* Takes the stream, and marks the call unless the buffer is sure to serve it. The result is as above. */
LK_INLINE bool lk_stream_begin(struct lk_stream_call *call, FILE *fp, enum lk_locking locking,
                               enum lk_activity activity, size_t size)
{
    if (!lk_stream_take(call, fp, locking, activity, size))
        return false;
    call->is_usual = false;
    call->is_sample = lk_buffered_calls.count >= lk_buffered_calls.due && call->stream->is_io_time;
    if (size == LK_ANY_SIZE || !call->may_be_buffered || call->is_sample)
        lk_stream_call_mark(call, lk_stream_call_kind(activity));
    return true;
}

/* Describes a usual call, which has taken its stream. `start` is as in its span. */
LK_INLINE void lk_stream_take_usual(struct lk_stream_call *call, struct lk_stream *stream, FILE *fp, uint64_t start)
{
    lk_stream_take_ready(call, stream, fp, start);
    call->is_sample = false;
    call->is_usual = true;
    call->marked = start;
}

/* The hot path: lk_stream_begin for a usual call. False if this is none; nothing has then been done. */
LK_INLINE bool lk_stream_begin_usual(struct lk_stream_call *call, FILE *fp, enum lk_activity activity, size_t size)
{
    if (activity == LK_META || !lk_is_attached() || LK_UNLIKELY(lk_buffered_calls.count >= lk_buffered_calls.due))
        return false;
    /* The clock is read first, so that the checks run while the CPU waits for it. */
    uint64_t start = size == LK_ANY_SIZE ? lk_now() : 0;
    struct lk_stream *stream = lk_stream_if_ready(fp, activity, size);
    if (LK_UNLIKELY(!stream) || LK_UNLIKELY(!stream->is_io_time))
        return false;
    lk_stream_take_usual(call, stream, fp, start);
    if (size == LK_ANY_SIZE)
        lk_file_call_begin(
            lk_file_call_label(lk_stream_call_kind(activity), stream->counted_in->name, LEKHA_LAYER_STDIO), start);
    return true;
}

/* For the two functions below. A usual call is passed in registers. */
void lk_stream_end_usual_read(struct lk_stream *stream, FILE *fp, uint64_t marked, uint64_t calls, uint64_t bytes);
void lk_stream_end_usual_write(struct lk_stream *stream, FILE *fp, uint64_t marked, uint64_t calls, uint64_t bytes);
void lk_stream_end_transfer(struct lk_stream_call *call, enum lekha_operation operation, uint64_t calls,
                            uint64_t bytes);

/* `bytes` were moved. A call that reports no progress has `calls` 0. */
LK_INLINE void lk_stream_end_read(struct lk_stream_call *call, uint64_t calls, uint64_t bytes)
{
    if (call->is_usual)
        lk_stream_end_usual_read(call->stream, call->fp, call->marked, calls, bytes);
    else
        lk_stream_end_transfer(call, LEKHA_READ, calls, bytes);
}

LK_INLINE void lk_stream_end_write(struct lk_stream_call *call, uint64_t calls, uint64_t bytes)
{
    if (call->is_usual)
        lk_stream_end_usual_write(call->stream, call->fp, call->marked, calls, bytes);
    else
        lk_stream_end_transfer(call, LEKHA_WRITE, calls, bytes);
}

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
    if (call->marked)
        lk_system_call_end(call->marked, 0);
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
    LK_STDIO_TRUNCATE,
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

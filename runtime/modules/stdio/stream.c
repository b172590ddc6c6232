/* Which streams there are, whose turn it is, and where they stand. */
#include "modules/stdio/stream.h"

#include "base/system.h"
#include "core/hooks.h"

#include <errno.h>
#include <sys/param.h>

/* From glibc's FILE, whose layout is part of its ABI. */
enum { IS_PUTTING = 0x800, IS_ON_DESCRIPTOR = 0x2000 };

extern FILE *_IO_iter_begin(void);
extern void _IO_list_lock(void), _IO_list_unlock(void);

/* Unlike the macros of the same name, these need no setjmp. They run on cancellation and on longjmp. */
extern void _pthread_cleanup_push(struct _pthread_cleanup_buffer *buffer, void (*routine)(void *), void *argument);
extern void _pthread_cleanup_pop(struct _pthread_cleanup_buffer *buffer, int executes);

int64_t lk_stream_tell(const struct lk_stream *stream)
{
    if (!LK_LOAD_RELAXED(stream->file->is_regular))
        return -1;
    int saved_errno = errno;
    int64_t position = ftello(stream->fp);
    errno = saved_errno;
    return position;
}

uint64_t lk_stream_distance(const struct lk_stream_call *call)
{
    int64_t position = lk_stream_tell(call->stream);
    return position > LK_LOAD_RELAXED(call->stream->position)
               ? (uint64_t)(position - LK_LOAD_RELAXED(call->stream->position))
               : 0;
}

static void learn_position(struct lk_stream *stream, bool is_for_writing)
{
    const FILE *fp = stream->fp;
    bool is_at_end = is_for_writing && stream->description->appends && LK_LOAD_RELAXED(stream->file->is_regular);
    int64_t position = is_at_end ? lk_descriptor_size(fp->_fileno) : lk_stream_tell(stream);
    if (position >= 0)
        LK_STORE_RELAXED(stream->position, position + (is_at_end ? fp->_IO_write_ptr - fp->_IO_write_base : 0));
}

struct lk_file *lk_stream_file(int fd, const struct lk_description *description)
{
    static const char *const labels[] = {"<STDIN>", "<STDOUT>", "<STDERR>"};
    if (description->file->modules || (unsigned)fd >= LK_COUNT_OF(labels))
        return description->file;
    uint32_t modules = lk_settings_modules_for(&lk_settings, labels[fd]);
    return (modules ? lk_file_labelled(labels[fd], modules) : NULL) ?: description->file;
}

struct lk_stream *lk_stream_follow(FILE *fp, struct lk_description *description)
{
    struct lk_slot *slot = lk_slot_of(fp->_fileno);
    if (!slot || LK_LOAD_RELAXED(slot->description) != description)
        return NULL;
    struct lk_stream *stream = slot->attached;
    while (stream && stream->fp)
        stream = stream->next;
    if (!stream) {
        if (!(stream = lk_heap_alloc(sizeof *stream)))
            return NULL;
        stream->next = slot->attached;
        __atomic_store_n(&slot->attached, stream, __ATOMIC_RELEASE);
    }
    struct lk_file *file = lk_stream_file(fp->_fileno, description);
    *stream = (struct lk_stream){
        .counted_in = lk_stdio_layer(file), .file = file, .description = description, .next = stream->next};
    stream->is_io_time = lk_is_io_time(stream, file, description);
    lk_stream_mark(stream, fp);
    __atomic_store_n(&stream->fp, fp, __ATOMIC_RELEASE);
    return stream;
}

static struct lk_stream *find(const FILE *fp)
{
    struct lk_slot *slot = lk_slot_of(fp->_fileno);
    struct lk_stream *stream = slot ? slot->attached : NULL;
    while (stream && stream->fp != fp)
        stream = stream->next;
    return stream;
}

struct lk_stream *lk_stream_of(FILE *fp)
{
    if (!fp || !(fp->_flags & IS_ON_DESCRIPTOR) || fp->_fileno < 0 || !lk_is_recording() || !lk_is_attached())
        return NULL;
    /* If the descriptor turns out to have been replaced, its streams are forgotten. */
    struct lk_description spare, *description = lk_description_of(fp->_fileno, &spare);
    if (description == &spare)
        description = lk_descriptor_keep(fp->_fileno, &spare);
    struct lk_stream *stream = find(fp);
    if (stream || !description)
        return stream;
    lk_lock();
    if (!(stream = find(fp)) && (stream = lk_stream_follow(fp, description)))
        LK_STORE_RELAXED(stream->marks, LK_MARKS_NEW);
    lk_unlock();
    return stream;
}

/* Each byte stands for one call of the inlined function. */
static void count_inlined(struct lk_stream *stream, int64_t bytes)
{
    enum lekha_operation operation = stream->fp->_flags & IS_PUTTING ? LEKHA_WRITE : LEKHA_READ;
    if (bytes <= 0 || stream->fp->_mode > 0)
        return;
    uint64_t again = operation == LEKHA_READ ? MIN(LK_LOAD_RELAXED(stream->pushed_back), (uint64_t)bytes) : 0,
             now = lk_now();
    LK_ADD_RELAXED(stream->pushed_back, -again);
    lk_stdio_count(stream->file, operation, &(struct lk_span){now, now, 0}, (uint64_t)bytes,
                   LK_LOAD_RELAXED(stream->position) + (int64_t)again, (uint64_t)bytes - again);
    LK_ADD_RELAXED(stream->position, bytes);
}

static int64_t bytes_past_marks(const struct lk_stream *stream, const FILE *fp)
{
    ptrdiff_t bytes = fp->_IO_read_end == LK_LOAD_RELAXED(stream->read_end)
                          ? fp->_IO_read_ptr - LK_LOAD_RELAXED(stream->read_mark)
                          : 0;
    if (fp->_flags & IS_PUTTING) {
        /* libc may have flushed the buffer since. */
        bool is_mark_in_buffer = LK_LOAD_RELAXED(stream->write_mark) >= fp->_IO_write_base &&
                                 LK_LOAD_RELAXED(stream->write_mark) <= fp->_IO_write_ptr;
        bytes = fp->_IO_write_ptr - (is_mark_in_buffer ? LK_LOAD_RELAXED(stream->write_mark) : fp->_IO_write_base);
    }
    /* If a second thread has just begun, the movement may be its doing. */
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    return LK_LOAD_RELAXED(stream->is_in_call) && LK_LOAD_RELAXED(stream->user) != &lk_thread ? 0 : bytes;
}

static void catch_up(struct lk_stream *stream, const FILE *fp)
{
    const struct lk_description *description = stream->description;
    if (LK_LOAD_RELAXED(stream->marks) == LK_MARKS_VALID && lk_stream_has_moved(stream, fp))
        count_inlined(stream, bytes_past_marks(stream, fp));
    else if (LK_LOAD_RELAXED(stream->marks) == LK_MARKS_OVERRUN && lk_offset_is_known(description) &&
             !description->appends)
        count_inlined(stream, lk_stream_tell(stream) - LK_LOAD_RELAXED(stream->position));
    else if (LK_LOAD_RELAXED(stream->marks) != LK_MARKS_VALID)
        learn_position(stream, fp->_flags & IS_PUTTING);
    LK_STORE_RELAXED(stream->marks, LK_MARKS_VALID);
    lk_stream_mark(stream, fp);
}

static void unlock_stream(void *fp)
{
    funlockfile(fp);
}

static void take_stream(struct lk_stream_call *call, enum lk_locking locking)
{
    struct lk_stream *stream = call->stream;
    if (LK_LOAD_RELAXED(stream->user) == &lk_thread ||
        (!LK_LOAD_RELAXED(stream->user) && __sync_bool_compare_and_swap(&stream->user, NULL, &lk_thread))) {
        /* Within a call already, this is a signal handler, and the movement is that call's. */
        bool is_nested = LK_LOAD_RELAXED(stream->is_in_call);
        LK_STORE_RELAXED(stream->is_in_call, true);
        if (!is_nested)
            catch_up(stream, call->fp);
        return;
    }
    if (LK_LOAD_RELAXED(stream->user) != LK_MANY_THREADS)
        __atomic_store_n(&stream->user, LK_MANY_THREADS, __ATOMIC_SEQ_CST);
    call->is_first_user = false;
    call->is_locked = locking == LK_LOCKING && !(call->fp->_flags & _IO_USER_LOCK);
    if (call->is_locked) {
        flockfile(call->fp);
        _pthread_cleanup_push(&call->unlocking, unlock_stream, call->fp);
    }
    if (LK_LOAD_RELAXED(stream->is_in_call))
        LK_STORE_RELAXED(stream->marks, LK_MARKS_OVERRUN);
    else
        catch_up(stream, call->fp);
}

void lk_stream_unlock(struct lk_stream_call *call)
{
    _pthread_cleanup_pop(&call->unlocking, true);
}

/* Whether others may have moved the position, and libc will take it from the kernel in this call. */
static bool must_learn_position(const struct lk_stream *stream, enum lk_activity activity)
{
    const FILE *fp = stream->fp;
    bool has_output = fp->_mode > 0 ? fp->_flags & IS_PUTTING : fp->_IO_write_ptr != fp->_IO_write_base;
    /* In append mode a write goes to the end, even if the buffer holds input. */
    if (activity == LK_WRITING && stream->description->appends)
        return !has_output;
    return activity != LK_META && !has_output && fp->_IO_read_ptr == fp->_IO_read_end && fp->_mode <= 0 &&
           (!lk_offset_is_known(stream->description) || stream->description->appends);
}

bool lk_stream_take(struct lk_stream_call *call, FILE *fp, enum lk_locking locking, enum lk_activity activity,
                    size_t size)
{
    call->marked = 0;
    struct lk_stream *stream = lk_is_attached() ? lk_stream_if_ready(fp, activity, size) : NULL;
    if (stream) {
        lk_stream_take_ready(call, stream, fp, size == LK_ANY_SIZE ? lk_now() : 0);
        return true;
    }
    stream = lk_stream_of(fp);
    if (!stream)
        return false;
    call->stream = stream;
    call->fp = fp;
    call->span = (struct lk_span){0};
    call->is_locked = false;
    call->is_first_user = true;
    take_stream(call, locking);
    call->may_be_buffered = lk_buffer_may_serve(fp, activity, size);
    if (size != LK_ANY_SIZE && call->may_be_buffered)
        return true;
    if (activity != LK_META)
        lk_use_streamed(stream->description);
    if (stream->counted_in && must_learn_position(stream, activity))
        learn_position(stream, activity == LK_WRITING);
    if (stream->counted_in)
        call->span = lk_span_begin(&stream->counted_in->busy[activity]);
    return true;
}

static void forget_streams(int fd, void *streams)
{
    FILE *standard = fd == 0 ? stdin : fd == 1 ? stdout : fd == 2 ? stderr : NULL;
    for (struct lk_stream *stream = streams; stream; stream = stream->next) {
        /* Any other FILE may have been freed by libc itself. */
        if (stream->fp && stream->fp == standard && LK_LOAD_RELAXED(stream->user) == &lk_thread &&
            !LK_LOAD_RELAXED(stream->is_in_call) && LK_LOAD_RELAXED(stream->marks) == LK_MARKS_VALID)
            count_inlined(stream, bytes_past_marks(stream, stream->fp));
        stream->fp = NULL;
    }
}

uint64_t lk_streams_settle(void)
{
    uint64_t unflushed = 0;
    if (!lk_is_recording() || !lk_is_attached())
        return 0;
    _IO_list_lock();
    for (FILE *fp = _IO_iter_begin(); fp; fp = fp->_chain) {
        struct lk_stream *stream = fp->_flags & IS_ON_DESCRIPTOR ? find(fp) : NULL;
        if (!stream || ftrylockfile(fp))
            continue;
        unflushed += (uint64_t)MAX(fp->_IO_write_ptr - fp->_IO_write_base, 0);
        if (LK_LOAD_RELAXED(stream->user) != &lk_thread && LK_LOAD_RELAXED(stream->user) &&
            lk_stream_has_moved(stream, fp))
            __atomic_store_n(&stream->user, LK_MANY_THREADS, __ATOMIC_SEQ_CST);
        if (!LK_LOAD_RELAXED(stream->is_in_call) &&
            (lk_stream_has_moved(stream, fp) || LK_LOAD_RELAXED(stream->marks) == LK_MARKS_OVERRUN))
            catch_up(stream, fp);
        funlockfile(fp);
    }
    _IO_list_unlock();
    return unflushed;
}

static uint64_t catch_up_at_exit(bool flushes_streams)
{
    return flushes_streams ? lk_streams_settle() : 0;
}

LK_HOOKS = {.descriptor_closes = forget_streams, .catch_up = catch_up_at_exit};

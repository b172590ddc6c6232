/* Wrappers of the calls that open, close, position and flush a stream. */
#include "core/files/lustre.h"
#include "core/spool/truncation.h"
#include "modules/posix/lookups.h"
#include "modules/stdio/wrappers.h"

#include <fcntl.h>
#include <string.h>

static int flags_of(const char *mode)
{
    int flags = *mode == 'r' ? 0 : *mode == 'a' ? O_CREAT | O_APPEND : O_CREAT | O_TRUNC;
    return flags | (memchr(mode, 'x', strcspn(mode, ",")) ? O_EXCL : 0);
}

static void opened(uint64_t start, FILE *fp, const char *text, int flags)
{
    if (!fp)
        lk_count_failure(start, AT_FDCWD, text, LK_LOOKUP(failed_opens));
    if (!fp || !start || !lk_is_attached())
        return;
    struct lk_span span = lk_span_since(start);
    struct lk_path path = lk_path(AT_FDCWD, text);
    lk_descriptor_bind(fp->_fileno, NULL);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_opened open = lk_descriptor_opened(recorder, fp->_fileno, &path, flags, &span, false);
    lk_leave(recorder);
    if (open.description)
        lk_stream_follow(fp, open.description);
    if (open.is_new && open.file->modules)
        LK_STORE_RELAXED(open.file->was_created, true);
    lk_stdio_count_event(open.file,
                         !open.is_new         ? flags & O_TRUNC ? LK_STDIO_TRUNCATE : LK_STDIO_OPEN
                         : flags == O_TMPFILE ? LK_STDIO_TMPFILE
                                              : LK_STDIO_CREATE,
                         &span);
}

/* Returns the file to count the close on, or NULL. The FILE may be gone after the real call. */
LK_INLINE struct lk_file *begin_close(FILE *fp, struct lk_span *span, uint64_t *marked)
{
    struct lk_stream_call call;
    if (!fp || !lk_tracks_descriptors() || !lk_description_known(fp->_fileno) ||
        !lk_stream_take(&call, fp, LK_UNLOCKED, LK_META, LK_ANY_SIZE))
        return NULL;
    lk_stream_end(&call);
    lk_stream_call_mark(&call, LK_CALL_CLOSE);
    *marked = call.marked;
    struct lk_file *file = call.stream->file;
    lk_lustre_before_close(call.stream->description, fp->_fileno);
    lk_descriptor_bind(fp->_fileno, NULL);
    *span = call.span;
    return file;
}

LK_INLINE void before_open(const char *path, const char *mode)
{
    if (*mode == 'w')
        lk_before_truncation(AT_FDCWD, path);
}

#define LK_FOPEN(name, params, args, path, mode, flags)                     \
    LK_WRAPPER(FILE *, name, params)                                        \
    {                                                                       \
        before_open(path, mode);                                            \
        uint64_t start = lk_name_mark(lk_name_begin(), LK_CALL_OPEN, path); \
        FILE *fp = LK_REAL(name) args;                                      \
        opened(start, fp, path, flags);                                     \
        lk_open_end(start, fp ? fp->_fileno : -1);                          \
        return fp;                                                          \
    }

LK_FOPEN(fopen, (const char *path, const char *mode), (path, mode), path, mode, fp ? flags_of(mode) : 0)
LK_FOPEN(fopen64, (const char *path, const char *mode), (path, mode), path, mode, fp ? flags_of(mode) : 0)
LK_FOPEN(tmpfile, (void), (), NULL, "", O_TMPFILE)
LK_FOPEN(tmpfile64, (void), (), NULL, "", O_TMPFILE)

#define LK_FREOPEN(name)                                                      \
    LK_WRAPPER(FILE *, name, (const char *path, const char *mode, FILE *old)) \
    {                                                                         \
        before_open(path, mode);                                              \
        uint64_t closing = 0;                                                 \
        begin_close(old, &(struct lk_span){0}, &closing);                     \
        lk_system_call_end(closing, 0);                                       \
        uint64_t start = lk_name_mark(lk_name_begin(), LK_CALL_OPEN, path);   \
        FILE *fp = LK_REAL(name)(path, mode, old);                            \
        opened(start, fp, path, fp ? flags_of(mode) : 0);                     \
        lk_open_end(start, fp ? fp->_fileno : -1);                            \
        return fp;                                                            \
    }

LK_FREOPEN(freopen)
LK_FREOPEN(freopen64)

LK_WRAPPER(FILE *, fdopen, (int fd, const char *mode))
{
    uint64_t start = lk_name_begin();
    lk_system_call_begin(lk_file_call_label(LK_CALL_DUP, 0, LEKHA_LAYER_STDIO), (uint64_t)fd, start);
    FILE *fp = LK_REAL(fdopen)(fd, mode);
    struct lk_span span = start ? lk_span_since(start) : (struct lk_span){0};
    struct lk_stream *stream = lk_stream_of(fp);
    if (stream) {
        stream->description->appends |= *mode == 'a';
        lk_stdio_count_event(stream->file, LK_STDIO_FDOPEN, &span);
    }
    if (start && (!stream || !stream->is_io_time))
        lk_system_call_is_untimed();
    lk_system_call_end(start, 0);
    return fp;
}

#define LK_FCLOSE(name, afterwards)                             \
    LK_WRAPPER(int, name, (FILE * fp))                          \
    {                                                           \
        struct lk_span span;                                    \
        uint64_t marked = 0;                                    \
        struct lk_file *file = begin_close(fp, &span, &marked); \
        int result = LK_REAL(name)(fp);                         \
        if (file) {                                             \
            lk_span_end(&span);                                 \
            lk_stdio_count_event(file, LK_STDIO_CLOSE, &span);  \
        }                                                       \
        lk_system_call_end(marked, 0);                          \
        afterwards;                                             \
        return result;                                          \
    }

LK_FCLOSE(fclose, )
LK_FCLOSE(endmntent, )
LK_FCLOSE(pclose, lk_descriptors_return())

static void end_event(struct lk_stream_call *call, enum lk_stdio_event event, bool succeeded)
{
    if (succeeded) {
        lk_span_end(&call->span);
        lk_stdio_count_event(call->stream->file, event, &call->span);
    }
    lk_stream_end(call);
}

/* `position` is -1 if only libc knows it. */
static void end_seek(struct lk_stream_call *call, int result, int64_t position)
{
    if (result == 0) {
        position = position < 0 ? lk_stream_tell(call->stream) : position;
        LK_STORE_RELAXED(call->stream->position, position < 0 ? 0 : position);
        LK_STORE_RELAXED(call->stream->pushed_back, 0);
        lk_use_streamed(call->stream->description);
    }
    end_event(call, LK_STDIO_SEEK, result == 0);
}

#define LK_FSEEK(name, params, args, position) \
    LK_ON_STREAM(int, name, params, args, fp, LK_LOCKING, LK_META, LK_ANY_SIZE, end_seek(&call, result, position))

LK_FSEEK(fseek, (FILE * fp, long at, int from), (fp, at, from), from == SEEK_SET ? at : -1)
LK_FSEEK(fseeko, (FILE * fp, off_t at, int from), (fp, at, from), from == SEEK_SET ? at : -1)
LK_FSEEK(fseeko64, (FILE * fp, off_t at, int from), (fp, at, from), from == SEEK_SET ? at : -1)
LK_FSEEK(fsetpos, (FILE * fp, const fpos_t *at), (fp, at), -1)
LK_FSEEK(fsetpos64, (FILE * fp, const fpos_t *at), (fp, at), -1)

LK_WRAPPER(void, rewind, (FILE * fp))
{
    struct lk_stream_call call;
    bool is_followed = lk_stream_begin(&call, fp, LK_LOCKING, LK_META, LK_ANY_SIZE);
    LK_REAL(rewind)(fp);
    if (is_followed)
        end_seek(&call, 0, 0);
}

/* Flushing all streams moves their pointers, so they are settled before, and after to move the marks. */
LK_INLINE int flush(int (*real)(FILE *), FILE *fp, enum lk_locking locking)
{
    struct lk_stream_call call;
    bool is_followed = lk_stream_take(&call, fp, locking, LK_META, LK_ANY_SIZE);
    if (is_followed)
        lk_stream_call_mark(&call, LK_CALL_WRITE);
    if (is_followed && call.span.start)
        call.span.busy_before = 0; /* It was read for the wrong activity; a flush is a write that needs no position. */
    if (!fp)
        lk_streams_settle();
    uint64_t start_of_all = !fp && lk_is_recording() ? lk_now() : 0;
    lk_system_call_begin(lk_file_call_label(LK_CALL_WRITE, 0, LEKHA_LAYER_STDIO), UINT64_MAX, start_of_all);
    int result = real(fp);
    lk_system_call_end(start_of_all, 0);
    if (is_followed)
        end_event(&call, LK_STDIO_FLUSH, result == 0);
    if (!fp)
        lk_streams_settle();
    return result;
}

LK_WRAPPER(int, fflush, (FILE * fp))
{
    return flush(LK_REAL(fflush), fp, LK_LOCKING);
}

LK_WRAPPER(int, fflush_unlocked, (FILE * fp))
{
    return flush(LK_REAL(fflush_unlocked), fp, LK_UNLOCKED);
}

LK_ON_STREAM(int, setvbuf, (FILE * fp, char *buffer, int mode, size_t size), (fp, buffer, mode, size), fp, LK_LOCKING,
             LK_META, LK_ANY_SIZE, lk_stream_end(&call))

/* These move a stream's pointers too. They count as nothing, but what inlined code has moved before must be. */
#define LK_EMPTY_BUFFER(name, params, args, locking, marks_after)                    \
    LK_WRAPPER(void, name, params)                                                   \
    {                                                                                \
        struct lk_stream_call call;                                                  \
        bool is_followed = lk_stream_take(&call, fp, locking, LK_META, LK_ANY_SIZE); \
        LK_REAL(name) args;                                                          \
        if (is_followed) {                                                           \
            LK_STORE_RELAXED(call.stream->marks, marks_after);                       \
            lk_stream_end(&call);                                                    \
        }                                                                            \
    }

LK_EMPTY_BUFFER(setbuf, (FILE * fp, char *buffer), (fp, buffer), LK_LOCKING, LK_MARKS_VALID)
LK_EMPTY_BUFFER(setbuffer, (FILE * fp, char *buffer, size_t size), (fp, buffer, size), LK_LOCKING, LK_MARKS_VALID)
LK_EMPTY_BUFFER(__fpurge, (FILE * fp), (fp), LK_UNLOCKED, LK_MARKS_NEW)

/* glibc's only flushes the streams, and leaves them open. */
LK_WRAPPER(int, fcloseall, (void))
{
    lk_streams_settle();
    int result = LK_REAL(fcloseall)();
    lk_streams_settle();
    return result;
}

/*
 * The descriptor is known already, so this is no open. C++ streams call it before every transfer: it is not timed.
 * Most programs ask it of the standard streams as they end, which is no reason for a record.
 */
static int count_fileno(int fd)
{
    if (fd > 2)
        lk_posix_count_fileno(fd);
    return fd;
}

LK_WRAPPER(int, fileno, (FILE * fp))
{
    return count_fileno(LK_REAL(fileno)(fp));
}

LK_WRAPPER(int, fileno_unlocked, (FILE * fp))
{
    return count_fileno(LK_REAL(fileno_unlocked)(fp));
}

/* Wrappers of the calls that read from a stream. */
#include "modules/stdio/wrappers.h"

#include <string.h>
#include <sys/param.h>

#define LK_GET(type, name, params, args, fp, locking, size, bytes)        \
    LK_ON_STREAM(type, name, params, args, fp, locking, LK_READING, size, \
                 lk_stream_end_reading(&call, (int64_t)(bytes)))

#define LK_GETC(name, locking) LK_GET(int, name, (FILE * fp), (fp), fp, locking, 1, result != EOF)
#define LK_GETCHAR(name, locking) LK_GET(int, name, (void), (), stdin, locking, 1, result != EOF)

LK_GETC(fgetc, LK_LOCKING)
LK_GETC(getc, LK_LOCKING)
LK_GETC(_IO_getc, LK_LOCKING)
LK_GETC(fgetc_unlocked, LK_UNLOCKED)
LK_GETC(getc_unlocked, LK_UNLOCKED)
LK_GETCHAR(getchar, LK_LOCKING)
LK_GETCHAR(getchar_unlocked, LK_UNLOCKED)

/* What an inlined getc calls when the buffer is empty, and the same for a look ahead. */
LK_GETC(__uflow, LK_UNLOCKED)
LK_GET(int, __underflow, (FILE * fp), (fp), fp, LK_UNLOCKED, 1, 0)

LK_GET(int, getw, (FILE * fp), (fp), fp, LK_LOCKING, sizeof(int),
       result == EOF && (fp->_flags & (_IO_EOF_SEEN | _IO_ERR_SEEN)) ? 0 : sizeof(int))

LK_ON_STREAM(int, ungetc, (int c, FILE *fp), (c, fp), fp, LK_LOCKING, LK_READING, 0,
             lk_stream_end_unread(&call, result != EOF))

/* Asked for as bytes, so that a last item that is not whole is counted too. */
#define LK_FREAD(name, params, args, locking)                                                   \
    LK_WRAPPER(size_t, name, params)                                                            \
    {                                                                                           \
        size_t item = size, items = n, bytes;                                                   \
        if (__builtin_mul_overflow(size, n, &bytes) || !bytes)                                  \
            return LK_REAL(name) args;                                                          \
        LK_WITH_STREAM(fp, locking, LK_READING, bytes, LK_REAL(name) args, size = 1; n = bytes; \
                       bytes = LK_REAL(name) args; items = bytes == n ? items : bytes / item;   \
                       lk_stream_end_read(&call, items > 0, bytes); return items;)              \
    }

/* strlen alone stops short in a line that holds NUL bytes. */
static size_t line_length(const struct lk_stream_call *call, const char *line, int room)
{
    size_t length = strlen(line), most = (size_t)room - 1;
    if (length == most || (length && line[length - 1] == '\n'))
        return length;
    if (!(call->fp->_flags & (_IO_EOF_SEEN | _IO_ERR_SEEN))) {
        const char *end = memchr(line + length, '\n', most - length);
        return end ? (size_t)(end + 1 - line) : most;
    }
    /* The last line has no newline to look for. It has at least all that the buffer held. */
    const struct lk_stream *stream = call->stream;
    size_t buffered = (size_t)(LK_LOAD_RELAXED(stream->read_end) - LK_LOAD_RELAXED(stream->read_mark));
    return MIN(MAX(MAX(length, buffered), lk_stream_distance(call)), most);
}

#define LK_FGETS(name, params, args, locking) \
    LK_GET(char *, name, params, args, fp, locking, (size_t)n, result ? line_length(&call, result, n) : 0)
#define LK_GETLINE(name, params, args) LK_GET(ssize_t, name, params, args, fp, LK_LOCKING, LK_ANY_SIZE, result)

/* clang-format off */
LK_FREAD(fread,                (void *to, size_t size, size_t n, FILE *fp),              (to, size, n, fp),       LK_LOCKING)
LK_FREAD(fread_unlocked,       (void *to, size_t size, size_t n, FILE *fp),              (to, size, n, fp),       LK_UNLOCKED)
LK_FREAD(__fread_chk,          (void *to, size_t room, size_t size, size_t n, FILE *fp), (to, room, size, n, fp), LK_LOCKING)
LK_FREAD(__fread_unlocked_chk, (void *to, size_t room, size_t size, size_t n, FILE *fp), (to, room, size, n, fp), LK_UNLOCKED)

LK_FGETS(fgets,                (char *to, int n, FILE *fp),              (to, n, fp),       LK_LOCKING)
LK_FGETS(fgets_unlocked,       (char *to, int n, FILE *fp),              (to, n, fp),       LK_UNLOCKED)
LK_FGETS(__fgets_chk,          (char *to, size_t room, int n, FILE *fp), (to, room, n, fp), LK_LOCKING)
LK_FGETS(__fgets_unlocked_chk, (char *to, size_t room, int n, FILE *fp), (to, room, n, fp), LK_UNLOCKED)

LK_GETLINE(getline,    (char **line, size_t *room, FILE *fp),          (line, room, fp))
LK_GETLINE(getdelim,   (char **line, size_t *room, int end, FILE *fp), (line, room, end, fp))
LK_GETLINE(__getdelim, (char **line, size_t *room, int end, FILE *fp), (line, room, end, fp))
/* clang-format on */

/*
 * scanf does not say how much it consumed, but the pointer does unless the buffer was refilled. A refill can only hide
 * if a whole buffer was consumed, and that takes more than half a tick for each byte. Else libc is asked.
 */
static uint64_t scanned_bytes(const struct lk_stream_call *call)
{
    const FILE *fp = call->fp;
    const struct lk_stream *stream = call->stream;
    bool seems_unrefilled =
        fp->_IO_read_end == LK_LOAD_RELAXED(stream->read_end) && fp->_IO_read_ptr >= LK_LOAD_RELAXED(stream->read_mark);
    bool was_quick = lk_now() - call->span.start < (uint64_t)(fp->_IO_buf_end - fp->_IO_buf_base) / 2;
    if (!(seems_unrefilled && was_quick) && LK_LOAD_RELAXED(stream->file->is_regular) && call->span.start)
        return lk_stream_distance(call);
    return (uint64_t)(seems_unrefilled ? fp->_IO_read_ptr - LK_LOAD_RELAXED(stream->read_mark)
                                       : (LK_LOAD_RELAXED(stream->read_end) - LK_LOAD_RELAXED(stream->read_mark)) +
                                             (fp->_IO_read_ptr - fp->_IO_read_base));
}

/* The three families read %a and %i differently, so each goes to its own. */
#define LK_SCANF(family, post)                                                                                         \
    LK_ON_STREAM(int, family##vfscanf##post, (FILE * fp, const char *format, va_list rest), (fp, format, rest), fp,    \
                 LK_LOCKING, LK_READING, LK_ANY_SIZE, lk_stream_end_read(&call, result > 0, scanned_bytes(&call)))     \
    LK_VARIADIC(family##fscanf##post, (FILE * fp, const char *format, ...), family##vfscanf##post, (fp, format, rest)) \
    LK_VARIADIC(family##scanf##post, (const char *format, ...), family##vfscanf##post, (stdin, format, rest))          \
    LK_WRAPPER(int, family##vscanf##post, (const char *format, va_list rest))                                          \
    {                                                                                                                  \
        return lk_wrap_##family##vfscanf##post(stdin, format, rest);                                                   \
    }

LK_SCANF(, )
LK_SCANF(__isoc99_, )
LK_SCANF(__isoc23_, )
LK_FOR_IEEE128(LK_SCANF(__, ieee128) LK_SCANF(__isoc99_, ieee128) LK_SCANF(__isoc23_, ieee128))

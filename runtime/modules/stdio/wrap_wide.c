/* Wrappers of the calls on wide streams. What counts is the bytes in the file, not the characters. */
#include "modules/stdio/wrappers.h"

#include <errno.h>
#include <limits.h>
#include <wchar.h>

static size_t encoded_size(wint_t character)
{
    char bytes[MB_LEN_MAX];
    int saved_errno = errno;
    size_t size = character == WEOF ? 0 : character < 0x80 ? 1 : wcrtomb(bytes, (wchar_t)character, &(mbstate_t){0});
    errno = saved_errno;
    return size == (size_t)-1 ? 1 : size; /* libc writes a question mark instead. */
}

static size_t encoded_length(const wchar_t *text)
{
    size_t size = 0;
    while (*text)
        size += encoded_size((wint_t)*text++);
    return size;
}

/* A stream without a position, such as a pipe, is taken to have a byte for each character. */
static int64_t printed_bytes(const struct lk_stream_call *call, int characters)
{
    return characters > 0 && LK_LOAD_RELAXED(call->stream->file->is_regular) ? (int64_t)lk_stream_distance(call)
                                                                             : characters;
}

/* The text may hold a NUL, unless it ends in a newline. */
static uint64_t line_bytes(const struct lk_stream_call *call, const wchar_t *line)
{
    size_t length = wcslen(line);
    bool is_whole = length && line[length - 1] == L'\n';
    return !is_whole && LK_LOAD_RELAXED(call->stream->file->is_regular) ? lk_stream_distance(call)
                                                                        : encoded_length(line);
}

#define LK_WIDE_PUT(type, name, params, args, fp, locking, bytes)                \
    LK_ON_STREAM(type, name, params, args, fp, locking, LK_WRITING, LK_ANY_SIZE, \
                 lk_stream_end_writing(&call, (int64_t)(bytes)))
#define LK_WIDE_GET(type, name, params, args, fp, locking, bytes)                \
    LK_ON_STREAM(type, name, params, args, fp, locking, LK_READING, LK_ANY_SIZE, \
                 lk_stream_end_reading(&call, (int64_t)(bytes)))

#define LK_WIDE(suffix, locking)                                                                                    \
    LK_WIDE_PUT(wint_t, fputwc##suffix, (wchar_t c, FILE * fp), (c, fp), fp, locking, encoded_size(result))         \
    LK_WIDE_PUT(wint_t, putwc##suffix, (wchar_t c, FILE * fp), (c, fp), fp, locking, encoded_size(result))          \
    LK_WIDE_PUT(wint_t, putwchar##suffix, (wchar_t c), (c), stdout, locking, encoded_size(result))                  \
    LK_WIDE_PUT(int, fputws##suffix, (const wchar_t *text, FILE *fp), (text, fp), fp, locking,                      \
                result < 0 ? 0 : encoded_length(text))                                                              \
    LK_WIDE_GET(wint_t, fgetwc##suffix, (FILE * fp), (fp), fp, locking, encoded_size(result))                       \
    LK_WIDE_GET(wint_t, getwc##suffix, (FILE * fp), (fp), fp, locking, encoded_size(result))                        \
    LK_WIDE_GET(wint_t, getwchar##suffix, (void), (), stdin, locking, encoded_size(result))                         \
    LK_WIDE_GET(wchar_t *, fgetws##suffix, (wchar_t * to, int n, FILE *fp), (to, n, fp), fp, locking,               \
                result ? line_bytes(&call, result) : 0)                                                             \
    LK_WIDE_GET(wchar_t *, __fgetws##suffix##_chk, (wchar_t * to, size_t room, int n, FILE *fp), (to, room, n, fp), \
                fp, locking, result ? line_bytes(&call, result) : 0)

LK_WIDE(, LK_LOCKING)
LK_WIDE(_unlocked, LK_UNLOCKED)

LK_ON_STREAM(wint_t, ungetwc, (wint_t c, FILE *fp), (c, fp), fp, LK_LOCKING, LK_READING, 0,
             lk_stream_end_unread(&call, encoded_size(result)))

/* clang-format off */
#define LK_VWPRINTF(name, params, args, fp) \
    LK_WIDE_PUT(int, name, params, args, fp, LK_LOCKING, printed_bytes(&call, result))
#define LK_WPRINTF(pre, post) \
    LK_VWPRINTF(pre##vfwprintf##post,  (FILE *fp, const wchar_t *format, va_list rest),           (fp, format, rest),       fp) \
    LK_VWPRINTF(__vfwprintf_chk##post, (FILE *fp, int flag, const wchar_t *format, va_list rest), (fp, flag, format, rest), fp) \
    LK_VWPRINTF(pre##vwprintf##post,   (const wchar_t *format, va_list rest),                     (format, rest),       stdout) \
    LK_VWPRINTF(__vwprintf_chk##post,  (int flag, const wchar_t *format, va_list rest),           (flag, format, rest), stdout) \
    LK_VARIADIC(pre##fwprintf##post,  (FILE *fp, const wchar_t *format, ...),           pre##vfwprintf##post,  (fp, format, rest)) \
    LK_VARIADIC(pre##wprintf##post,   (const wchar_t *format, ...),                     pre##vfwprintf##post,  (stdout, format, rest)) \
    LK_VARIADIC(__fwprintf_chk##post, (FILE *fp, int flag, const wchar_t *format, ...), __vfwprintf_chk##post, (fp, flag, format, rest)) \
    LK_VARIADIC(__wprintf_chk##post,  (int flag, const wchar_t *format, ...),           __vfwprintf_chk##post, (stdout, flag, format, rest))
/* clang-format on */

LK_WPRINTF(, )
LK_FOR_IEEE128(LK_WPRINTF(__, ieee128))

#define LK_WSCANF(family, post)                                                                                     \
    LK_ON_STREAM(int, family##vfwscanf##post, (FILE * fp, const wchar_t *format, va_list rest), (fp, format, rest), \
                 fp, LK_LOCKING, LK_READING, LK_ANY_SIZE,                                                           \
                 lk_stream_end_read(&call, result > 0, lk_stream_distance(&call)))                                  \
    LK_VARIADIC(family##fwscanf##post, (FILE * fp, const wchar_t *format, ...), family##vfwscanf##post,             \
                (fp, format, rest))                                                                                 \
    LK_VARIADIC(family##wscanf##post, (const wchar_t *format, ...), family##vfwscanf##post, (stdin, format, rest))

LK_WSCANF(, )
LK_WSCANF(__isoc99_, )
LK_WSCANF(__isoc23_, )
LK_FOR_IEEE128(LK_WSCANF(__, ieee128) LK_WSCANF(__isoc99_, ieee128) LK_WSCANF(__isoc23_, ieee128))

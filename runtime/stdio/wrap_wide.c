/* Wrappers of the calls on wide streams. What counts is the bytes in the file, not the characters. */
#include "stdio/wrappers.h"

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
    return characters > 0 && call->file->is_regular ? (int64_t)lk_stream_distance(call) : characters;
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
                result ? encoded_length(result) : 0)                                                                \
    LK_WIDE_GET(wchar_t *, __fgetws##suffix##_chk, (wchar_t * to, size_t room, int n, FILE *fp), (to, room, n, fp), \
                fp, locking, result ? encoded_length(result) : 0)

LK_WIDE(, LK_LOCKING)
LK_WIDE(_unlocked, LK_UNLOCKED)

LK_ON_STREAM(wint_t, ungetwc, (wint_t c, FILE *fp), (c, fp), fp, LK_LOCKING, LK_READING, 0,
             lk_stream_end_unread(&call, encoded_size(result)))

/* clang-format off */
LK_WIDE_PUT(int, vfwprintf,       (FILE *fp, const wchar_t *format, va_list rest),           (fp, format, rest),       fp, LK_LOCKING, printed_bytes(&call, result))
LK_WIDE_PUT(int, __vfwprintf_chk, (FILE *fp, int flag, const wchar_t *format, va_list rest), (fp, flag, format, rest), fp, LK_LOCKING, printed_bytes(&call, result))
LK_WIDE_PUT(int, vwprintf,        (const wchar_t *format, va_list rest),                     (format, rest),       stdout, LK_LOCKING, printed_bytes(&call, result))
LK_WIDE_PUT(int, __vwprintf_chk,  (int flag, const wchar_t *format, va_list rest),           (flag, format, rest), stdout, LK_LOCKING, printed_bytes(&call, result))

LK_VARIADIC(fwprintf,       (FILE *fp, const wchar_t *format, ...),           vfwprintf,       (fp, format, rest))
LK_VARIADIC(wprintf,        (const wchar_t *format, ...),                     vfwprintf,       (stdout, format, rest))
LK_VARIADIC(__fwprintf_chk, (FILE *fp, int flag, const wchar_t *format, ...), __vfwprintf_chk, (fp, flag, format, rest))
LK_VARIADIC(__wprintf_chk,  (int flag, const wchar_t *format, ...),           __vfwprintf_chk, (stdout, flag, format, rest))
/* clang-format on */

#define LK_WSCANF(family)                                                                                         \
    LK_ON_STREAM(int, family##vfwscanf, (FILE * fp, const wchar_t *format, va_list rest), (fp, format, rest), fp, \
                 LK_LOCKING, LK_READING, LK_ANY_SIZE,                                                             \
                 lk_stream_end_read(&call, result > 0, lk_stream_distance(&call)))                                \
    LK_VARIADIC(family##fwscanf, (FILE * fp, const wchar_t *format, ...), family##vfwscanf, (fp, format, rest))   \
    LK_VARIADIC(family##wscanf, (const wchar_t *format, ...), family##vfwscanf, (stdin, format, rest))

LK_WSCANF()
LK_WSCANF(__isoc99_)
LK_WSCANF(__isoc23_)

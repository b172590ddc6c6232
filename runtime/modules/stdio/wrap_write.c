/* Wrappers of the calls that write to a stream. */
#include "modules/stdio/wrappers.h"

#include <string.h>

#define LK_PUT(type, name, params, args, fp, locking, size, bytes)        \
    LK_ON_STREAM(type, name, params, args, fp, locking, LK_WRITING, size, \
                 lk_stream_end_writing(&call, (int64_t)(bytes)))

#define LK_FWRITE(name, locking)                                                                                  \
    LK_PUT(size_t, name, (const void *items, size_t size, size_t n, FILE *fp), (items, size, n, fp), fp, locking, \
           size *n, size *result)
#define LK_PUTC(name, locking) LK_PUT(int, name, (int c, FILE *fp), (c, fp), fp, locking, 1, result != EOF)
#define LK_PUTCHAR(name, locking) LK_PUT(int, name, (int c), (c), stdout, locking, 1, result != EOF)
#define LK_FPUTS(name, locking)                                                            \
    LK_PUT(int, name, (const char *text, FILE *fp), (text, fp), fp, locking, strlen(text), \
           result < 0 ? 0 : strlen(text))
#define LK_VPRINTF(name, params, args) LK_PUT(int, name, params, args, fp, LK_LOCKING, LK_ANY_SIZE, result)

LK_FWRITE(fwrite, LK_LOCKING)
LK_FWRITE(fwrite_unlocked, LK_UNLOCKED)
LK_PUTC(fputc, LK_LOCKING)
LK_PUTC(putc, LK_LOCKING)
LK_PUTC(_IO_putc, LK_LOCKING)
LK_PUTC(fputc_unlocked, LK_UNLOCKED)
LK_PUTC(putc_unlocked, LK_UNLOCKED)
LK_PUTCHAR(putchar, LK_LOCKING)
LK_PUTCHAR(putchar_unlocked, LK_UNLOCKED)
LK_FPUTS(fputs, LK_LOCKING)
LK_FPUTS(fputs_unlocked, LK_UNLOCKED)

/* clang-format off */
LK_PUT(int, puts, (const char *text), (text),     stdout, LK_LOCKING, strlen(text) + 1, result < 0 ? 0 : strlen(text) + 1)
LK_PUT(int, putw, (int word, FILE *fp), (word, fp), fp,   LK_LOCKING, sizeof word,      result ? 0 : sizeof word)

/* What an inlined putc calls when the buffer is full. With EOF it only flushes. */
LK_PUT(int, __overflow, (FILE *fp, int c), (fp, c), fp, LK_UNLOCKED, LK_ANY_SIZE, c != EOF && result != EOF)
/* clang-format on */

static void count_dprintf(int fd, struct lk_description *description, uint64_t start, int bytes)
{
    struct lk_span span = lk_span_since(start);
    struct lk_file *file = lk_stream_file(fd, description);
    int64_t offset = file->modules ? lk_offset_advance(lk_use_raw(description), fd, bytes) : 0;
    lk_stdio_count(file, LEKHA_WRITE, &span, 1, offset, (uint64_t)bytes);
}

LK_INLINE uint64_t mark_dprintf(int fd, const struct lk_description *description)
{
    struct lk_file *file = lk_stream_file(fd, description);
    struct lk_stream stream = {.counted_in = lk_stdio_layer(file)};
    stream.is_io_time = lk_is_io_time(&stream, file, description);
    uint64_t start = lk_now();
    lk_system_call_begin(lk_stream_label(&stream, LK_CALL_WRITE), (uint64_t)fd, start);
    return start;
}

#define LK_VDPRINTF(name, params, args)                                            \
    LK_WRAPPER(int, name, params);                                                 \
    LK_INLINE int inlined_##name params                                            \
    {                                                                              \
        struct lk_description spare, *description = lk_description_of(fd, &spare); \
        uint64_t start = description ? mark_dprintf(fd, description) : 0;          \
        int result = LK_REAL(name) args;                                           \
        if (description && result > 0)                                             \
            count_dprintf(fd, description, start, result);                         \
        lk_system_call_end(start, result > 0 ? (uint64_t)result : 0);              \
        return result;                                                             \
    }                                                                              \
    int lk_wrap_##name params                                                      \
    {                                                                              \
        return inlined_##name args;                                                \
    }

/* clang-format off */
#define LK_PRINTF(pre, post) \
    LK_VPRINTF(pre##vfprintf##post,  (FILE *fp, const char *format, va_list rest),           (fp, format, rest)) \
    LK_VPRINTF(__vfprintf_chk##post, (FILE *fp, int flag, const char *format, va_list rest), (fp, flag, format, rest)) \
    LK_VDPRINTF(pre##vdprintf##post,  (int fd, const char *format, va_list rest),           (fd, format, rest)) \
    LK_VDPRINTF(__vdprintf_chk##post, (int fd, int flag, const char *format, va_list rest), (fd, flag, format, rest)) \
    LK_VARIADIC(pre##fprintf##post,  (FILE *fp, const char *format, ...),           pre##vfprintf##post,  (fp, format, rest)) \
    LK_VARIADIC(pre##printf##post,   (const char *format, ...),                     pre##vfprintf##post,  (stdout, format, rest)) \
    LK_VARIADIC(pre##dprintf##post,  (int fd, const char *format, ...),             pre##vdprintf##post,  (fd, format, rest)) \
    LK_VARIADIC(__fprintf_chk##post, (FILE *fp, int flag, const char *format, ...), __vfprintf_chk##post, (fp, flag, format, rest)) \
    LK_VARIADIC(__printf_chk##post,  (int flag, const char *format, ...),           __vfprintf_chk##post, (stdout, flag, format, rest)) \
    LK_VARIADIC(__dprintf_chk##post, (int fd, int flag, const char *format, ...),   __vdprintf_chk##post, (fd, flag, format, rest)) \
    LK_WRAPPER(int, pre##vprintf##post, (const char *format, va_list rest)) \
    { \
        return lk_wrap_##pre##vfprintf##post(stdout, format, rest); \
    } \
    LK_WRAPPER(int, __vprintf_chk##post, (int flag, const char *format, va_list rest)) \
    { \
        return lk_wrap___vfprintf_chk##post(stdout, flag, format, rest); \
    }
/* clang-format on */

LK_PRINTF(, )
LK_FOR_IEEE128(LK_PRINTF(__, ieee128))

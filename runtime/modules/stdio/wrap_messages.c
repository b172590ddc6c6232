/* Wrappers of the functions with which libc itself writes messages to stderr. They are measured by the position. */
#include "modules/stdio/wrappers.h"

#include <errno.h>
#include <error.h>
#include <stdlib.h>

/* Only a file has a position, so elsewhere the call is passed on. */
static bool begin_message(struct lk_stream_call *call)
{
    const struct lk_stream *stream = lk_stream_of(stderr);
    return stream && LK_LOAD_RELAXED(stream->file->is_regular) &&
           lk_stream_begin(call, stderr, LK_LOCKING, LK_WRITING, LK_ANY_SIZE);
}

static void end_message(struct lk_stream_call *call)
{
    lk_stream_end_writing(call, (int64_t)lk_stream_distance(call));
}

#define LK_MESSAGE(name, params, args)           \
    LK_LIBC_WRAPPER(void, name, params)          \
    {                                            \
        struct lk_stream_call call;              \
        bool is_followed = begin_message(&call); \
        LK_REAL_IN_LIBC(name) args;              \
        if (is_followed)                         \
            end_message(&call);                  \
    }

LK_MESSAGE(perror, (const char *text), (text))
LK_MESSAGE(psignal, (int number, const char *text), (number, text))
LK_MESSAGE(vwarn, (const char *format, va_list rest), (format, rest))
LK_MESSAGE(vwarnx, (const char *format, va_list rest), (format, rest))

#define LK_WARN(name, params, v_name, afterwards) \
    LK_LIBC_WRAPPER(void, name, params)           \
    {                                             \
        va_list rest;                             \
        va_start(rest, format);                   \
        lk_wrap_##v_name(format, rest);           \
        va_end(rest);                             \
        afterwards;                               \
    }

LK_WARN(warn, (const char *format, ...), vwarn, )
LK_WARN(warnx, (const char *format, ...), vwarnx, )
LK_WARN(err, (int status, const char *format, ...), vwarn, exit(status))
LK_WARN(errx, (int status, const char *format, ...), vwarnx, exit(status))

/* error has no v form, so its text is made here first. It also flushes stdout, whose pointers then move. */
LK_LIBC_WRAPPER(void, error, (int status, int number, const char *format, ...))
{
    char short_text[512], *text = short_text;
    int saved_errno = errno;
    va_list rest, again;
    va_start(rest, format);
    va_copy(again, rest);
    if (vsnprintf(short_text, sizeof short_text, format, rest) >= (int)sizeof short_text &&
        vasprintf(&text, format, again) < 0)
        text = short_text;
    va_end(again);
    va_end(rest);
    errno = saved_errno;

    struct lk_stream_call call;
    if (lk_stream_begin(&call, stdout, LK_LOCKING, LK_META, LK_ANY_SIZE)) {
        LK_LIBC(fflush)(stdout);
        lk_stream_end(&call);
    }
    /* A program's own error_print_progname writes through wrappers, and would be counted twice. */
    bool is_followed = !error_print_progname && begin_message(&call);
    LK_REAL_IN_LIBC(error)(0, number, "%s", text);
    if (is_followed)
        end_message(&call);
    if (text != short_text)
        free(text);
    if (status)
        exit(status);
}

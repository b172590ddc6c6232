#include "base/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

__attribute__((format(printf, 3, 0))) static void store(struct lk_error *error, const char *subject, const char *format,
                                                        va_list arguments)
{
    int used = subject ? snprintf(error->message, sizeof error->message, "%.*s: ", PATH_MAX, subject) : 0;
    vsnprintf(error->message + used, sizeof error->message - (size_t)used, format, arguments);
}

enum lekha_status lk_fail(struct lk_error *error, enum lekha_status status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(error, error->subject, format, arguments);
    va_end(arguments);
    return error->status = status;
}

enum lekha_status lk_fail_about(struct lk_error *error, const char *subject, enum lekha_status status,
                                const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    store(error, subject, format, arguments);
    va_end(arguments);
    return error->status = status;
}

enum lekha_status lk_pass_on(struct lk_error *error, const struct lk_error *cause)
{
    memmove(error->message, cause->message, strlen(cause->message) + 1);
    return error->status = cause->status;
}

#include "model/error.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

enum lekha_status lk_fail(struct lk_error *error, enum lekha_status status, const char *format, ...)
{
    int used = error->subject ? snprintf(error->message, sizeof error->message, "%.*s: ", PATH_MAX, error->subject) : 0;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(error->message + used, sizeof error->message - (size_t)used, format, arguments);
    va_end(arguments);
    return error->status = status;
}

enum lekha_status lk_pass_on(struct lk_error *error, const struct lk_error *cause)
{
    memmove(error->message, cause->message, strlen(cause->message) + 1);
    return error->status = cause->status;
}

#ifndef LK_BASE_ERROR_H
#define LK_BASE_ERROR_H

#include <lekha/log.h>
#include <limits.h>

/* Where library code leaves the reason for a failure. Only a command's main prints it. */
struct lk_error {
    const char *subject; /* The file that messages name first, or NULL. */
    enum lekha_status status;
    char message[PATH_MAX + 512];
};

/* Stores "subject: message" and returns `status`. %m gives the text of errno. */
enum lekha_status lk_fail(struct lk_error *error, enum lekha_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* The same, but names `subject` in place of error->subject. If that is NULL, the message names no file. */
enum lekha_status lk_fail_about(struct lk_error *error, const char *subject, enum lekha_status status,
                                const char *format, ...) __attribute__((format(printf, 4, 5)));

static inline enum lekha_status lk_no_memory(struct lk_error *error)
{
    lk_fail(error, LEKHA_NO_MEMORY, "out of memory");
    return LEKHA_NO_MEMORY;
}

/* Hands a failure on from one handle to another, as it is. */
enum lekha_status lk_pass_on(struct lk_error *error, const struct lk_error *cause);

#endif

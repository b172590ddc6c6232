/* An output file that appears by rename: whole or not at all. */
#ifndef LK_BASE_OUTPUT_H
#define LK_BASE_OUTPUT_H

#include "base/error.h"

#include <sys/types.h>

struct lk_output {
    int fd;
    char *path;       /* As messages name it. */
    char *target;     /* `path` with a symbolic link resolved. */
    char *temporary;  /* The hidden name that is renamed. NULL for a pipe or a device, which is written in place. */
    bool is_nameless; /* `fd` is an O_TMPFILE file, which is linked to `temporary` when it is closed. */
    uint64_t size;    /* Bytes that lk_output_write has taken. */
    struct lk_error *error;
};

/* `path` may be "-" for standard output. Failures here and below go to `error`, and name the path. */
enum lekha_status lk_output_open(struct lk_output *output, const char *path, struct lk_error *error);

/* The same, but a new file has `mode`, less the umask, from its creation on. lk_output_open uses 0666. */
enum lekha_status lk_output_open_mode(struct lk_output *output, const char *path, mode_t mode, struct lk_error *error);

/* The mode for what is made from a log, which must not show others what the log hides from them. */
static inline mode_t lk_output_mode(bool is_private)
{
    return is_private ? 0600 : 0666;
}

/* Makes the file appear as `temporary` now, for a library that opens it by name. */
enum lekha_status lk_output_give_name(struct lk_output *output);

enum lekha_status lk_output_write(struct lk_output *output, const void *bytes, size_t size);

/*
 * Puts the file in place if `status` is LEKHA_OK, else removes it. Returns the first failure. Call it even if opening
 * failed.
 */
enum lekha_status lk_output_close(struct lk_output *output, enum lekha_status status);

/* Returns the length of a path's folder part, including the last slash; 0 if it has no slash. */
int lk_folder_length(const char *path);

#endif

/* The runtime's place in the list that LD_PRELOAD holds. Nothing here allocates. */
#ifndef LK_JOB_PRELOAD_H
#define LK_JOB_PRELOAD_H

#include <stddef.h>

enum lk_preload_form {
    LK_PRELOAD_PLAIN,
    /*
     * The path begins with $ORIGIN and climbs from there to the root. glibc's loader resolves that, while musl's finds
     * no such file and says nothing. So the preload can pass through a program that cannot load it, to its children.
     */
    LK_PRELOAD_GLIBC_ONLY,
    LK_PRELOAD_NONE,
};

/* How the runtime is offered to a new program. */
struct lk_preload {
    const char *library; /* An absolute path. */
    enum lk_preload_form form;
    const char *cause; /* Why the program will not be recorded, as a clause for the log's notice; or NULL. */
};

/* The runtime's path within `list` and its length, or NULL. The prefix of LK_PRELOAD_GLIBC_ONLY is left out. */
const char *lk_preload_find(const char *list, size_t *length);

/* `path` without the prefix of LK_PRELOAD_GLIBC_ONLY, whether or not the loader has replaced its $ORIGIN. */
const char *lk_preload_plain_path(const char *path);

/* The most bytes that lk_preload_write needs. */
size_t lk_preload_size(const char *list, const char *library);

/*
 * Writes the environment entry "LD_PRELOAD=..." with the other libraries of `list`, and the runtime as `preload` says:
 * in its old place, or else first. `list` is NULL if the variable is unset. Returns `entry`, or NULL if the variable
 * should be unset. Taking the runtime out gives back exactly the list that it was added to.
 */
char *lk_preload_write(char *entry, const char *list, const struct lk_preload *preload);

#endif

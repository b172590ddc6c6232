/*
 * From a descriptor or a path to the file's true absolute name, which is the kernel's: no links, no dots.
 * That takes system calls, so a recorder remembers the answer for a path without links, until this process changes the
 * namespace or some milliseconds pass.
 */
#ifndef LK_CORE_PATHS_H
#define LK_CORE_PATHS_H

#include "core/files.h"

/* A path as the program gave it. */
struct lk_path {
    const char *text; /* NULL if the call took none. */
    int folder;       /* What a relative path starts from: a descriptor or AT_FDCWD. */
    uint64_t base;    /* Changes whenever that or the namespace does. */
};

/* Call it outside lk_enter. */
struct lk_path lk_path(int folder, const char *text);

/* The file of a descriptor that `path` has just opened. *is_new tells whether the open made it. Never NULL. */
struct lk_file *lk_file_opened(struct lk_recorder *recorder, int fd, const struct lk_path *path, int flags,
                               const struct lk_span *span, bool *is_new);

/* The file of any descriptor; NULL if it is not open. */
struct lk_file *lk_file_of_descriptor(struct lk_recorder *recorder, int fd);

/* The file of a path whose folder exists. `follows` says whether a link at its end is followed. Never NULL. */
struct lk_file *lk_file_of_path(struct lk_recorder *recorder, const struct lk_path *path, bool follows,
                                const struct stat *status, uint64_t now);

/* Call it after anything that can make a path mean another file. */
void lk_paths_forget(void);

/* The kernel's name for a descriptor; false if it has none. `name` has PATH_MAX bytes. */
bool lk_descriptor_path(int fd, char *name);

#endif

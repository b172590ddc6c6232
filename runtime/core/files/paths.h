/* From a descriptor or a path to the file's true absolute name, which is the kernel's: no links, no dots. */
#ifndef LK_CORE_FILES_PATHS_H
#define LK_CORE_FILES_PATHS_H

#include "core/files/files.h"

#include <fcntl.h>

/* A path as the program gave it. */
struct lk_path {
    const char *text; /* NULL if the call took none. */
    int folder;       /* What a relative path starts from: a descriptor or AT_FDCWD. */
    uint64_t base;    /* A hash that stands for that folder. */
};

#pragma GCC visibility push(hidden)
extern uint64_t lk_base_changes; /* Stands for the working directory. */
#pragma GCC visibility pop

/* The `base` of a path that starts from a descriptor. */
uint64_t lk_base_of_folder(int folder);

/* Call it outside lk_enter. */
LK_INLINE struct lk_path lk_path(int folder, const char *text)
{
    return (struct lk_path){text, folder,
                            text && *text == '/'          ? 0
                            : !text || folder == AT_FDCWD ? LK_LOAD_RELAXED(lk_base_changes)
                                                          : lk_base_of_folder(folder)};
}

/* The path's key in the cache of core/files/path_cache.h; 0 if it is not to be cached. */
uint64_t lk_path_cache_key(const struct lk_path *path);

/*
 * The file that a descriptor is open on; NULL if the kernel does not know the descriptor. `path` is what has just
 * opened it, or NULL. The name is left in recorder->name.
 */
struct lk_file *lk_file_of_descriptor(struct lk_recorder *recorder, int fd, const struct lk_path *path);

/* The file of a path as it is spelt, for a file system that the kernel does not know. Never NULL. */
struct lk_file *lk_file_as_spelt(struct lk_recorder *recorder, const struct lk_path *path);

/*
 * The file of a path whose folder exists. `follows` says whether a link at its end is followed, and `status` is the
 * file's if that is at hand. Never NULL.
 */
struct lk_file *lk_file_of_path(struct lk_recorder *recorder, const struct lk_path *path, bool follows,
                                const struct stat *status, uint64_t now);

/*
 * The entry for the first `length` bytes of a path that need not exist. Links are not followed, and dots are taken out
 * as text. A folder keeps the slash at its end. NULL if the name is too long, or the path starts from no known folder.
 */
struct lk_file *lk_file_as_written(struct lk_recorder *recorder, const struct lk_path *path, size_t length);

/* Call it after anything that can make a path lead to another folder. */
void lk_paths_forget(void);

/* Call it after a change of the working directory or the root. */
void lk_paths_change_base(void);

/* The kernel's name for a descriptor; false if it has none. `name` has PATH_MAX bytes. */
bool lk_descriptor_path(int fd, char *name);

#endif

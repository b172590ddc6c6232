/*
 * Which file a path led to last time. Asking the kernel for a true name costs more than the call itself, so a file's
 * status stands in for it: if the path leads to the same inode, and that has not changed since (a rename changes it
 * too), the name is the one we know. The cache is only a hint until the status has confirmed it.
 */
#ifndef LK_CORE_FILES_PATH_CACHE_H
#define LK_CORE_FILES_PATH_CACHE_H

#include "core/files/files.h"

/* A hash of a path. `base` stands for the folder that it starts from. Never 0. */
uint64_t lk_path_key(const char *text, size_t length, uint64_t base);

/* NULL if the path is not known. */
struct lk_file *lk_path_cache_find(uint64_t key);

/* Whether `status` is that of the file when it was remembered. */
bool lk_path_cache_confirms(const struct lk_file *file, const struct stat *status);

/* Notes where a path has just led, unless the file is not recorded or is being changed. */
void lk_path_cache_remember(uint64_t key, struct lk_file *file, const struct stat *status);

/* Whether a file's times may yet be followed by a change that they will not show, as they come from a coarse clock. */
bool lk_changed_recently(const struct stat *status, uint64_t further_ns);

void lk_path_cache_reset(void);

#endif

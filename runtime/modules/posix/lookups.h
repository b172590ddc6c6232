/* Counting calls in the `lookups` table, under the folder of their path. No file is named for them. */
#ifndef LK_MODULES_POSIX_LOOKUPS_H
#define LK_MODULES_POSIX_LOOKUPS_H

#include "modules/posix/account.h"

#include <errno.h>

#define LK_LOOKUP(count) ((unsigned)LK_COL(lookups, count))

/*
 * Counts a call that the kernel has read the path of, and ends it as the thread's current call. `start` is from
 * lk_name_begin, and `column` from LK_LOOKUP. Without a path, it counts under LEKHA_OTHER_FOLDERS.
 */
void lk_count_lookup(uint64_t start, int folder, const char *path, unsigned column);

/* The same for a call that has failed and set errno. Its path may be any address. */
void lk_count_failure(uint64_t start, int folder, const char *path, unsigned column);

#endif

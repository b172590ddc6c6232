/* Running on a C library that is older than the one that the runtime was built with. */
#ifndef LK_BASE_LIBC_FALLBACKS_H
#define LK_BASE_LIBC_FALLBACKS_H

#include <stdbool.h>

/* A function that does the work of libc's `symbol`, for a libc that lacks it; NULL if we have none. */
void *lk_fallback_for(const char *symbol);

/* A function that fails as `symbol` would. It replaces one of a library that is not loaded, or not yet. */
void *lk_failing_function(const char *symbol);

/* Whether the running glibc is older than 2.`minor`. */
bool lk_glibc_is_before(int minor);

/*
 * `path` names one of the programs in lib/lekha. They do not load on a glibc older than the build's, as in a container,
 * so there this appends "-static" if that form of the program is installed. `path` must have room for it.
 */
void lk_choose_loadable_program(char *path);

#endif

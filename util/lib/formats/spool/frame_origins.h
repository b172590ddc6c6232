/* Telling the user's own code from the libraries that it calls. docs/call-sites.md gives the rules. */
#ifndef LK_FORMATS_SPOOL_FRAME_ORIGINS_H
#define LK_FORMATS_SPOOL_FRAME_ORIGINS_H

#include "model/frames.h"

#include <stdbool.h>

/* By its path alone. */
enum lekha_frame_origin lk_origin_of_binary(const char *path);

/* What the name and the source file of a native frame say. */
enum lk_library_role {
    LK_OTHER_FUNCTION,
    LK_LIBRARY_FUNCTION,
    LK_LIBRARY_ENTRY, /* All that it calls in the same binary is the library's too. */
};

/* `function` is without return type and parameters. Either may be NULL. */
enum lk_library_role lk_library_role_of(const char *function, const char *file);

#endif

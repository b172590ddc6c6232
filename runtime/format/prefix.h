#ifndef LK_FORMAT_PREFIX_H
#define LK_FORMAT_PREFIX_H

#include <stdbool.h>
#include <string.h>

static inline bool lk_starts_with(const char *text, const char *prefix)
{
    return strncmp(text, prefix, strlen(prefix)) == 0;
}

#endif

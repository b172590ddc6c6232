/*
 * POSIX extended regular expressions for Darshan's filters. They are matched within open(), which a signal handler or
 * an allocator may call, so regexec with its malloc and lock will not do. Bytes are compared as in the C locale.
 */
#ifndef LK_BASE_PATTERN_H
#define LK_BASE_PATTERN_H

#include <stdbool.h>

enum { LK_PATTERN_TEXT_MAX = 4095, LK_PATTERN_DEPTH_MAX = 4 };

/* `patterns` is a comma-separated list. A comma within brackets or braces, or after a backslash, separates nothing. */
bool lk_patterns_are_valid(const char *patterns);

/* Whether any of them matches anywhere in the first LK_PATTERN_TEXT_MAX bytes of `text`. */
bool lk_patterns_match(const char *patterns, const char *text);

#endif

/* How far a log may expand: a fixed part plus a multiple of its stored size. docs/limits.md states these. */
#ifndef LK_MODEL_LIMITS_H
#define LK_MODEL_LIMITS_H

enum {
    LK_UNPACKED_FIXED = 64 << 20, /* A region of a Darshan log. */
    LK_UNPACKED_MULTIPLE = 10000,
    LK_CATALOG_FIXED = 256 << 20, /* What opening a native log decodes: payloads, and 8 bytes for each field. */
    LK_CATALOG_MULTIPLE = 2000,
};

#endif

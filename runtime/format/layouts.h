/* How a spool holds the layout of a file on Lustre. The fields are those of the `lustre` table. */
#ifndef LK_FORMAT_LAYOUTS_H
#define LK_FORMAT_LAYOUTS_H

#include "format/spool.h"

struct lk_spool_component {
    int64_t start, end;
    uint32_t stripe_size, stripe_count, pattern, flags, mirror, padding;
    char pool[16]; /* Padded with NULs. */
};

/* The components are followed by a uint32_t for each stripe, its storage target. A file's latest object counts. */
struct lk_spool_layout {
    struct lk_spool_object object;
    uint64_t id, ticks;
    uint32_t component_count, stripe_count;
    struct lk_spool_component components[];
};

#endif

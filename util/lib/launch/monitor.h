/*
 * A process that is killed notes nothing of its end. So lekha-run looks at the command's processes now and then, and
 * notes in the spool that each still runs, its CPU time, and the file on which it is blocked.
 */
#ifndef LK_LAUNCH_MONITOR_H
#define LK_LAUNCH_MONITOR_H

#include "base/map.h"
#include "launch/launcher_image.h"

/* It starts as {.sampler}, whose extents it shares. */
struct lk_monitor {
    struct lk_sampler *sampler;
    uint64_t due_ns;       /* By CLOCK_MONOTONIC. */
    struct lk_map watched; /* struct lk_spool_watched *, by pid and birth. */
    struct lk_map blocked; /* struct lk_spool_blocked *, by thread: its latest. */
    struct lk_anchor last_look;
    struct lk_spool_watched *command; /* NULL until it has been seen. */
    struct lk_spool_extent *extent;
    unsigned extent_count;
};

/* Checks the processes if a check is due. Returns the nanoseconds until the next, or UINT64_MAX if there is none. */
uint64_t lk_monitor_poll(struct lk_monitor *monitor);

/* Call it once the command has ended and before it is reaped. Takes a last look at it, and frees the monitor. */
void lk_monitor_finish(struct lk_monitor *monitor);

#endif

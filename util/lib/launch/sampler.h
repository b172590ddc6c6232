/* With a frame interval, the launcher notes the memory of the command's processes, for the frames of the silent ones.
 */
#ifndef LK_LAUNCH_SAMPLER_H
#define LK_LAUNCH_SAMPLER_H

#include "launch/launcher_image.h"

#include <signal.h>

/* Starts as {.image, .command}. */
struct lk_sampler {
    struct lk_launcher_image *image;
    pid_t command;
    uint64_t intervals; /* Those since the run began that have been dealt with. */
    uint64_t extents;
    struct lk_spool_extent *extent;
};

/* As sigwaitinfo, but samples when that is due, and may then return -1 without a signal. */
int lk_sampler_wait(struct lk_sampler *sampler, const sigset_t *awaited, siginfo_t *info);

#endif

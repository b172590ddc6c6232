/*
 * With a frame interval, the launcher samples the memory use of the command's processes. This gives frames to those
 * that make no recorded call.
 */
#ifndef LK_LAUNCH_SAMPLER_H
#define LK_LAUNCH_SAMPLER_H

#include "launch/launcher_image.h"

/* Starts as {.image, .command}. */
struct lk_sampler {
    struct lk_launcher_image *image;
    pid_t command;
    uint64_t intervals; /* Those since the run began that have been dealt with. */
    uint64_t extents;
    struct lk_spool_extent *extent;
};

/* Takes samples if they are due. Returns the nanoseconds until the next are, or UINT64_MAX if none ever will be. */
uint64_t lk_sampler_poll(struct lk_sampler *sampler);

#endif

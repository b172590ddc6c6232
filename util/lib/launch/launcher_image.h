/* lekha-run's own image in the spool, which holds what only a parent knows: that the command started, and its end. */
#ifndef LK_LAUNCH_LAUNCHER_IMAGE_H
#define LK_LAUNCH_LAUNCHER_IMAGE_H

#include "base/map.h"
#include "job/run.h"
#include "launch/pack.h"

#include <sys/types.h>

struct lk_launcher_image {
    struct lk_run *run;
    const struct lk_settings *settings;
    struct lk_spool_extent *extent; /* NULL if the spool had no room; the functions below then record nothing. */
    pid_t child;
    int child_io; /* Its /proc/PID/io, or -1. */
};

/* Call it once the run has been joined. It joins the words of `command`. */
void lk_launcher_image_begin(struct lk_launcher_image *image, struct lk_run *run, const struct lk_settings *settings,
                             struct lk_command *command);

/* The time by the spool's clock. */
uint64_t lk_launcher_image_now(const struct lk_launcher_image *image);

/* Notes that `child`, forked at `ticks`, has executed `program`. `cause` is as for lk_image_note_start. */
void lk_launcher_image_note_start(struct lk_launcher_image *image, pid_t child, uint64_t ticks, const char *program,
                                  const char *cause);

/* Notes how the child ended, reaps it and returns its wait status. It must be a zombie, whose I/O counts remain. */
int lk_launcher_image_reap(struct lk_launcher_image *image);

/* Leaves the run and has the log written. If processes of the run go on, the last of them writes it again. */
void lk_launcher_image_finish(struct lk_launcher_image *image, lk_pack_listener *listener);

/*
 * With a frame interval, the launcher samples the memory use of the command's processes. This gives frames to those
 * that make no recorded call. It starts as {.image, .command}.
 */
struct lk_sampler {
    struct lk_launcher_image *image;
    pid_t command;
    uint64_t intervals; /* Those since the run began that have been dealt with. */
    uint64_t extents;
    struct lk_spool_extent *extent;
};

/* Maps one more extent of the launcher's image; NULL if the spool has no room to spare. */
struct lk_spool_extent *lk_sampler_take_extent(struct lk_sampler *sampler, size_t size);

/* Adds the pids of the command and of its descendants. */
void lk_sampler_find_processes(const struct lk_sampler *sampler, struct lk_index *pids);

/* Takes samples if they are due. Returns the nanoseconds until the next are, or UINT64_MAX if none ever will be. */
uint64_t lk_sampler_poll(struct lk_sampler *sampler);

#endif

/*
 * Keeps a run going when its spool is moved or removed. A process that still maps a removed spool copies it to a new
 * file, from which all further room comes. Extents that are in use stay in the superseded file, since threads may be
 * writing to them, and are copied again when their processes leave. docs/reference/runtime.md has the details.
 *
 * Call these within lk_with_private_descriptors.
 */
#ifndef LK_JOB_RESTORE_H
#define LK_JOB_RESTORE_H

#include "job/run.h"

/* Opens the run's spool, wherever it is now, and returns the descriptor; -errno if this process cannot reach it. */
int lk_restore_open(struct lk_run *run);

/*
 * For a spool that exists but is out of reach: goes on in a copy if no other process uses it, and returns as above.
 * `is_complete` says that nothing more will be recorded, so that the old file lacks nothing.
 */
int lk_restore_if_last(struct lk_run *run, bool is_complete);

/* Marks this process as gone from every file of the spool, and copies superseded files to `fd` unless that is < 0. */
void lk_restore_hand_over(struct lk_run *run, int fd);

#endif

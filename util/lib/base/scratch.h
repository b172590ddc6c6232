/* Private files and folders in $TMPDIR or /tmp, for data that does not fit in memory. */
#ifndef LK_BASE_SCRATCH_H
#define LK_BASE_SCRATCH_H

#include "base/output.h"

/* How messages name such a file. */
#define LK_SCRATCH_NAME "a scratch file (set TMPDIR to move it)"

/* Returns the descriptor of a new file without a name; -1 on failure. */
int lk_scratch_file(struct lk_error *error);

/* The path of a new folder, for lk_temp_remove and then free; NULL on failure. */
char *lk_scratch_folder(struct lk_error *error);

/* From now on, scratch files go to the folder of `path` if $TMPDIR cannot be written. */
void lk_scratch_allow_beside(const char *path);

#endif

/* The files that libraries make for their own communication, and that never hold a job's data. */
#ifndef LK_JOB_SCRATCH_FILES_H
#define LK_JOB_SCRATCH_FILES_H

#include <stdbool.h>

/* Whether an absolute path is a shared-memory or session file of an MPI library or its transports, or a spool. */
bool lk_is_scratch_file(const char *path);

#endif

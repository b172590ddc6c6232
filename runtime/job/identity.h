/* What a scheduler or a parallel launcher has told a process about its place in a job. */
#ifndef LK_JOB_IDENTITY_H
#define LK_JOB_IDENTITY_H

#include "job/settings.h"

struct lk_identity {
    int64_t rank, ranks; /* -1 if unknown. */
    int64_t job_id;      /* -1 if there is none that is a number. */
    uint64_t world;      /* Equal in the ranks of one launch; 0 without a rank, or if nothing names the launch. */
    bool is_by_mpi;      /* The launcher is one for MPI, so the nodes will write one log. */
};

struct lk_identity lk_identity_read(const struct lk_settings *settings);

#endif

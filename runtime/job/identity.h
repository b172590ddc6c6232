/* What a scheduler or a parallel launcher has told a process about its place in a job. */
#ifndef LK_JOB_IDENTITY_H
#define LK_JOB_IDENTITY_H

#include "job/ancestry.h"
#include "job/settings.h"

struct lk_identity {
    int64_t rank, ranks; /* -1 if unknown. */
    int64_t job_id;      /* -1 if there is none. */
    uint64_t world;      /* Equal in the ranks of one launch; 0 without a rank, or if nothing names the launch. */
    bool is_by_mpi;      /* The launcher is one for MPI, so the nodes will write one log. */

    /* Differs between the processes that one launch starts. It is -1 without a rank, and for a launch of one. */
    int64_t root_rank;
    uint64_t attempt;        /* A hash of what else tells this launch from others with the same `world`. */
    uint64_t variables_hash; /* Equal in a process and its children, unless a launcher gives those ranks. */
};

struct lk_identity lk_identity_read(const struct lk_settings *settings, const struct lk_ancestry *ancestry);

struct lk_launched_rank {
    int64_t rank, size; /* -1 if unknown. */
};

/* What mpirun, srun or their like has made this process. */
struct lk_launched_rank lk_launched_rank(void);

#endif

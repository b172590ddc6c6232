/* The MPI jobs of a log, with those of one component laid end to end as one world of ranks. */
#ifndef LK_EXPORT_HDF5_WORLDS_H
#define LK_EXPORT_HDF5_WORLDS_H

#include "base/map.h"
#include "export/hdf5/objects.h"

struct lk_world {
    const char *component;
    int64_t first_rank, ranks; /* `first_rank` counts the ranks of all earlier worlds. */
};

struct lk_world_job {
    int64_t ranks;
    bool is_sized;
    size_t world;
    int64_t first_rank; /* Within the world. */
};

/* A zeroed one is empty. */
struct lk_worlds {
    struct lk_map jobs;   /* struct lk_world_job, by job. */
    struct lk_map worlds; /* struct lk_world, by component. */
    int64_t ranks;
};

/* Notes that a job used MPI and has this rank. `size` is that of its MPI_COMM_WORLD, or 0 if unknown. */
void lk_worlds_add_rank(struct lk_h5 *h5, struct lk_worlds *worlds, int64_t job, int64_t rank, int64_t size);

/* Gives each job that was added its world and first rank, in the order of the log. */
void lk_worlds_place_jobs(struct lk_h5 *h5, struct lk_worlds *worlds);

/* NULL unless the job was added and has this rank. */
const struct lk_world_job *lk_worlds_find(const struct lk_worlds *worlds, int64_t job, int64_t rank);

void lk_worlds_free(struct lk_worlds *worlds);

#endif

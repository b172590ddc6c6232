#include "write/hdf5/worlds.h"

#include "analysis/naming.h"
#include "format/hash.h"

#include <sys/param.h>

enum { MOST_RANKS = 1 << 26 };

static struct lk_world_job *job_of(const struct lk_worlds *worlds, int64_t job)
{
    ssize_t number = lk_index_find(&worlds->job_index, (uint64_t)job);
    return number < 0 ? NULL : &LK_ITEMS(worlds->jobs, struct lk_world_job)[number];
}

void lk_worlds_meet(struct lk_h5 *h5, struct lk_worlds *worlds, int64_t job, int64_t rank, int64_t size)
{
    if (rank < 0)
        return;
    struct lk_world_job *known = job_of(worlds, job);
    if (!known) {
        known = lk_buffer_add(&worlds->jobs, NULL, sizeof *known);
        if (!lk_h5_needs(h5, known && lk_index_add(&worlds->job_index, (uint64_t)job) >= 0))
            return;
    }
    known->ranks = MAX(known->ranks, MAX(MIN(rank, MOST_RANKS) + 1, size));
    known->is_sized |= size > 0;
}

static void place(struct lk_h5 *h5, struct lk_worlds *worlds, struct lk_world_job *job, const char *component)
{
    if (h5->status != LEKHA_OK)
        return;
    if (job->ranks > MOST_RANKS - worlds->ranks) {
        h5->status = lk_fail(&h5->log->error, LEKHA_TOO_LARGE,
                             "has more than %d MPI ranks; export fewer with --component, or other tables with --module",
                             MOST_RANKS);
        return;
    }
    size_t count = worlds->component_index.count;
    ssize_t number = lk_index_add(&worlds->component_index, lk_name_id(component));
    struct lk_world fresh = {.component = component};
    if (!lk_h5_needs(h5,
                     number >= 0 && ((size_t)number < count || lk_buffer_add(&worlds->worlds, &fresh, sizeof fresh))))
        return;
    struct lk_world *world = &LK_ITEMS(worlds->worlds, struct lk_world)[number];
    job->world = (size_t)number;
    job->first_rank = world->ranks;
    world->ranks += job->ranks;
    worlds->ranks += job->ranks;
}

void lk_worlds_settle(struct lk_h5 *h5, struct lk_worlds *worlds)
{
    const struct lk_catalog *catalog = &h5->log->catalog;
    for (size_t i = 0; i < LK_CATALOG_COUNT(catalog, jobs); i++) {
        const struct lk_jobs_row *row = &LK_CATALOG_ROWS(catalog, jobs)[i];
        struct lk_world_job *job = job_of(worlds, row->job);
        if (job && !job->is_sized)
            job->ranks = MAX(job->ranks, row->nprocs);
        if (job)
            place(h5, worlds, job, lk_component_of(row));
    }
    /* Damage can take a job's row and leave its records. */
    for (size_t i = 0; worlds->jobs.bytes && i < worlds->job_index.count; i++)
        if (!lk_catalog_job(catalog, (int64_t)worlds->job_index.keys[i]))
            place(h5, worlds, &LK_ITEMS(worlds->jobs, struct lk_world_job)[i],
                  lk_component_of(&(struct lk_jobs_row){0}));
    struct lk_world *all = LK_ITEMS(worlds->worlds, struct lk_world);
    for (size_t i = 1; i < LK_ITEM_COUNT(worlds->worlds, struct lk_world); i++)
        all[i].first_rank = all[i - 1].first_rank + all[i - 1].ranks;
}

const struct lk_world_job *lk_worlds_find(const struct lk_worlds *worlds, int64_t job, int64_t rank)
{
    const struct lk_world_job *known = job_of(worlds, job);
    return known && rank >= 0 && rank < known->ranks ? known : NULL;
}

void lk_worlds_free(struct lk_worlds *worlds)
{
    lk_index_free(&worlds->job_index);
    lk_index_free(&worlds->component_index);
    lk_buffer_free(&worlds->jobs);
    lk_buffer_free(&worlds->worlds);
}

#include "export/hdf5/loupe.h"

#include "format/hash.h"
#include "query/catalog.h"

#include <sys/param.h>

enum { MAX_RANKS = 1 << 26 };

static struct lk_world_job *job_of(const struct lk_worlds *worlds, int64_t job)
{
    return LK_MAP_FIND(worlds->jobs, struct lk_world_job, (uint64_t)job);
}

void lk_worlds_add_rank(struct lk_h5 *h5, struct lk_worlds *worlds, int64_t job, int64_t rank, int64_t size)
{
    if (rank < 0)
        return;
    struct lk_world_job *known = lk_map_entry(&worlds->jobs, (uint64_t)job, NULL, sizeof *known);
    if (!lk_h5_require(h5, known))
        return;
    known->ranks = MAX(known->ranks, MAX(MIN(rank, MAX_RANKS) + 1, size));
    known->is_sized |= size > 0;
}

static void place(struct lk_h5 *h5, struct lk_worlds *worlds, struct lk_world_job *job, const char *component)
{
    if (h5->status != LEKHA_OK)
        return;
    if (job->ranks > MAX_RANKS - worlds->ranks) {
        h5->status = lk_fail(&h5->log->error, LEKHA_TOO_LARGE,
                             "has more than %d MPI ranks; export fewer with --component, or other tables with --module",
                             MAX_RANKS);
        return;
    }
    struct lk_world fresh = {.component = component};
    struct lk_world *world = lk_map_entry(&worlds->worlds, lk_name_id(component), &fresh, sizeof fresh);
    if (!lk_h5_require(h5, world))
        return;
    job->world = (size_t)(world - LK_MAP_ITEMS(worlds->worlds, struct lk_world));
    job->first_rank = world->ranks;
    world->ranks += job->ranks;
    worlds->ranks += job->ranks;
}

void lk_worlds_place_jobs(struct lk_h5 *h5, struct lk_worlds *worlds)
{
    const struct lk_catalog *catalog = &h5->log->catalog;
    LK_EACH_ROW(catalog, jobs, row) {
        struct lk_world_job *job = job_of(worlds, row->job);
        if (job && !job->is_sized)
            job->ranks = MAX(job->ranks, row->nprocs);
        if (job)
            place(h5, worlds, job, lk_component_of(row));
    }
    /* Damage can take a job's row and leave its records. */
    for (size_t i = 0; i < LK_ITEM_COUNT(worlds->jobs.items, struct lk_world_job); i++)
        if (!lk_catalog_job(catalog, (int64_t)worlds->jobs.keys.keys[i]))
            place(h5, worlds, &LK_MAP_ITEMS(worlds->jobs, struct lk_world_job)[i],
                  lk_component_of(&(struct lk_jobs_row){0}));
    struct lk_world *all = LK_MAP_ITEMS(worlds->worlds, struct lk_world);
    for (size_t i = 1; i < worlds->worlds.keys.count; i++)
        all[i].first_rank = all[i - 1].first_rank + all[i - 1].ranks;
}

const struct lk_world_job *lk_worlds_find(const struct lk_worlds *worlds, int64_t job, int64_t rank)
{
    const struct lk_world_job *known = job_of(worlds, job);
    return known && rank >= 0 && rank < known->ranks ? known : NULL;
}

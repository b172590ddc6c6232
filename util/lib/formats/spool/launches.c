/* What MPI changes: whose rank a process has, which processes are only the launcher's, and one node's part of a log. */
#include "base/clock.h"
#include "format/hash.h"
#include "formats/spool/counters.h"

#include <string.h>
#include <sys/param.h>

/* If a rank ends this soon after MPI_Finalize and has recorded nothing since, the log is not written again. */
#define GRACE_NS 2e9

static bool starts_ranks(const struct lk_spool *spool, const struct lk_spooled_process *process)
{
    return lk_last_image(spool, process)->head.flags & LK_IMAGE_STARTS_RANKS;
}

/* Returns the image in which the process was an MPI rank, or else its last. */
static const struct lk_image *own_rank_image(const struct lk_spool *spool, const struct lk_spooled_process *process)
{
    for (uint32_t i = process->image_count; i-- > 0;)
        if (lk_image_at(spool, process->first_image + i)->head.ranking == LEKHA_RANKED_BY_MPI)
            return lk_image_at(spool, process->first_image + i);
    return lk_last_image(spool, process);
}

/* A process without a rank shares that of an MPI ancestor. If mpirun is nearer, it is a helper such as ssh, and left
 * out. */
static void assign_rank_image(const struct lk_spool *spool, struct lk_spooled_process *process)
{
    process->rank_image = own_rank_image(spool, process);
    if (starts_ranks(spool, process))
        process->is_left_out = !process->unrecorded_program;
    if (process->rank_image->head.flags & LK_IMAGE_RANK_EXCLUDED)
        process->is_left_out = true;
    if (process->rank_image->head.ranking != LEKHA_RANKED_BY_START || starts_ranks(spool, process))
        return;
    for (const struct lk_spooled_process *up = process; up->parent != LK_NO_INDEX;) {
        const struct lk_spooled_process *parent = lk_process_at(spool, up->parent);
        const struct lk_image *rank_image = own_rank_image(spool, parent);
        process->is_left_out |= starts_ranks(spool, parent) || (rank_image->head.flags & LK_IMAGE_RANK_EXCLUDED);
        if (rank_image->head.ranking == LEKHA_RANKED_BY_MPI &&
            strcmp(rank_image->component, process->rank_image->component) == 0)
            process->rank_image = rank_image;
        if (starts_ranks(spool, parent) || rank_image->head.ranking != LEKHA_RANKED_BY_START ||
            parent->start_ticks >= up->start_ticks)
            return;
        up = parent;
    }
}

/* A part holds only the processes that called MPI_Init, so that each node can number its own by their ranks. */
static void keep_part(struct lk_spool *spool, struct lk_spooled_process *process)
{
    const struct lk_spool_image *head = &own_rank_image(spool, process)->head;
    if (process->is_left_out)
        return;
    process->is_left_out = !(head->flags & LK_IMAGE_CALLED_MPI_INIT) || head->world != spool->part->world;
    double start_ns = (double)(spool->part->start_ns - spool->header.origin_realtime_ns);
    spool->is_part_short |= process->is_left_out || lk_spool_ns(spool, process->start_ticks) < start_ns;
    process->row.ending = LEKHA_ENDING_FINALIZE;
    process->row.ending_code = -1;
    process->end_ticks = MAX(process->end_ticks, lk_clock_ticks(spool->header.flags & LK_SPOOL_TSC));
}

void lk_spool_place_processes(struct lk_spool *spool)
{
    bool has_mpi = false;
    LK_EACH(struct lk_image, image, spool->images) {
        spool->has_mpi_launcher |= image->head.flags & LK_IMAGE_STARTS_RANKS;
        has_mpi |= image->head.flags & (LK_IMAGE_STARTS_RANKS | LK_IMAGE_CALLED_MPI_INIT);
    }
    LK_EACH(struct lk_spooled_process, process, spool->processes) {
        process->rank_image = lk_last_image(spool, process);
        if (has_mpi)
            assign_rank_image(spool, process);
        if (spool->part)
            keep_part(spool, process);
    }
}

uint64_t lk_spool_digest(struct lk_spool *spool)
{
    uint64_t digest = spool->header.unrecorded_processes + spool->found[LK_OBJECT_NOTICE].size;
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        if (!process->is_left_out)
            digest += lk_key_pair((uint64_t)process->row.pid + (uint64_t)process->row.lost_calls, process->image_count);
    return spool->is_part_short ? 0 : (digest + lk_spool_digest_counters(spool)) | 1;
}

bool lk_spool_is_delivered(struct lk_spool *spool)
{
    if (!(spool->header.flags & LK_SPOOL_DELIVERED) || spool->header.generation ||
        lk_spool_digest(spool) != spool->header.part_digest)
        return false;
    double finalized_ns = (double)(spool->header.clock_samples[1].monotonic_ns - spool->header.origin.monotonic_ns);
    LK_EACH(struct lk_spooled_process, process, spool->processes)
        if (!process->is_left_out && (process->row.ending != LEKHA_ENDING_EXIT || process->row.ending_code > 0 ||
                                      lk_spool_ns(spool, process->end_ticks) > finalized_ns + GRACE_NS))
            return false;
    return true;
}

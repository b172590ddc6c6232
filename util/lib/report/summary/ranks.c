/* Each rank's load, and from those each job's slowest and mean ranks. */
#include "base/order.h"
#include "report/summary/aggregates.h"

#include <sys/param.h>

#define ACTIVE_SHARE 0.01
#define HOUSEKEEPING_BYTES 0x1p20

struct lk_rank_load *lk_rank_of(struct lk_summary *summary, size_t job, int64_t rank)
{
    struct lk_rank_load *found = &summary->jobs[job].unlisted;
    if (rank >= 0 && (found = LK_MAP_ENTRY(summary->ranks, struct lk_rank_load, lk_key_pair(job, (uint64_t)rank)))) {
        found->job = job;
        found->rank = rank;
    }
    lk_records_check(&summary->records, found);
    return found;
}

void lk_load_add(struct lk_load *total, const struct lk_load *part, double factor)
{
    total->metadata += factor * part->metadata;
    total->mpi += factor * part->mpi;
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        total->transfer[direction] += factor * part->transfer[direction];
        total->bytes[direction] += factor * part->bytes[direction];
    }
}

void lk_add_row_to_rank(struct lk_summary *summary, struct lk_load load)
{
    if (summary->is_activity_only)
        return;
    struct lk_rank_load *rank = lk_rank_of(summary, summary->records.job_index, summary->records.rank);
    double share = summary->records.rank < 0 ? 1 / (double)lk_current_job(summary)->ranks : 1;
    if (rank) {
        lk_load_add(&rank->load, &load, share);
        rank->interface_seconds[LK_INTERFACE_TAU_IO] += lk_io_time(&load) * share;
    }
}

static double at_stake(const struct lk_job_summary *job, double summed, double on_slowest_rank, double elapsed,
                       double of_slowest_rank)
{
    if (summed < 0 || elapsed < 0)
        return LK_UNKNOWN;
    double own = job->has_ranks ? fmax(on_slowest_rank, summed / (double)job->ranks) : summed;
    return fmin(own * (of_slowest_rank > elapsed ? elapsed / of_slowest_rank : 1), elapsed);
}

double lk_io_at_stake(const struct lk_job_summary *job, double summed, double on_slowest_rank)
{
    return at_stake(job, summed, on_slowest_rank, job->io_time, lk_io_time(&job->slowest_io.load));
}

double lk_mpi_at_stake(const struct lk_job_summary *job, double summed, double on_slowest_rank)
{
    return at_stake(job, summed, on_slowest_rank, job->mpi_time, job->slowest_mpi.load.mpi);
}

static bool is_active(const struct lk_job_summary *job, const struct lk_load *load, double most_bytes)
{
    double time = lk_io_time(load), bytes = lk_both_directions(load->bytes);
    return (time > 0 && time >= ACTIVE_SHARE * lk_io_time(&job->slowest_io.load)) ||
           (bytes > 0 && bytes >= ACTIVE_SHARE * most_bytes);
}

/* A launcher's housekeeping must not pass for the program's I/O, but a script's copying is worth the headline. */
static void add_helpers(struct lk_job_summary *job, double most_bytes)
{
    for (size_t i = 0; i < job->helper_count; i++) {
        const struct lk_rank_load *helper = &job->listed[job->listed_count + i];
        if (lk_both_directions(helper->load.bytes) > fmax(most_bytes, HOUSEKEEPING_BYTES) &&
            lk_io_time(&helper->load) > lk_io_time(&job->slowest_io.load))
            job->slowest_io = *helper;
        lk_load_add(&job->helpers, &helper->load, 1);
    }
    lk_load_add(&job->total, &job->helpers, 1);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        job->total.bytes[direction] = round(job->total.bytes[direction]);
}

static void compare_ranks(struct lk_job_summary *job)
{
    job->rank_limit = job->ranks = MAX(job->ranks, (int64_t)job->listed_count);
    int64_t unlisted = job->ranks - (int64_t)job->listed_count;
    job->mean.rank = LK_UNKNOWN;
    job->unlisted.rank = job->ranks == 1 ? 0 : LK_UNKNOWN;
    job->slowest_io = job->slowest_mpi = job->listed_count ? job->listed[0] : job->unlisted;
    double most_bytes = unlisted ? lk_both_directions(job->unlisted.load.bytes) : 0;
    lk_load_add(&job->total, &job->unlisted.load, (double)unlisted);
    lk_load_add(&job->mean.load, &job->unlisted.load, (double)unlisted / (double)job->ranks);
    for (size_t i = 0; i < job->listed_count; i++) {
        const struct lk_rank_load *rank = &job->listed[i];
        if (lk_io_time(&rank->load) > lk_io_time(&job->slowest_io.load))
            job->slowest_io = *rank;
        if (rank->load.mpi > job->slowest_mpi.load.mpi)
            job->slowest_mpi = *rank;
        most_bytes = fmax(most_bytes, lk_both_directions(rank->load.bytes));
        lk_load_add(&job->total, &rank->load, 1);
        lk_load_add(&job->mean.load, &rank->load, 1 / (double)job->ranks);
    }

    job->active_ranks = is_active(job, &job->unlisted.load, most_bytes) ? unlisted : 0;
    for (size_t i = 0; i < job->listed_count; i++)
        job->active_ranks += is_active(job, &job->listed[i].load, most_bytes);
    if (!job->has_io_time && !job->has_bytes)
        job->active_ranks = LK_UNKNOWN;
    add_helpers(job, most_bytes);
    if (!job->has_ranks && job->ranks > 1)
        job->slowest_io = job->slowest_mpi = job->mean = (struct lk_rank_load){LK_UNKNOWN, .load = job->total};
    for (size_t i = 0; i < job->listed_count + job->helper_count; i++)
        lk_estimate_rank(job, &job->listed[i]);
    lk_estimate_rank(job, &job->unlisted);
    lk_estimate_rank(job, &job->slowest_io);
    lk_estimate_rank(job, &job->slowest_mpi);
    lk_estimate_rank(job, &job->mean);
    job->io_time = lk_elapsed_io(&job->slowest_io.elapsed);
    job->mpi_time = job->slowest_mpi.elapsed.seconds[LK_TIME_MPI];
}

static void add_interface_times(struct lk_summary *summary, const struct lk_job_summary *job)
{
    for (int i = 0; i < LK_INTERFACE_COUNT; i++) {
        double most = 0;
        for (size_t rank = 0; job->uses[i] && rank < job->listed_count + job->helper_count; rank++)
            most = fmax(most, job->listed[rank].interface_seconds[i]);
        summary->interfaces[i].is_used |= job->uses[i];
        if (job->unlisted.interface_seconds[i] + most > 0)
            lk_add_known(&summary->interfaces[i].seconds, job->unlisted.interface_seconds[i] + most);
    }
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct lk_rank_load *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->rank, b->rank);
}

void lk_compare_ranks(struct lk_summary *summary)
{
    lk_index_free(&summary->ranks.keys);
    LK_SORT(summary->ranks.items, struct lk_rank_load, by_job_and_rank);
    LK_EACH(struct lk_rank_load, rank, summary->ranks.items) {
        struct lk_job_summary *job = &summary->jobs[rank->job];
        job->listed = job->listed ?: rank;
        if (job->has_known_ranks && rank->rank >= job->ranks) {
            job->helper_count++;
        } else {
            job->listed_count++;
            lk_load_add(&rank->load, &job->unlisted.load, 1);
        }
    }
    for (size_t i = 0; i < summary->job_count; i++) {
        add_interface_times(summary, &summary->jobs[i]);
        compare_ranks(&summary->jobs[i]);
    }
}

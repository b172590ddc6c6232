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

const struct lk_rank_load *lk_listed_rank(const struct lk_job_summary *job, int64_t rank)
{
    size_t at = LK_LOWER_BOUND(i, 0, job->listed_count, job->listed[i].rank < rank);
    return at < job->listed_count && job->listed[at].rank == rank ? &job->listed[at] : NULL;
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

static double io_time_of(const struct lk_rank_load *rank)
{
    return lk_or_zero(lk_elapsed_io(&rank->elapsed));
}

/* Ranks whose estimates have both reached the length of the run are told apart by their sums. */
static bool has_more_io(const struct lk_rank_load *a, const struct lk_rank_load *b)
{
    return fabs(io_time_of(a) - io_time_of(b)) > 1e-9 ? io_time_of(a) > io_time_of(b)
                                                      : lk_io_time(&a->load) > lk_io_time(&b->load);
}

static bool is_active(const struct lk_load *load, double most_time, double most_bytes)
{
    double time = lk_io_time(load), bytes = lk_both_directions(load->bytes);
    return (time > 0 && time >= ACTIVE_SHARE * most_time) || (bytes > 0 && bytes >= ACTIVE_SHARE * most_bytes);
}

/* Returns the most bytes that any rank has. */
static double count_active_ranks(struct lk_job_summary *job)
{
    int64_t unlisted = job->ranks - (int64_t)job->listed_count;
    double most_time = unlisted ? lk_io_time(&job->unlisted.load) : 0;
    double most_bytes = unlisted ? lk_both_directions(job->unlisted.load.bytes) : 0;
    for (size_t i = 0; i < job->listed_count; i++) {
        most_time = fmax(most_time, lk_io_time(&job->listed[i].load));
        most_bytes = fmax(most_bytes, lk_both_directions(job->listed[i].load.bytes));
    }
    job->active_ranks = is_active(&job->unlisted.load, most_time, most_bytes) ? unlisted : 0;
    for (size_t i = 0; i < job->listed_count; i++)
        job->active_ranks += is_active(&job->listed[i].load, most_time, most_bytes);
    if (!job->has_io_time && !job->has_bytes)
        job->active_ranks = LK_UNKNOWN;
    return most_bytes;
}

/* A launcher's housekeeping must not pass for the program's I/O, but a script's copying is worth the headline. */
static void add_helpers(struct lk_summary *summary, struct lk_job_summary *job, double most_bytes)
{
    struct lk_rank_load *helpers = job->listed + job->listed_count;
    for (size_t i = 0; i < job->helper_count; i++) {
        lk_account_rank(summary, job, &helpers[i]);
        lk_load_add(&job->helpers, &helpers[i].load, 1);
    }
    lk_load_add(&job->total, &job->helpers, 1);
    if (lk_both_directions(job->helpers.bytes) <= fmax(most_bytes, HOUSEKEEPING_BYTES))
        return;
    struct lk_rank_load all = lk_account_together(summary, job, helpers, job->helper_count, &job->helpers);
    all.rank = helpers->rank;
    if (has_more_io(&all, &job->slowest_io))
        job->slowest_io = all;
}

static void add_ranks(struct lk_job_summary *job, const struct lk_rank_load *rank, int64_t count)
{
    double share = (double)count / (double)job->ranks;
    lk_load_add(&job->total, &rank->load, (double)count);
    lk_load_add(&job->mean.load, &rank->load, share);
    lk_elapsed_add(&job->mean.elapsed, &rank->elapsed, share);
    lk_add_known(&job->mean.lifetime, rank->lifetime < 0 ? LK_UNKNOWN : share * rank->lifetime);
    if (has_more_io(rank, &job->slowest_io))
        job->slowest_io = *rank;
    if (rank->elapsed.seconds[LK_TIME_MPI] > job->slowest_mpi.elapsed.seconds[LK_TIME_MPI])
        job->slowest_mpi = *rank;
}

static void compare_ranks(struct lk_summary *summary, struct lk_job_summary *job)
{
    job->ranks = MAX(job->ranks, (int64_t)job->listed_count);
    job->rank_limit = MAX(job->rank_limit, job->ranks);
    job->unlisted.rank = LK_UNKNOWN;
    lk_account_rank(summary, job, &job->unlisted);
    job->unlisted.rank = job->rank_limit == 1 ? 0 : LK_UNKNOWN;
    for (size_t i = 0; i < job->listed_count; i++)
        lk_account_rank(summary, job, &job->listed[i]);

    job->mean = (struct lk_rank_load){LK_UNKNOWN, .elapsed = lk_unknown_elapsed, .lifetime = LK_UNKNOWN};
    job->slowest_io = job->slowest_mpi = job->listed_count ? job->listed[0] : job->unlisted;
    for (size_t i = 0; i < job->listed_count; i++)
        add_ranks(job, &job->listed[i], 1);
    if (job->ranks > (int64_t)job->listed_count)
        add_ranks(job, &job->unlisted, job->ranks - (int64_t)job->listed_count);
    double most_bytes = count_active_ranks(job);
    if (job->helper_count)
        add_helpers(summary, job, most_bytes);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++)
        job->total.bytes[direction] = round(job->total.bytes[direction]);
    if (!job->has_ranks && job->ranks > 1) {
        job->mean = lk_account_together(summary, job, job->listed, job->listed_count, &job->total);
        job->slowest_io = job->slowest_mpi = job->mean;
    }
    job->io_time = lk_elapsed_io(&job->slowest_io.elapsed);
    job->mpi_time = job->slowest_mpi.elapsed.seconds[LK_TIME_MPI];
}

static void add_interface_times(struct lk_summary *summary, const struct lk_job_summary *job)
{
    for (int i = 0; i < LK_INTERFACE_COUNT; i++) {
        double most = job->unlisted.interface_seconds[i], summed = most * (double)job->ranks;
        for (size_t rank = 0; job->uses[i] && rank < job->listed_count + job->helper_count; rank++) {
            most = fmax(most, job->unlisted.interface_seconds[i] + job->listed[rank].interface_seconds[i]);
            summed += job->listed[rank].interface_seconds[i];
        }
        summary->interfaces[i].is_used |= job->uses[i];
        if (most > 0)
            lk_add_known(&summary->interfaces[i].seconds, lk_or_zero(lk_io_at_stake(job, summed, most)));
    }
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct lk_rank_load *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->rank, b->rank);
}

void lk_compare_ranks(struct lk_summary *summary)
{
    lk_sort_file_spans(summary);
    lk_index_free(&summary->ranks.keys);
    LK_SORT(summary->ranks.items, struct lk_rank_load, by_job_and_rank);
    LK_EACH(struct lk_rank_load, rank, summary->ranks.items) {
        struct lk_job_summary *job = &summary->jobs[rank->job];
        job->listed = job->listed ?: rank;
        if (lk_is_helper(job, rank->rank)) {
            job->helper_count++;
        } else {
            job->listed_count++;
            lk_load_add(&rank->load, &job->unlisted.load, 1);
        }
    }
    for (size_t i = 0; i < summary->job_count; i++) {
        compare_ranks(summary, &summary->jobs[i]);
        add_interface_times(summary, &summary->jobs[i]);
    }
}

/* Each rank's load, and from those each job's slowest ranks. */
#include "base/order.h"
#include "report/summary/evidence.h"

#include <stdlib.h>
#include <sys/param.h>

#define ACTIVE_PART 0.01
#define HOUSEKEEPING_BYTES 0x1p20

struct lk_rank *lk_rank_of(struct lk_summary *summary, size_t job, int64_t rank)
{
    struct lk_evidence *evidence = summary->evidence;
    if (rank < 0)
        return &evidence->jobs[job].even;
    return lk_entry(evidence, &evidence->rank_numbers, &evidence->ranks, lk_key_pair(job, (uint64_t)rank),
                    &(struct lk_rank){.job = job, .rank = rank}, sizeof(struct lk_rank));
}

void lk_load_add(struct lk_load *total, const struct lk_load *part, double times)
{
    total->metadata += times * part->metadata;
    total->mpi += times * part->mpi;
    for (int side = 0; side < LK_SIDES; side++) {
        total->transfer[side] += times * part->transfer[side];
        total->bytes[side] += times * part->bytes[side];
    }
}

double lk_rest_time(const struct lk_job_summary *job, const struct lk_load *load)
{
    return job->run_time < 0 ? LK_UNKNOWN : fmax(0, job->run_time - lk_io_time(load) - load->mpi);
}

struct lk_load lk_mean_load(const struct lk_job_summary *job)
{
    struct lk_load mean = {0};
    lk_load_add(&mean, &job->other, (double)(job->ranks - (int64_t)job->listed_count) / (double)job->ranks);
    for (size_t i = 0; i < job->listed_count; i++)
        lk_load_add(&mean, &job->listed[i].load, 1 / (double)job->ranks);
    return mean;
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct lk_rank *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->rank, b->rank);
}

static bool is_active(const struct lk_job_summary *job, const struct lk_load *load, double most_bytes)
{
    double time = lk_io_time(load), bytes = lk_both_sides(load->bytes);
    return (time > 0 && time >= ACTIVE_PART * lk_io_time(&job->slowest_io.load)) ||
           (bytes > 0 && bytes >= ACTIVE_PART * most_bytes);
}

/* A launcher's housekeeping must not pass for the program's I/O, but a script's copying is worth the headline. */
static void add_helpers(struct lk_job_summary *job, double most_bytes)
{
    for (size_t i = 0; i < job->helper_count; i++) {
        const struct lk_rank_load *helper = &job->listed[job->listed_count + i];
        double bytes = lk_both_sides(helper->load.bytes);
        if (bytes > fmax(most_bytes, HOUSEKEEPING_BYTES) &&
            lk_io_time(&helper->load) > lk_io_time(&job->slowest_io.load))
            job->slowest_io = *helper;
        lk_load_add(&job->helpers, &helper->load, 1);
    }
    lk_load_add(&job->total, &job->helpers, 1);
    for (int side = 0; side < LK_SIDES; side++)
        job->total.bytes[side] = round(job->total.bytes[side]);
}

static void compare_ranks(struct lk_job_summary *job)
{
    int64_t others = job->ranks - (int64_t)job->listed_count;
    struct lk_rank_load first = {job->ranks == 1 ? 0 : LK_UNKNOWN, job->other};
    if (job->listed_count)
        first = job->listed[0];
    job->slowest_io = job->slowest_mpi = first;
    double most_bytes = others ? lk_both_sides(job->other.bytes) : 0;
    lk_load_add(&job->total, &job->other, (double)others);
    for (size_t i = 0; i < job->listed_count; i++) {
        const struct lk_rank_load *rank = &job->listed[i];
        if (lk_io_time(&rank->load) > lk_io_time(&job->slowest_io.load))
            job->slowest_io = *rank;
        if (rank->load.mpi > job->slowest_mpi.load.mpi)
            job->slowest_mpi = *rank;
        most_bytes = fmax(most_bytes, lk_both_sides(rank->load.bytes));
        lk_load_add(&job->total, &rank->load, 1);
    }

    job->active_ranks = is_active(job, &job->other, most_bytes) ? others : 0;
    for (size_t i = 0; i < job->listed_count; i++)
        job->active_ranks += is_active(job, &job->listed[i].load, most_bytes);
    add_helpers(job, most_bytes);
}

/* Takes the job's ranks from `next` on, and returns where those of the next job begin. */
static size_t settle_job(struct lk_summary *summary, size_t number, size_t next)
{
    struct lk_evidence *evidence = summary->evidence;
    struct lk_job_summary *job = &summary->jobs[number];
    const struct lk_rank *ranks = LK_ITEMS(evidence->ranks, struct lk_rank), *even = &evidence->jobs[number].even;
    double surplus[LK_INTERFACES] = {0};
    job->other = even->load;
    job->listed = LK_ITEMS(evidence->loads, struct lk_rank_load) + next;
    for (; next < LK_ITEM_COUNT(evidence->ranks, struct lk_rank) && ranks[next].job == number; next++) {
        bool is_helper = evidence->jobs[number].first_helper && ranks[next].rank >= job->ranks;
        struct lk_rank_load *listed = &job->listed[job->listed_count + job->helper_count];
        *(is_helper ? &job->helper_count : &job->listed_count) += 1;
        *listed = (struct lk_rank_load){ranks[next].rank, .load = is_helper ? (struct lk_load){.mpi = 0} : even->load};
        lk_load_add(&listed->load, &ranks[next].load, 1);
        for (int i = 0; i < LK_INTERFACES; i++)
            surplus[i] = fmax(surplus[i], ranks[next].seconds[i]);
    }
    for (int i = 0; i < LK_INTERFACES; i++) {
        summary->interfaces[i].is_used |= job->uses[i];
        if (even->seconds[i] + surplus[i] > 0)
            lk_add_known(&summary->interfaces[i].seconds, even->seconds[i] + surplus[i]);
    }
    job->ranks = MAX(job->ranks, (int64_t)job->listed_count);
    compare_ranks(job);
    return next;
}

void lk_settle_ranks(struct lk_summary *summary)
{
    struct lk_evidence *evidence = summary->evidence;
    size_t count = LK_ITEM_COUNT(evidence->ranks, struct lk_rank), next = 0;
    if (count)
        qsort(evidence->ranks.bytes, count, sizeof(struct lk_rank), by_job_and_rank);
    evidence->failed |= !lk_buffer_add(&evidence->loads, NULL, (count + 1) * sizeof(struct lk_rank_load));
    for (size_t job = 0; job < summary->job_count && !evidence->failed; job++)
        next = settle_job(summary, job, next);
    lk_buffer_free(&evidence->ranks);
    lk_index_free(&evidence->rank_numbers);
}

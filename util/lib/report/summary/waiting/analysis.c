/* Finds the ranks and whom they depend on, runs the methods, and takes the best result for each job. */
#include "report/summary/waiting/analysis.h"

#include "base/order.h"
#include "format/hash.h"
#include "query/catalog.h"

#include <sys/param.h>

enum { MAX_MOMENTS = 4096, MIN_MOMENTS = 256, MAX_RANK_MOMENTS = 4 << 20 };

/*
 * The samples are preferred, since they tell when; but a lower bound from sums that is well above them is right.
 * MPI_Finalize gives no such bound, as each rank goes on to shut down by itself.
 */
#define LEAST_SHARE_OF_SUMS 0.9
#define MAIN_SHARE 0.75

void lk_blame_rank(struct lk_waiting_analysis *analysis, enum lk_waiting_source source, uint32_t waiter, uint32_t cause,
                   double seconds, double time)
{
    const struct lk_mpi_rank *rank = lk_mpi_rank_at(analysis, waiter);
    time -= rank->offset;
    struct lk_blame fresh = {rank->job, cause, source, .first = time, .last = time};
    struct lk_blame *blame = lk_map_entry(
        &analysis->blames, lk_key_pair(rank->job * LK_WAITING_SOURCES + source, cause), &fresh, sizeof fresh);
    if (!lk_analysis_check(analysis, blame))
        return;
    blame->seconds += seconds;
    blame->time_sum += seconds * time;
    blame->square_sum += seconds * time * time;
    blame->first = fmin(blame->first, time);
    blame->last = fmax(blame->last, time);
}

void lk_choose_moments(const struct lk_waiting_analysis *analysis, struct lk_mpi_world *world, double origin,
                       double step)
{
    double start = INFINITY, end = -INFINITY;
    for (uint32_t i = world->first; i < world->first + world->count; i++) {
        start = fmin(start, lk_mpi_rank_at(analysis, i)->start);
        end = fmax(end, lk_mpi_rank_at(analysis, i)->end);
    }
    uint32_t most = MAX(MIN(MAX_RANK_MOMENTS / world->count, MAX_MOMENTS), MIN_MOMENTS);
    world->step = step * ceil((end - start) / step / most);
    world->origin = origin + ceil((start - origin) / step) * step;
    double moments = floor((end - world->origin) / world->step) + 1;
    world->moments = world->step > 0 && moments >= 1 && moments <= most + 1 ? (uint32_t)moments : 0;
}

static double seconds_between(const struct lk_jobs_row *earlier, const struct lk_jobs_row *later)
{
    return (double)later->start_sec - (double)earlier->start_sec +
           ((double)later->start_nsec - (double)earlier->start_nsec) / 1e9;
}

static int by_world_and_rank(const void *left, const void *right)
{
    const struct lk_mpi_rank *a = left, *b = right;
    return LK_COMPARE(a->world, b->world) ?: LK_COMPARE(a->rank, b->rank) ?: LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->process, b->process);
}

/* At first, a rank's `world` is the job that stands for it. */
static void list_ranks(struct lk_waiting_analysis *analysis, const size_t *worlds, struct lk_buffer *found)
{
    struct lk_summary *summary = analysis->summary;
    struct lk_records *records = &summary->records;
    for (lk_records_start(records, LK_TABLE(mpi_ranks)); lk_records_next(records);) {
        const struct lk_processes_row *process =
            lk_catalog_process(&summary->log->catalog, records->job->job, lk_records_cell(records, LK_COL_PROCESS).i);
        if (!process || records->rank < 0)
            continue;
        size_t world = worlds[records->job_index];
        double offset = seconds_between(summary->jobs[world].row, records->job);
        struct lk_mpi_rank rank = {world,
                                   records->job_index,
                                   records->rank,
                                   process->process,
                                   .host = lk_name_id(process->host ?: ""),
                                   offset,
                                   offset + process->start,
                                   offset + process->end,
                                   .mpi_time = LK_UNKNOWN};
        lk_analysis_check(analysis, lk_buffer_add(found, &rank, sizeof rank));
    }
    LK_SORT(*found, struct lk_mpi_rank, by_world_and_rank);
}

static void add_rank(struct lk_waiting_analysis *analysis, struct lk_mpi_rank rank, bool begins_world)
{
    const struct lk_job_summary *job = &analysis->summary->jobs[rank.job];
    uint32_t index = (uint32_t)LK_ITEM_COUNT(analysis->ranks, struct lk_mpi_rank);
    if (begins_world &&
        !lk_analysis_check(analysis, lk_buffer_add(&analysis->worlds, &(struct lk_mpi_world){.first = index},
                                                   sizeof(struct lk_mpi_world))))
        return;
    rank.world = LK_ITEM_COUNT(analysis->worlds, struct lk_mpi_world) - 1;
    uint64_t rank_key = lk_key_pair(rank.world, (uint64_t)rank.rank),
             process_key = lk_key_pair(rank.job, (uint64_t)rank.process);
    /* Only a damaged log gives a rank or a process twice. */
    if (lk_index_find(&analysis->by_rank, rank_key) >= 0 || lk_index_find(&analysis->by_process, process_key) >= 0 ||
        !lk_analysis_check(analysis, lk_index_add(&analysis->by_rank, rank_key) >= 0 &&
                                         lk_index_add(&analysis->by_process, process_key) >= 0 &&
                                         lk_buffer_add(&analysis->ranks, &rank, sizeof rank)))
        return;
    struct lk_mpi_world *world = lk_world_of_rank(analysis, index);
    world->count++;
    world->has_several_hosts |= rank.host != lk_mpi_rank_at(analysis, world->first)->host;
    world->is_cut |= job->is_cut;
    world->lacks_events |=
        lk_catalog_process(&analysis->summary->log->catalog, job->row->job, rank.process)->dropped_events > 0;
}

static void find_ranks(struct lk_waiting_analysis *analysis, const size_t *worlds)
{
    struct lk_records *records = &analysis->summary->records;
    struct lk_buffer found = {0};
    list_ranks(analysis, worlds, &found);
    size_t world = SIZE_MAX;
    LK_EACH(const struct lk_mpi_rank, rank, found) {
        if (!records->status)
            add_rank(analysis, *rank, rank->world != world);
        world = rank->world;
    }
    lk_buffer_free(&found);
    for (lk_records_start(records, LK_TABLE(elapsed)); lk_records_next(records);) {
        uint32_t rank = lk_mpi_rank_of_row(analysis);
        if (rank != LK_NO_INDEX)
            lk_mpi_rank_at(analysis, rank)->mpi_time = LK_AMOUNT(records, elapsed, mpi_time);
    }
    LK_EACH(const struct lk_thread_call, call, analysis->summary->in_flight.calls) {
        ssize_t rank = lk_index_find(&analysis->by_process, lk_key_pair(call->job, (uint64_t)call->process->process));
        if (rank >= 0 && call->is_stuck)
            lk_mpi_rank_at(analysis, (size_t)rank)->stuck_time = call->seconds;
    }
}

/* A peer that the log lacks, as after a selection, is left out. */
static void add_dependency(struct lk_waiting_analysis *analysis, struct lk_dependency dependency, int64_t peer)
{
    dependency.waiter = lk_mpi_rank_of_row(analysis);
    if (dependency.waiter == LK_NO_INDEX || !(dependency.seconds > 0) || !isfinite(dependency.seconds))
        return;
    dependency.peer = peer < 0 ? LK_NO_INDEX : lk_mpi_peer_of(analysis, dependency.waiter, peer);
    if (peer < 0 || (dependency.peer != LK_NO_INDEX && dependency.peer != dependency.waiter))
        lk_analysis_check(analysis, lk_buffer_add(&analysis->dependencies, &dependency, sizeof dependency));
}

static int by_waiter(const void *left, const void *right)
{
    const struct lk_dependency *a = left, *b = right;
    return LK_COMPARE(a->waiter, b->waiter) ?: LK_COMPARE(a->peer, b->peer) ?: LK_COMPARE(a->members, b->members);
}

/* The group of a call that never returned is taken to be the whole world. */
static void find_dependencies(struct lk_waiting_analysis *analysis)
{
    struct lk_records *records = &analysis->summary->records;
    for (lk_records_start(records, LK_TABLE(mpi_waits)); lk_records_next(records);) {
        int64_t peer = LK_CELL(records, mpi_waits, peer).i;
        add_dependency(analysis,
                       (struct lk_dependency){.members = peer < 0 ? LK_CELL(records, mpi_waits, members).u : 0,
                                              .function = LK_CELL(records, mpi_waits, function).u,
                                              .site = LK_CELL(records, mpi_waits, site).u,
                                              .collectives = LK_AMOUNT(records, mpi_waits, collectives),
                                              .seconds = LK_AMOUNT(records, mpi_waits, time)},
                       peer);
    }
    for (lk_records_start(records, LK_TABLE(calls_in_flight)); lk_records_next(records);) {
        double seconds = LK_CELL(records, calls_in_flight, end).f - LK_CELL(records, calls_in_flight, start).f;
        /* Polls have returned, so their time is among the waits above. */
        if (LK_CELL(records, calls_in_flight, waits_to).i > LEKHA_WAITS_FOR_FILE &&
            LK_CELL(records, calls_in_flight, polls).i <= 0)
            add_dependency(analysis, (struct lk_dependency){.seconds = seconds},
                           LK_CELL(records, calls_in_flight, peer).i);
    }
    LK_SORT(analysis->dependencies, struct lk_dependency, by_waiter);
}

/* Sums over the ranks of one job. */
struct job_totals {
    double ranks, mpi_time, paired_time, in_finalize, waiting[LK_WAITING_SOURCES];
    bool lacks_elapsed;
    enum lk_waiting_source estimate, blame_source;
    double caused; /* The mean waiting for late ranks, which leaves out that in a deadlock. */
    double blamed, listed;
};

static void add_up_ranks(const struct lk_waiting_analysis *analysis, struct job_totals *jobs)
{
    LK_EACH(struct lk_mpi_rank, rank, analysis->ranks) {
        struct job_totals *job = &jobs[rank->job];
        job->ranks++;
        job->mpi_time += lk_or_zero(rank->mpi_time);
        job->paired_time += rank->paired_time;
        job->in_finalize += rank->in_finalize;
        job->lacks_elapsed |= rank->mpi_time < 0;
        for (int source = 0; source < LK_WAITING_SOURCES; source++) {
            rank->waiting[source] = fmin(rank->waiting[source], lk_or_zero(rank->mpi_time));
            job->waiting[source] += rank->waiting[source];
        }
    }
}

/* The time of calls that the trace cannot pair is waiting as far as the estimate exceeds what the trace has found. */
static void split_time(const struct lk_waiting_analysis *analysis, struct job_totals *jobs)
{
    struct lk_summary *summary = analysis->summary;
    for (size_t i = 0; i < LK_ITEM_COUNT(analysis->ranks, struct lk_mpi_rank); i++) {
        const struct lk_mpi_rank *rank = lk_mpi_rank_at(analysis, i);
        struct job_totals *job = &jobs[rank->job];
        struct lk_communication *result = &summary->jobs[rank->job].communication;
        if (job->lacks_elapsed || lk_world_of_rank(analysis, i)->count < 2 || summary->jobs[rank->job].lacks_ranks)
            continue;
        bool has_samples = job->waiting[LK_WAITING_FROM_SAMPLES] >=
                           LEAST_SHARE_OF_SUMS * (job->waiting[LK_WAITING_FROM_SUMS] - job->in_finalize);
        job->estimate = has_samples ? LK_WAITING_FROM_SAMPLES : LK_WAITING_FROM_SUMS;
        double traced = rank->waiting[LK_WAITING_FROM_TRACE], unpaired = lk_or_zero(rank->mpi_time - rank->paired_time);
        double waiting =
            fmin(traced + fmin(unpaired, lk_or_zero(rank->waiting[job->estimate] - traced)), rank->mpi_time);
        result->source = job->paired_time > job->mpi_time / 2 ? LK_WAITING_FROM_TRACE : job->estimate;
        job->caused += waiting / job->ranks;
        double deadlocked = lk_or_zero(fmin(rank->stuck_time, rank->mpi_time) - waiting);
        waiting += deadlocked;
        result->deadlocked += deadlocked / job->ranks;
        result->waiting += waiting / job->ranks;
        result->transfer += (rank->mpi_time - waiting) / job->ranks;
        job->blame_source =
            2 * job->waiting[LK_WAITING_FROM_TRACE] > job->caused * job->ranks ? LK_WAITING_FROM_TRACE : job->estimate;
    }
}

static int by_falling_seconds(const void *left, const void *right)
{
    const struct lk_blame *a = left, *b = right;
    return LK_COMPARE(b->seconds, a->seconds) ?: LK_COMPARE(a->rank, b->rank);
}

/* The period is that of an even spread with the same mean and variance, so that a few stray moments barely widen it. */
static struct lk_late_rank describe_late_rank(const struct lk_waiting_analysis *analysis, const struct lk_blame *blame,
                                              double scale)
{
    const struct lk_mpi_rank *rank = lk_mpi_rank_at(analysis, blame->rank);
    double mean = blame->time_sum / blame->seconds;
    double reach = sqrt(3 * lk_or_zero(blame->square_sum / blame->seconds - mean * mean));
    bool has_period = isfinite(mean + reach);
    return (struct lk_late_rank){rank->rank, rank->job, blame->seconds * scale,
                                 has_period ? lk_or_zero(fmax(blame->first, mean - reach)) : LK_UNKNOWN,
                                 has_period ? lk_or_zero(fmin(blame->last, mean + reach)) : LK_UNKNOWN};
}

static void name_late_ranks(struct lk_waiting_analysis *analysis, struct job_totals *jobs)
{
    LK_SORT(analysis->blames.items, struct lk_blame, by_falling_seconds);
    LK_EACH(const struct lk_blame, blame, analysis->blames.items)
        if (blame->source == jobs[blame->job].blame_source)
            jobs[blame->job].blamed += blame->seconds;
    LK_EACH(const struct lk_blame, blame, analysis->blames.items) {
        struct job_totals *job = &jobs[blame->job];
        struct lk_communication *result = &analysis->summary->jobs[blame->job].communication;
        if (blame->source != job->blame_source || blame->seconds <= 0 || job->caused <= 0)
            continue;
        result->main_late_ranks += job->listed < MAIN_SHARE * job->blamed;
        job->listed += blame->seconds;
        if (result->late_count < LK_MAX_LATE_RANKS)
            result->late[result->late_count++] = describe_late_rank(analysis, blame, job->caused / job->blamed);
    }
}

void lk_split_mpi_time(struct lk_summary *summary, const size_t *worlds)
{
    if (!lekha_has_rows(summary->log, LK_TABLE(mpi_ranks)) || !lekha_has_rows(summary->log, LK_TABLE(elapsed)))
        return;
    struct lk_waiting_analysis analysis = {.summary = summary};
    struct job_totals *jobs = calloc(summary->job_count + 1, sizeof *jobs);
    find_ranks(&analysis, worlds);
    find_dependencies(&analysis);
    if (lk_analysis_check(&analysis, jobs) && !summary->records.status && analysis.dependencies.size) {
        lk_waiting_from_sums(&analysis);
        lk_waiting_from_samples(&analysis);
        lk_waiting_from_trace(&analysis);
        add_up_ranks(&analysis, jobs);
        split_time(&analysis, jobs);
        name_late_ranks(&analysis, jobs);
    }
    free(jobs);
    lk_buffer_free(&analysis.ranks);
    lk_buffer_free(&analysis.worlds);
    lk_buffer_free(&analysis.dependencies);
    lk_index_free(&analysis.by_process);
    lk_index_free(&analysis.by_rank);
    lk_map_free(&analysis.blames);
}

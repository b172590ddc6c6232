/* Adds jobs up to components, and to the total. */
#include "base/order.h"
#include "format/hash.h"
#include "query/catalog.h"
#include "report/summary/aggregates.h"

#include <string.h>
#include <sys/param.h>

/* The times of one job, or of those coupled jobs of a launch that are in one component or in the total. */
struct run_times {
    struct lk_component_summary *owner;
    int64_t start; /* That of its first job, as in a period. */
    double run_time, io_time, mpi_time, ranks;
    struct lk_elapsed elapsed; /* Summed over the ranks. */
    uint64_t script;           /* The key of the script that started it, in `scripts`; or 0. */
};

/* The first job of one of our runs, if it has no ranks. The later jobs of that run are those that it waited for. */
struct script {
    int64_t end;
    double idle_time; /* Its waiting, less what later jobs have already accounted for. */
};

/* What ties jobs together. The keys of the last two maps include the component or total that is being added up. */
struct job_ties {
    struct lk_map run_ids;  /* For the number of each of our jobs, a hash of its run's id. */
    struct lk_map launches; /* Of struct run_times. */
    struct lk_map scripts;  /* Of struct script. */
};

/* The ranks over which the workflow summary takes its means. */
static double timed_ranks(const struct lk_job_summary *job)
{
    return job->has_timers ? (double)job->seen_ranks : job->has_ranks ? (double)job->ranks : 1;
}

/* ADIOS's part of the time is that of the sums: first of the time in I/O, and then of the rest. */
static void make_activity_elapsed(struct lk_job_summary *job)
{
    struct lk_activity_totals *activity = &job->activity;
    double scale = timed_ranks(job) * LK_MICROSECONDS, lifetime = scale * lk_or_zero(job->mean.lifetime);
    double io = scale * lk_or_zero(lk_elapsed_io(&job->mean.elapsed));
    double mpi = scale * lk_or_zero(job->mean.elapsed.seconds[LK_TIME_MPI]);
    double summed = fmax(lk_io_time(&job->total) * LK_MICROSECONDS, activity->io_time);
    /* Recorded calls of ADIOS2 are all I/O, though the sums have only the part that reached files. */
    if (job->uses[LK_INTERFACE_ADIOS])
        summed = activity->io_time + activity->adios_time;
    double in_files = fmin(activity->adios_time, summed - activity->io_time);
    double in_regions = activity->adios_time - in_files, rest = fmax(0, lifetime - io - mpi);
    in_files = in_files > 0 ? io * in_files / summed : 0;
    in_regions = lifetime > 0 ? fmin(in_regions, rest) : in_regions;
    activity->mpi_time = mpi;
    activity->io_time = io - in_files;
    activity->adios_time = in_files + in_regions;
    activity->other_time = fmax(0, rest - in_regions);
}

static void add_to_run(struct run_times *run, const struct lk_job_summary *job)
{
    double delay = run->start >= 0 && job->period.start > run->start ? (double)(job->period.start - run->start) : 0;
    if (job->run_time >= 0)
        run->run_time = fmax(run->run_time, delay / LK_MICROSECONDS + job->run_time);
    run->io_time = fmax(run->io_time, job->io_time);
    run->mpi_time = fmax(run->mpi_time, job->mpi_time);
    run->ranks += (double)job->ranks;
    lk_elapsed_add(&run->elapsed, &job->mean.elapsed, (double)job->ranks);
}

/* A script waits while the jobs that it started run, so that time must not count for both. */
static void remove_script_waiting(const struct run_times *run, struct job_ties *ties)
{
    struct script *script = run->script ? LK_MAP_FIND(ties->scripts, struct script, run->script) : NULL;
    if (!script || run->start < 0)
        return;
    double overlap = fmin(fmin(run->run_time, (double)(script->end - run->start) / LK_MICROSECONDS), script->idle_time);
    if (overlap <= 0)
        return;
    double *waiting = &run->owner->elapsed.seconds[LK_TIME_OTHER];
    script->idle_time -= overlap;
    run->owner->run_time -= overlap;
    *waiting = fmax(0, *waiting - overlap);
}

static void add_run(const struct run_times *run, struct job_ties *ties)
{
    struct lk_component_summary *owner = run->owner;
    struct lk_elapsed mean = lk_unknown_elapsed;
    lk_elapsed_add(&mean, &run->elapsed, 1 / run->ranks);
    if (run->run_time >= 0)
        mean.seconds[LK_TIME_OTHER] =
            fmax(0, run->run_time - lk_or_zero(lk_elapsed_sum(&mean, LK_TIME_READING, LK_TIME_CPU_WAIT)));
    lk_elapsed_add(&owner->elapsed, &mean, 1);
    lk_add_known(&owner->run_time, run->run_time);
    lk_add_known(&owner->io_time, run->io_time);
    lk_add_known(&owner->mpi_time, run->mpi_time);
    owner->runs++;
    remove_script_waiting(run, ties);
}

/* Returns the key of the script that started the job, or 0. The first job of a run is noted as its script. */
static uint64_t find_script(const struct lk_component_summary *owner, const struct lk_job_summary *job,
                            struct job_ties *ties)
{
    const uint64_t *run = LK_MAP_FIND(ties->run_ids, uint64_t, (uint64_t)job->row->job);
    if (!run)
        return 0;
    uint64_t key = lk_key_pair(*run, (uintptr_t)owner);
    if (LK_MAP_FIND(ties->scripts, struct script, key))
        return key;
    if (!job->has_ranks && job->run_time > 0) {
        struct script script = {job->period.end, fmin(job->mean.elapsed.seconds[LK_TIME_OTHER], job->run_time)};
        lk_map_entry(&ties->scripts, key, &script, sizeof script);
    }
    return 0;
}

/* Jobs come in order of start. The times of coupled ones wait in `launches` until all have come. */
static void add_times(struct lk_component_summary *owner, const struct lk_job_summary *job, struct job_ties *ties)
{
    struct run_times own = {owner,
                            job->period.start,
                            LK_UNKNOWN,
                            LK_UNKNOWN,
                            LK_UNKNOWN,
                            0,
                            lk_unknown_elapsed,
                            find_script(owner, job, ties)};
    struct run_times *run =
        job->world ? lk_map_entry(&ties->launches, lk_key_pair(job->world, (uintptr_t)owner), &own, sizeof own) : &own;
    if (run)
        add_to_run(run, job);
    if (run == &own)
        add_run(run, ties);
    lk_add_known(&owner->summed_io_time, job->has_io_time ? lk_io_time(&job->total) : LK_UNKNOWN);
    lk_add_known(&owner->summed_mpi_time, job->has_mpi ? job->total.mpi : LK_UNKNOWN);
    owner->is_time_estimated |= job->is_time_estimated;
    owner->covers_whole_run |= job->covers_whole_run;
    owner->timed_ranks += timed_ranks(job);
    for (size_t field = 0; field < sizeof job->activity / sizeof(double); field++)
        ((union lk_cell *)&owner->activity)[field].f += ((const union lk_cell *)&job->activity)[field].f;
}

static void add_job(struct lk_component_summary *owner, const struct lk_job_summary *job, struct job_ties *ties)
{
    if (!owner->jobs++) {
        owner->first_job = job;
        owner->period.start = job->period.start;
    }
    owner->next_rank += MIN(MAX(job->row->nprocs, job->seen_ranks), INT32_MAX);
    if (!job->is_empty) {
        owner->ranks += job->ranks;
        owner->processes += job->has_timers ? job->seen_ranks : job->ranks;
        add_times(owner, job, ties);
    }
    for (int direction = 0; direction < LK_DIRECTIONS && job->has_bytes; direction++)
        lk_add_known(&owner->bytes[direction], job->total.bytes[direction]);

    struct lk_period *period = &owner->period;
    period->end = MAX(period->end, job->period.end);
    period->elapsed = MAX(period->elapsed, job->period.elapsed);
    if (period->start >= 0 && period->end >= period->start)
        period->elapsed = period->end - period->start;
}

/* An unknown start comes last. */
static int by_start(const void *left, const void *right)
{
    const struct lk_job_summary *a = *(struct lk_job_summary *const *)left, *b = *(struct lk_job_summary *const *)right;
    return LK_COMPARE((uint64_t)a->period.start, (uint64_t)b->period.start) ?: LK_COMPARE(a, b);
}

static struct lk_component_summary empty_component(const char *name)
{
    return (struct lk_component_summary){
        .name = name,
        .run_time = LK_UNKNOWN,
        .io_time = LK_UNKNOWN,
        .mpi_time = LK_UNKNOWN,
        .bytes = {LK_UNKNOWN, LK_UNKNOWN},
        .elapsed = lk_unknown_elapsed,
        .summed_io_time = LK_UNKNOWN,
        .summed_mpi_time = LK_UNKNOWN,
        .period = {LK_UNKNOWN, LK_UNKNOWN, LK_UNKNOWN},
    };
}

void lk_form_components(struct lk_summary *summary)
{
    struct lk_buffer order = {0};
    struct lk_index names = {0};
    struct job_ties ties = {0};
    LK_EACH_ROW(&summary->log->catalog, metadata, row)
        if (row->value && strcmp(row->key ?: "", "lekha_run") == 0)
            lk_map_entry(&ties.run_ids, (uint64_t)row->job, &(uint64_t){lk_name_id(row->value)}, sizeof(uint64_t));
    for (struct lk_job_summary *job = summary->jobs; job < summary->jobs + summary->job_count; job++) {
        job->period = lk_period_of(job);
        if (!job->has_timers)
            make_activity_elapsed(job);
        lk_records_check(&summary->records, lk_buffer_add(&order, &job, sizeof(void *)));
    }
    LK_SORT(order, void *, by_start);
    summary->total = empty_component(NULL);
    for (size_t i = 0; i < LK_ITEM_COUNT(order, void *); i++) {
        struct lk_job_summary *job = LK_ITEMS(order, struct lk_job_summary *)[i];
        ssize_t number = lk_index_add(&names, lk_name_id(lk_component_of(job->row)));
        if (!lk_records_check(&summary->records, number >= 0))
            break;
        struct lk_component_summary *component = &summary->components[number];
        if (!component->jobs)
            *component = empty_component(lk_component_of(job->row));
        job->component = (size_t)number;
        job->first_rank = component->next_rank;
        add_job(component, job, &ties);
        add_job(&summary->total, job, &ties);
    }
    LK_EACH(const struct run_times, run, ties.launches.items)
        add_run(run, &ties);
    lk_records_check(&summary->records,
                     !ties.run_ids.items.failed && !ties.launches.items.failed && !ties.scripts.items.failed);
    summary->component_count = names.count;
    /* A component whose start is unknown may have lasted longer than all the others together. */
    for (size_t i = 0; i < summary->component_count; i++)
        summary->total.period.elapsed = MAX(summary->total.period.elapsed, summary->components[i].period.elapsed);
    lk_map_free(&ties.run_ids);
    lk_map_free(&ties.launches);
    lk_map_free(&ties.scripts);
    lk_index_free(&names);
    lk_buffer_free(&order);
}

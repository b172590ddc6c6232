/* Adds jobs up to components, and to the total. */
#include "base/order.h"
#include "format/hash.h"
#include "query/catalog.h"
#include "report/summary/aggregates.h"

#include <sys/param.h>

/* The times of one job, or of those coupled jobs of a launch that are in one component or in the total. */
struct run_times {
    struct lk_component_summary *owner;
    int64_t start; /* That of its first job, as in a period. */
    double run_time, io_time, mpi_time, ranks;
    struct lk_elapsed elapsed; /* Summed over the ranks. */
    uint64_t script;           /* Its key in `scripts`; or 0. */
};

/* A script and the jobs that it started, as far as they are in one component or in the total. They may overlap. */
struct script_times {
    struct lk_component_summary *owner;
    size_t runs;
    int64_t end;                        /* The latest of its jobs so far. */
    double covered;                     /* The time during which any of them ran. */
    double run_time, io_time, mpi_time; /* Summed over the runs, as is `elapsed`. */
    double most_io_time, most_mpi_time; /* Of any one run. */
    struct lk_elapsed elapsed;
};

/* What ties jobs together. The keys of both maps include the component or total that is being added up. */
struct job_ties {
    struct lk_map launches; /* Of struct run_times. */
    struct lk_map scripts;  /* Of struct script_times. */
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

static struct script_times empty_script(struct lk_component_summary *owner)
{
    return (struct script_times){owner, .run_time = LK_UNKNOWN, LK_UNKNOWN, LK_UNKNOWN, .elapsed = lk_unknown_elapsed};
}

/*
 * Time during which several jobs ran counts once. It is taken from the waiting first, since that is what a script does
 * while its stages run, and then from the other classes alike.
 */
static void remove_overlap(struct script_times *script)
{
    double *seconds = script->elapsed.seconds, overlap = script->run_time - script->covered;
    if (script->runs < 2 || overlap <= 0)
        return;
    double waiting = lk_or_zero(seconds[LK_TIME_OTHER]), busy = script->run_time - waiting;
    double scale = busy > script->covered ? script->covered / busy : 1;
    for (enum lk_elapsed_class i = 0; i < LK_TIME_OTHER; i++)
        seconds[i] *= seconds[i] > 0 ? scale : 1;
    seconds[LK_TIME_OTHER] = fmax(0, waiting - overlap);
    script->run_time = script->covered;
    if (script->io_time > 0)
        script->io_time = fmin(fmax(scale * script->io_time, script->most_io_time), script->covered);
    if (script->mpi_time > 0)
        script->mpi_time = fmin(fmax(scale * script->mpi_time, script->most_mpi_time), script->covered);
}

static void add_script(struct script_times *script)
{
    struct lk_component_summary *owner = script->owner;
    remove_overlap(script);
    lk_elapsed_add(&owner->elapsed, &script->elapsed, 1);
    lk_add_known(&owner->run_time, script->run_time);
    lk_add_known(&owner->io_time, script->io_time);
    lk_add_known(&owner->mpi_time, script->mpi_time);
    owner->runs += script->runs;
}

static void add_run(const struct run_times *run, struct job_ties *ties)
{
    struct script_times own = empty_script(run->owner);
    struct script_times *script =
        (run->script ? LK_MAP_FIND(ties->scripts, struct script_times, run->script) : NULL) ?: &own;
    struct lk_elapsed mean = lk_unknown_elapsed;
    lk_elapsed_add(&mean, &run->elapsed, 1 / run->ranks);
    if (run->run_time >= 0)
        mean.seconds[LK_TIME_OTHER] =
            fmax(0, run->run_time - lk_or_zero(lk_elapsed_sum(&mean, LK_TIME_READING, LK_TIME_CPU_WAIT)));
    lk_elapsed_add(&script->elapsed, &mean, 1);
    lk_add_known(&script->run_time, run->run_time);
    lk_add_known(&script->io_time, run->io_time);
    lk_add_known(&script->mpi_time, run->mpi_time);
    script->most_io_time = fmax(script->most_io_time, run->io_time);
    script->most_mpi_time = fmax(script->most_mpi_time, run->mpi_time);
    script->runs++;
    if (script == &own)
        add_script(script);
}

/* Notes when the job ran among those of its script. Returns the script's key, or 0 if the job has none. */
static uint64_t join_script(struct lk_component_summary *owner, const struct lk_job_summary *job, struct job_ties *ties)
{
    if (!job->script || job->period.start < 0 || job->run_time < 0)
        return 0;
    uint64_t key = lk_key_pair(job->script, (uintptr_t)owner);
    struct script_times fresh = empty_script(owner), *script = lk_map_entry(&ties->scripts, key, &fresh, sizeof fresh);
    if (!script)
        return 0;
    if (script->end <= job->period.start)
        script->covered += job->run_time;
    else if (script->end < job->period.end)
        script->covered += (double)(job->period.end - script->end) / LK_MICROSECONDS;
    script->end = MAX(script->end, job->period.end);
    return key;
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
                            join_script(owner, job, ties)};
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
    LK_EACH(struct script_times, script, ties.scripts.items)
        add_script(script);
    lk_records_check(&summary->records, !ties.launches.items.failed && !ties.scripts.items.failed);
    summary->component_count = names.count;
    /* A component whose start is unknown may have lasted longer than all the others together. */
    for (size_t i = 0; i < summary->component_count; i++)
        summary->total.period.elapsed = MAX(summary->total.period.elapsed, summary->components[i].period.elapsed);
    lk_map_free(&ties.launches);
    lk_map_free(&ties.scripts);
    lk_index_free(&names);
    lk_buffer_free(&order);
}

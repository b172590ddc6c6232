/* The one account of elapsed time: from the processes' classes to those of ranks and jobs. */
#include "report/summary/elapsed.h"

#include "base/order.h"
#include "model/combine.h"
#include "query/views.h"

/* With less of a group's summed I/O than this, a selection of files has left some out. */
#define WHOLE_SHARE 0.98

const struct lk_elapsed lk_unknown_elapsed = {{[0 ... LK_TIME_CLASSES - 1] = LK_UNKNOWN}};

void lk_elapsed_add(struct lk_elapsed *total, const struct lk_elapsed *part, double factor)
{
    for (int i = 0; i < LK_TIME_CLASSES; i++)
        if (part->seconds[i] >= 0)
            lk_add_known(&total->seconds[i], factor * part->seconds[i]);
}

/* NULL if memory ran out. */
static struct lk_process_time *add_process(struct lk_summary *summary, const struct lk_job_summary *job,
                                           const struct lk_processes_row *row)
{
    struct lk_process_time fresh = {(size_t)(job - summary->jobs), row, .elapsed = lk_unknown_elapsed};
    if (lk_process_is_timed(row)) {
        fresh.start = job->is_cut ? fmax(row->start, job->window.from) : row->start;
        fresh.end = fmax(fresh.start, job->is_cut ? fmin(row->end, job->window.until) : row->end);
    }
    struct lk_process_time *process =
        lk_map_entry(&summary->process_times, lk_key_pair(fresh.job, (uint64_t)row->process), &fresh, sizeof fresh);
    lk_records_check(&summary->records, process && lk_rank_of(summary, fresh.job, row->rank));
    return process;
}

static void read_row(struct lk_summary *summary, struct lk_records *records)
{
    static const int columns[LK_TIME_CLASSES] = {
        LK_COL(elapsed, read_time),     LK_COL(elapsed, write_time),    LK_COL(elapsed, sync_time),
        LK_COL(elapsed, metadata_time), LK_COL(elapsed, mpi_time),      LK_COL(elapsed, startup_time),
        LK_COL(elapsed, cpu_time),      LK_COL(elapsed, cpu_wait_time), LK_COL(elapsed, other_time)};
    struct lk_job_summary *job = lk_current_job(summary);
    const struct lk_processes_row *row =
        lk_catalog_process(&summary->log->catalog, records->job->job, LK_CELL(records, elapsed, process).i);
    struct lk_process_time *process = row && row->rank >= 0 ? add_process(summary, job, row) : NULL;
    if (!process)
        return;
    for (int i = 0; i < LK_TIME_CLASSES; i++)
        lk_add_known(&process->elapsed.seconds[i], lk_amount(records, columns[i]));
    process->summed_io_time += lk_or_zero(LK_AMOUNT(records, elapsed, summed_io_time));
    process->has_elapsed = job->has_io_time = job->has_bytes = true;
    job->has_mpi |= process->elapsed.seconds[LK_TIME_MPI] > 0 && !summary->lacks_files;
    job->is_time_estimated = false;
}

static bool is_in_group(const struct lk_job_summary *job, int64_t rank)
{
    return job->has_shared_ranks || (!job->has_ranks && job->seen_ranks > 1) || lk_is_helper(job, rank);
}

static uint64_t pid_key(size_t job, const struct lk_processes_row *row, int64_t pid)
{
    return lk_key_pair(lk_key_text(job, row->host), (uint64_t)pid);
}

static void mark_parents(struct lk_summary *summary)
{
    struct lk_index parents = {0};
    LK_EACH(const struct lk_process_time, process, summary->process_times.items)
        lk_records_check(&summary->records,
                         lk_index_add(&parents, pid_key(process->job, process->row, process->row->parent_pid)) >= 0);
    LK_EACH(struct lk_process_time, process, summary->process_times.items)
        process->has_children = lk_index_find(&parents, pid_key(process->job, process->row, process->row->pid)) >= 0;
    lk_index_free(&parents);
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct lk_process_time *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->row->rank, b->row->rank) ?: LK_COMPARE(a->row, b->row);
}

void lk_read_elapsed(struct lk_summary *summary)
{
    struct lk_records *records = &summary->records;
    bool has_groups = false;
    LK_EACH_ROW(&summary->log->catalog, processes, row) {
        const struct lk_job_summary *job =
            row->rank >= 0 && lk_process_is_timed(row) ? lk_summary_job(summary, row->job) : NULL;
        if (job && !records->status) {
            add_process(summary, job, row);
            has_groups |= is_in_group(job, row->rank);
        }
    }
    for (lk_records_start(records, LK_TABLE(elapsed)); lk_records_next(records);)
        read_row(summary, records);
    if (has_groups) {
        lk_read_samples(summary, is_in_group);
        mark_parents(summary);
    }
    lk_index_free(&summary->process_times.keys);
    LK_SORT(summary->process_times.items, struct lk_process_time, by_job_and_rank);
}

/* The number of processes that come before this rank's. */
static size_t place_of(const struct lk_summary *summary, size_t job, int64_t rank)
{
    const struct lk_process_time *all = LK_MAP_ITEMS(summary->process_times, struct lk_process_time);
    return LK_LOWER_BOUND(i, 0, LK_ITEM_COUNT(summary->process_times.items, struct lk_process_time),
                          all[i].job < job || (all[i].job == job && all[i].row->rank < rank));
}

static struct lk_process_group group_of(const struct lk_summary *summary, size_t job, int64_t first_rank,
                                        int64_t last_rank)
{
    size_t first = place_of(summary, job, first_rank);
    size_t end = last_rank == INT64_MAX ? place_of(summary, job + 1, 0) : place_of(summary, job, last_rank + 1);
    return (struct lk_process_group){
        end > first ? LK_MAP_ITEMS(summary->process_times, struct lk_process_time) + first : NULL, end - first};
}

static uint64_t kind_of(const struct lk_process_time *process)
{
    return lk_key_text(process->has_children, process->row->executable);
}

struct process_kind {
    struct lk_buffer lives; /* struct lk_work_interval. */
    double summed, side_by_side;
};

/*
 * How long any member did something other than wait, which no sample tells. Processes of one program that run side by
 * side are taken to be workers that keep in step, and all other work to be done in turn where there is room for it.
 */
static double working_time(struct lk_summary *summary, struct lk_process_group group)
{
    struct lk_map kinds = {0};
    for (const struct lk_process_time *member = group.members; member < group.members + group.count; member++) {
        struct process_kind *kind = LK_MAP_ENTRY(kinds, struct process_kind, kind_of(member));
        struct lk_work_interval life = {member->start, member->end, member->end - member->start};
        if (lk_records_check(&summary->records, kind) && lk_buffer_add(&kind->lives, &life, sizeof life))
            kind->summed += life.seconds;
    }
    LK_EACH(struct process_kind, kind, kinds.items) {
        double together = lk_longest_busy_time(summary, &kind->lives);
        kind->side_by_side = together > 0 ? kind->summed / together : 1;
    }
    struct lk_buffer work = {0};
    for (const struct lk_process_time *member = group.members; member < group.members + group.count; member++) {
        const struct process_kind *kind = LK_MAP_FIND(kinds, struct process_kind, kind_of(member));
        double seconds = lk_or_zero(lk_elapsed_sum(&member->elapsed, LK_TIME_READING, LK_TIME_CPU_WAIT));
        if (kind)
            lk_buffer_add(&work, &(struct lk_work_interval){member->start, member->end, seconds / kind->side_by_side},
                          sizeof(struct lk_work_interval));
    }
    lk_map_free(&kinds);
    return lk_longest_busy_time(summary, &work);
}

/* Gives the known classes from `first` to `last` this sum, and keeps their proportions. */
static void scale_to(struct lk_elapsed *elapsed, enum lk_elapsed_class first, enum lk_elapsed_class last,
                     double seconds)
{
    double sum = lk_elapsed_sum(elapsed, first, last);
    for (enum lk_elapsed_class i = first; i <= last && sum > 0; i++)
        if (elapsed->seconds[i] > 0)
            elapsed->seconds[i] *= seconds / sum;
}

/* Shrinks those classes to `room` if they exceed it, and returns the room that is left. */
static double fit(struct lk_elapsed *elapsed, enum lk_elapsed_class first, enum lk_elapsed_class last, double room)
{
    double sum = lk_or_zero(lk_elapsed_sum(elapsed, first, last));
    if (sum > room)
        scale_to(elapsed, first, last, room);
    return fmax(0, room - sum);
}

/*
 * The time of calls is their exact sum, less the share that the samples show to overlap. That of I/O lies between the
 * most of any member and the most that their lifetimes have room for.
 */
static struct lk_elapsed unite(struct lk_summary *summary, struct lk_process_group group, double lifetime)
{
    struct lk_elapsed sums = lk_unknown_elapsed;
    struct lk_buffer io = {0};
    double most_io = 0, shares[LK_CALL_CLASSES];
    for (const struct lk_process_time *member = group.members; member < group.members + group.count; member++) {
        lk_elapsed_add(&sums, &member->elapsed, 1);
        struct lk_work_interval work = {member->start, member->end, lk_elapsed_io(&member->elapsed)};
        most_io = fmax(most_io, work.seconds);
        if (group.count > 1 && work.seconds > 0)
            lk_buffer_add(&io, &work, sizeof work);
    }
    struct lk_elapsed elapsed = sums;
    lk_sampled_shares(summary, group, shares);
    for (int i = 0; i < LK_CALL_CLASSES; i++)
        elapsed.seconds[i] = lk_or_zero(sums.seconds[i]) * shares[i];
    if (group.count > 1)
        fit(&elapsed, LK_TIME_READING, LK_TIME_METADATA, lk_longest_busy_time(summary, &io));
    if (lk_elapsed_io(&elapsed) < most_io)
        scale_to(&elapsed, LK_TIME_READING, LK_TIME_METADATA, most_io);
    double rest = fit(&elapsed, LK_TIME_READING, LK_TIME_METADATA, lifetime < 0 ? INFINITY : lifetime);
    rest = fit(&elapsed, LK_TIME_MPI, LK_TIME_MPI, rest);

    /* The time outside calls is divided between work and waiting in the ratio that those have over the whole life. */
    double outside_calls = lk_elapsed_sum(&sums, LK_TIME_STARTUP, LK_TIME_CPU_WAIT);
    if (group.count > 1 && outside_calls > 0 && lifetime > 0) {
        double working = fmin(working_time(summary, group), lifetime), waiting = lifetime - working;
        working *= outside_calls / lk_elapsed_sum(&sums, LK_TIME_READING, LK_TIME_CPU_WAIT);
        rest = working > 0 ? rest * working / (working + waiting) : 0;
    }
    fit(&elapsed, LK_TIME_STARTUP, LK_TIME_CPU_WAIT, rest);
    return elapsed;
}

/*
 * The log does not tell when the selected files were in use. If `depth` calls were under way at a time on average,
 * the result is the time during which at least one of those would be on a selected file, were they drawn at random.
 */
static double io_time_of_part(double io_time, double summed, double selected)
{
    double depth = io_time > 0 ? fmax(1, summed / io_time) : 1;
    return summed > selected ? io_time * (1 - pow(1 - selected / summed, depth)) : io_time;
}

static void account_from_elapsed(struct lk_summary *summary, struct lk_job_summary *job, struct lk_process_group group,
                                 struct lk_rank_load *rank)
{
    double summed = 0, selected = lk_io_time(&rank->load), *seconds = rank->elapsed.seconds;
    for (size_t i = 0; i < group.count; i++)
        summed += group.members[i].summed_io_time;
    rank->elapsed = unite(summary, group, rank->lifetime);
    if ((summary->lacks_files || job->covers_whole_run) && selected < WHOLE_SHARE * summed) {
        double io_time = lk_elapsed_io(&rank->elapsed), mpi_time = seconds[LK_TIME_MPI];
        struct lk_rank_load part = *rank;
        part.load.mpi = mpi_time;
        lk_estimate_rank(job, &part, io_time_of_part(io_time, summed, selected));
        rank->elapsed = part.elapsed;
    }
    for (int i = LK_TIME_STARTUP; i <= LK_TIME_CPU_WAIT && summary->lacks_files; i++)
        seconds[i] = LK_UNKNOWN;
    if (!job->has_mpi)
        seconds[LK_TIME_MPI] = LK_UNKNOWN;
    double known = lk_or_zero(lk_elapsed_sum(&rank->elapsed, LK_TIME_READING, LK_TIME_CPU_WAIT));
    seconds[LK_TIME_OTHER] = job->run_time < 0 ? LK_UNKNOWN : fmax(0, job->run_time - known);
}

/* The longest that any of several processes can have been in I/O, each within its own lifetime. */
static double io_time_within_lifetimes(struct lk_summary *summary, const struct lk_job_summary *job,
                                       const struct lk_rank_load *ranks, size_t count)
{
    struct lk_buffer work = {0};
    double untimed = 0;
    for (const struct lk_rank_load *rank = ranks; rank < ranks + count; rank++) {
        struct lk_process_group own = group_of(summary, (size_t)(job - summary->jobs), rank->rank, rank->rank);
        double seconds = lk_or_zero(lk_elapsed_io(&rank->elapsed));
        if (own.count == 1)
            lk_buffer_add(&work, &(struct lk_work_interval){own.members->start, own.members->end, seconds},
                          sizeof(struct lk_work_interval));
        else
            untimed += seconds;
    }
    return untimed + lk_longest_busy_time(summary, &work);
}

static void account(struct lk_summary *summary, struct lk_job_summary *job, struct lk_rank_load *rank,
                    struct lk_rank_range ranks, double most_io_time)
{
    size_t number = (size_t)(job - summary->jobs);
    struct lk_process_group group = group_of(summary, number, ranks.first, ranks.last);
    bool has_elapsed = false;
    for (size_t i = 0; i < group.count; i++)
        has_elapsed |= group.members[i].has_elapsed;
    rank->lifetime = lk_group_lifetime(summary, job, group);
    if (has_elapsed) {
        account_from_elapsed(summary, job, group, rank);
    } else {
        double overlap = lk_overlap_of_files(summary, number, ranks.first, ranks.last);
        lk_estimate_rank(job, rank, fmin(lk_io_time(&rank->load) - overlap, most_io_time));
    }
}

void lk_account_rank(struct lk_summary *summary, struct lk_job_summary *job, struct lk_rank_load *rank)
{
    account(summary, job, rank, (struct lk_rank_range){rank->rank, rank->rank}, INFINITY);
}

struct lk_rank_load lk_account_together(struct lk_summary *summary, struct lk_job_summary *job,
                                        const struct lk_rank_load *ranks, size_t count, const struct lk_load *sum)
{
    struct lk_rank_load all = {count == 1 ? ranks->rank : LK_UNKNOWN, *sum, .job = (size_t)(job - summary->jobs)};
    double of_listed = 0;
    for (size_t i = 0; i < count; i++)
        of_listed += lk_io_time(&ranks[i].load);
    double most_io_time = job->is_time_estimated ? io_time_within_lifetimes(summary, job, ranks, count) +
                                                       fmax(0, lk_io_time(sum) - of_listed)
                                                 : INFINITY;
    account(summary, job, &all, (struct lk_rank_range){count ? ranks->rank : 0, INT64_MAX}, most_io_time);
    return all;
}

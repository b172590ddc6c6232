/*
 * How much of each file's time passed beside that of other files. A job without ranks may write some files from many
 * threads at once and others alone, so one factor for all would credit the pool with the time of the lone files.
 */
#include "base/order.h"
#include "report/summary/aggregates.h"

/* Less overlap than this, as a ratio of summed to elapsed time, moves no share by much. */
#define NOTABLE_OVERLAP 1.05
#define SHORTEST_INTERVAL 1e-6

/* A file's time is taken to be spread evenly from its first read to its last, and likewise for writes. */
struct boundary {
    uint64_t job;
    double time;
    double change; /* Of the number of calls under way: positive at the start of an interval, negative at its end. */
    size_t file;
};

/* Seconds: summed over threads and processes, and the part of the run that they account for. */
struct shared_time {
    double summed, elapsed;
};

static bool overlaps(const struct lk_job_summary *job)
{
    return !job->has_ranks && job->io_time > 0 && lk_io_time(&job->slowest_io.load) > NOTABLE_OVERLAP * job->io_time;
}

/* Returns false if the file has no timestamps of transfers. */
static bool add_boundaries(const struct lk_summary *summary, size_t number, const struct lk_item *item,
                           struct lk_buffer *boundaries)
{
    const struct lk_job_file *file = &LK_MAP_ITEMS(summary->files, struct lk_job_file)[number];
    const struct lk_file_use *use =
        lk_use_of(summary, file, file->timed) ?: lk_use_of(summary, file, LK_INTERFACE_STDIO);
    if (!use)
        return false;
    const double *measures = use->measures;
    double seconds[LK_DIRECTIONS];
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        double start = measures[LK_ROLE_READ_START + direction], end = measures[LK_ROLE_READ_END + direction];
        seconds[direction] = start > 0 && end >= start ? lk_or_zero(measures[LK_ROLE_READ_TIME + direction]) : 0;
    }
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        if (seconds[direction] <= 0)
            continue;
        double share = seconds[direction] / lk_both_directions(seconds);
        double start = measures[LK_ROLE_READ_START + direction];
        double length = measures[LK_ROLE_READ_END + direction] - start;
        /* The last sync comes after the last timestamp. */
        if (direction == LEKHA_WRITE && measures[LK_ROLE_SYNCS] > 0)
            length += lk_or_zero(measures[LK_ROLE_SYNC_TIME]) / measures[LK_ROLE_SYNCS];
        length = fmax(fmax(length, share * item->seconds), SHORTEST_INTERVAL);
        double calls = share * item->total_seconds / length;
        const struct boundary ends[] = {{file->job, start, calls, number}, {file->job, start + length, -calls, number}};
        lk_buffer_add(boundaries, ends, sizeof ends);
    }
    return lk_both_directions(seconds) > 0;
}

static int earlier_first(const void *left, const void *right)
{
    const struct boundary *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->time, b->time);
}

/* The calls that are under way together share each moment. `credit` is what one call would have got since the start. */
static void share_moments(struct lk_buffer *boundaries, struct shared_time *times)
{
    double calls = 0, credit = 0;
    const struct boundary *last = NULL;
    LK_SORT(*boundaries, struct boundary, earlier_first);
    LK_EACH(const struct boundary, boundary, *boundaries) {
        if (last && last->job == boundary->job)
            credit += (boundary->time - last->time) / fmax(calls, 1);
        else
            calls = credit = 0;
        calls += boundary->change;
        times[boundary->file].elapsed -= boundary->change * credit;
        last = boundary;
    }
}

/* Overlap that the timestamps do not show is taken to be alike for all files. */
static void keep_weights(struct lk_summary *summary, const struct shared_time *times, double *job_sums)
{
    const struct lk_job_file *files = LK_MAP_ITEMS(summary->files, struct lk_job_file);
    for (size_t i = 0; i < summary->files.keys.count; i++)
        job_sums[files[i].job] += times[i].elapsed;
    /* The second round lets a renamed file's weight stand for its last name too, unless that has one. */
    for (int is_listed = false; is_listed <= true; is_listed++) {
        for (size_t i = 0; i < summary->files.keys.count; i++) {
            const struct lk_job_summary *job = &summary->jobs[files[i].job];
            if (!(times[i].summed > 0 && times[i].elapsed > 0))
                continue;
            double weight = times[i].elapsed / times[i].summed * lk_io_time(&job->slowest_io.load) /
                            fmax(job_sums[files[i].job], job->io_time);
            uint64_t id = is_listed ? lk_listed_id(summary, files[i].job, files[i].id) : files[i].id;
            if (isfinite(weight))
                lk_records_check(&summary->records, lk_map_entry(&summary->file_weights, lk_key_pair(files[i].job, id),
                                                                 &weight, sizeof weight));
        }
    }
}

void lk_weigh_files(struct lk_summary *summary)
{
    bool is_needed = false;
    for (size_t job = 0; job < summary->job_count; job++)
        is_needed |= overlaps(&summary->jobs[job]);
    if (!is_needed)
        return;
    const struct lk_job_file *files = LK_MAP_ITEMS(summary->files, struct lk_job_file);
    struct shared_time *times = calloc(summary->files.keys.count + 1, sizeof *times);
    double *job_sums = calloc(summary->job_count, sizeof *job_sums);
    struct lk_buffer boundaries = {0};
    for (size_t i = 0; times && job_sums && i < summary->files.keys.count; i++) {
        const struct lk_job_summary *job = &summary->jobs[files[i].job];
        struct lk_item item = lk_file_item(summary, &files[i]);
        if (!overlaps(job) || files[i].is_duplicate || item.total_seconds <= 0)
            continue;
        if (add_boundaries(summary, i, &item, &boundaries))
            times[i].summed = item.total_seconds;
        else
            job_sums[files[i].job] += lk_io_at_stake(job, item.total_seconds, LK_UNKNOWN);
    }
    if (times && job_sums && !boundaries.failed) {
        share_moments(&boundaries, times);
        keep_weights(summary, times, job_sums);
    }
    lk_records_check(&summary->records, times && job_sums && !boundaries.failed);
    lk_buffer_free(&boundaries);
    free(job_sums);
    free(times);
}

double lk_file_weight(const struct lk_summary *summary, size_t job, uint64_t id)
{
    const double *weight = LK_MAP_FIND(summary->file_weights, double, lk_key_pair(job, id));
    return weight ? *weight : 1;
}

/*
 * Elapsed time for logs that hold only sums. Calls are taken to have come one after another unless the timestamps of
 * the files or the lifetimes of the processes leave no room for that. So a serial program's time is exact, and any
 * other is an upper bound.
 */
#include "base/order.h"
#include "report/summary/elapsed.h"

#define TIMESTAMP_RESOLUTION 2e-6
#define LEAST_OVERLAP 0.01 /* A share of the summed time. A smaller overlap may come from rounding. */

/* An item of summary->file_spans: the reads and writes of one process in one file. */
struct file_span {
    size_t job;
    int64_t rank;
    struct lk_work_interval work;
    double metadata;
};

void lk_note_file_span(struct lk_summary *summary, enum lk_interface_id interface, const double *measures)
{
    const struct lk_records *records = &summary->records;
    if (!lk_current_job(summary)->is_time_estimated || lk_interfaces[interface].layer != LK_IO_LAYER_SYSTEM ||
        (records->rank < 0 && lk_current_job(summary)->rank_limit > 1))
        return;
    struct lk_work_interval work = {INFINITY, -INFINITY, 0};
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        double start = measures[LK_ROLE_READ_START + direction], end = measures[LK_ROLE_READ_END + direction];
        if (measures[LK_ROLE_READ_TIME + direction] > 0 && start > 0 && end >= start)
            work = (struct lk_work_interval){fmin(work.start, start), fmax(work.end, end + TIMESTAMP_RESOLUTION),
                                             work.seconds + measures[LK_ROLE_READ_TIME + direction]};
    }
    if (!work.seconds)
        return;
    /* The time of writing includes syncs, of which the last comes after the last timestamp. */
    if (measures[LK_ROLE_SYNCS] > 0) {
        double syncing = measures[LK_ROLE_SYNC_TIME] < 0 ? work.seconds : measures[LK_ROLE_SYNC_TIME];
        work.end = fmax(work.end + syncing / measures[LK_ROLE_SYNCS], work.start + work.seconds);
    }
    struct file_span span = {records->job_index, records->rank < 0 ? 0 : records->rank, work,
                             lk_or_zero(measures[LK_ROLE_METADATA_TIME])};
    lk_records_check(&summary->records, lk_buffer_add(&summary->file_spans, &span, sizeof span));
}

static int by_job_and_rank(const void *left, const void *right)
{
    const struct file_span *a = left, *b = right;
    return LK_COMPARE(a->job, b->job) ?: LK_COMPARE(a->rank, b->rank);
}

void lk_sort_file_spans(struct lk_summary *summary)
{
    LK_SORT(summary->file_spans, struct file_span, by_job_and_rank);
}

/* No timestamp tells when the other calls on these files were made, so they are taken to overlap as much. */
double lk_overlap_of_files(struct lk_summary *summary, size_t job, int64_t first_rank, int64_t last_rank)
{
    const struct file_span *spans = LK_ITEMS(summary->file_spans, struct file_span), first = {job, .rank = first_rank};
    size_t count = LK_ITEM_COUNT(summary->file_spans, struct file_span);
    size_t at = LK_LOWER_BOUND(i, 0, count, by_job_and_rank(&spans[i], &first) < 0);
    struct lk_buffer work = {0};
    double transfers = 0, metadata = 0;
    for (; at < count && spans[at].job == job && spans[at].rank <= last_rank; at++) {
        lk_buffer_add(&work, &spans[at].work, sizeof spans[at].work);
        transfers += spans[at].work.seconds;
        metadata += spans[at].metadata;
    }
    double overlap = transfers - lk_longest_busy_time(summary, &work);
    return overlap > LEAST_OVERLAP * transfers ? overlap * (1 + metadata / transfers) : 0;
}

/* Where the sums do not fit, I/O wins: some profilers also count the MPI calls that MPI-IO makes or is awaited by. */
void lk_estimate_rank(struct lk_job_summary *job, struct lk_rank_load *rank, double io_time)
{
    const struct lk_load *load = &rank->load;
    double limit = rank->lifetime < 0 ? INFINITY : rank->lifetime, summed = lk_io_time(load);
    double io = fmax(0, fmin(fmin(io_time, summed), limit)), mpi = fmin(load->mpi, limit - io);
    double factor = io < summed ? io / summed : 1, *seconds = rank->elapsed.seconds;
    rank->elapsed = lk_unknown_elapsed;
    if (job->has_io_time) {
        seconds[LK_TIME_READING] = factor * load->transfer[LEKHA_READ];
        seconds[LK_TIME_WRITING] = factor * load->transfer[LEKHA_WRITE];
        seconds[LK_TIME_METADATA] = factor * load->metadata;
    }
    seconds[LK_TIME_MPI] = job->has_mpi ? mpi : LK_UNKNOWN;
    seconds[LK_TIME_OTHER] = job->run_time < 0 ? LK_UNKNOWN : fmax(0, job->run_time - io - mpi);
    job->has_overlap |= summed + load->mpi - io - mpi > LEAST_OVERLAP * lk_or_zero(job->run_time) &&
                        summed + load->mpi > (1 + LEAST_OVERLAP) * (io + mpi);
}

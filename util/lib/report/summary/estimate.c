/* Elapsed time for logs that hold only sums. */
#include "report/summary/aggregates.h"

struct file_span {
    size_t job;
    int64_t rank;
    double start, end, seconds;
};

void lk_note_file_span(struct lk_summary *summary, enum lk_interface_id interface, const double *measures)
{
    struct file_span span = {summary->records.job_index, summary->records.rank, measures[LK_ROLE_WRITE_START],
                             measures[LK_ROLE_WRITE_END], measures[LK_ROLE_WRITE_TIME]};
    if (lk_interfaces[interface].layer == LK_IO_LAYER_SYSTEM && span.seconds > 0)
        lk_records_check(&summary->records, lk_buffer_add(&summary->file_spans, &span, sizeof span));
}

void lk_estimate_rank(const struct lk_job_summary *job, struct lk_rank_load *rank)
{
    const struct lk_load *load = &rank->load;
    double limit = job->run_time < 0 ? INFINITY : job->run_time, io = fmin(lk_io_time(load), limit);
    double factor = io > 0 ? io / lk_io_time(load) : 0, mpi = fmin(load->mpi, limit - io);
    double *seconds = rank->elapsed.seconds;
    for (int i = 0; i < LK_TIME_CLASSES; i++)
        seconds[i] = LK_UNKNOWN;
    if (job->has_io_time) {
        seconds[LK_TIME_READING] = factor * load->transfer[LEKHA_READ];
        seconds[LK_TIME_WRITING] = factor * load->transfer[LEKHA_WRITE];
        seconds[LK_TIME_METADATA] = factor * load->metadata;
    }
    seconds[LK_TIME_MPI] = job->has_mpi ? mpi : LK_UNKNOWN;
    seconds[LK_TIME_OTHER] = job->run_time < 0 ? LK_UNKNOWN : limit - io - mpi;
    rank->lifetime = job->run_time;
}

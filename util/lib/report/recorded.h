/* A job's figures as the reports show them: LK_UNKNOWN, and not 0, for what its log does not record. */
#ifndef LK_REPORT_RECORDED_H
#define LK_REPORT_RECORDED_H

#include "report/summary.h"

enum lk_time_part { LK_TIME_READING, LK_TIME_WRITING, LK_TIME_METADATA, LK_TIME_MPI, LK_TIME_REST, LK_TIME_PARTS };

static inline double lk_recorded_time(const struct lk_job_summary *job, const struct lk_load *load,
                                      enum lk_time_part part)
{
    if (part == LK_TIME_REST)
        return lk_rest_time(job, load);
    if (part == LK_TIME_MPI)
        return job->has_mpi ? load->mpi : LK_UNKNOWN;
    if (!job->has_io_time)
        return LK_UNKNOWN;
    return part == LK_TIME_METADATA ? load->metadata
                                    : load->transfer[part == LK_TIME_READING ? LEKHA_READ : LEKHA_WRITE];
}

/* LK_SIDES of them. */
static inline const double *lk_recorded_bytes(const struct lk_job_summary *job, const struct lk_load *load)
{
    static const double unknown[LK_SIDES] = {LK_UNKNOWN, LK_UNKNOWN};
    return job->has_bytes ? load->bytes : unknown;
}

static inline int64_t lk_recorded_active_ranks(const struct lk_job_summary *job)
{
    return job->has_io_time || job->has_bytes ? job->active_ranks : LK_UNKNOWN;
}

#endif

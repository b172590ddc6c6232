/* What darshan-analyzer tells of a set of jobs. */
#ifndef LK_REPORT_JOB_COUNTS_H
#define LK_REPORT_JOB_COUNTS_H

#include "model/roles.h"

#include <math.h>

enum { LK_FIFTHS = 5 };

struct lk_job_counts {
    size_t with_shared_files, with_own_files, with_interface[LK_INTERFACE_COUNT];
    size_t by_io_share[LK_FIFTHS], without_io_share; /* A fifth includes its upper bound. */
};

/* Either time is below 0 if it is unknown. */
static inline void lk_count_io_share(struct lk_job_counts *counts, double io_time, double run_time)
{
    if (io_time >= 0 && run_time > 0)
        counts->by_io_share[(int)fmin(fmax(ceil(LK_FIFTHS * io_time / run_time), 1), LK_FIFTHS) - 1]++;
    else
        counts->without_io_share++;
}

#endif

/* When jobs are better drawn each in its own time than on one axis. */
#ifndef LK_REPORT_CHARTS_PLACEMENT_H
#define LK_REPORT_CHARTS_PLACEMENT_H

#include "report/summary.h"

/*
 * Whether no job runs for most of the time from the first start to the last end. A shared axis would then spend its
 * cells on the pauses, and a cell's rate would be far below that of any job. False if memory ran out.
 */
bool lk_jobs_lie_apart(const struct lk_summary *summary);

#endif

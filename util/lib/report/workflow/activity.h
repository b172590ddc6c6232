#ifndef LK_REPORT_WORKFLOW_ACTIVITY_H
#define LK_REPORT_WORKFLOW_ACTIVITY_H

#include "report/workflow.h"

/*
 * Fills each job's activity and its `has_` flags from the log's rows. `other_time` gets what TAU's timers hold;
 * for other jobs it is the caller's to work out.
 */
enum lekha_status lk_measure_activity(struct lk_workflow *workflow);

enum lk_timer_class { LK_MPI_TIMER, LK_ADIOS_TIMER, LK_IO_TIMER, LK_OTHER_TIMER };

enum lk_timer_class lk_timer_class_of(const char *name, const char *groups);

#endif

#ifndef LK_ANALYSIS_WORKFLOW_ACTIVITY_H
#define LK_ANALYSIS_WORKFLOW_ACTIVITY_H

#include "analysis/workflow.h"

/*
 * Fills each job's activity and its `has_` flags from the log's rows. `other_time` gets what TAU's timers hold;
 * for other jobs it is the caller's to work out.
 */
enum lekha_status lk_measure_activity(struct lk_workflow *workflow);

#endif

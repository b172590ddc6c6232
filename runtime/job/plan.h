/* The parts of planning a run that joining its spool needs. lk_run_plan itself is declared in job/run.h. */
#ifndef LK_JOB_PLAN_H
#define LK_JOB_PLAN_H

#include "job/run.h"

/* Writes run->variable, by which child processes find the run. Call it once the spool is joined. */
void lk_run_set_variable(struct lk_run *run);

/*
 * Call it in a process that starts ranks, once the spool is joined. It changes run->variable, so that the ranks can
 * tell this launch from an earlier one with the same port, and the launcher's helpers can tell that they are not ranks.
 */
void lk_run_begin_launch(struct lk_run *run, const char *executable);

/* A number that no other call returns, on any node. It is never 0. */
uint64_t lk_run_unique_number(const struct lk_run *run);

#endif

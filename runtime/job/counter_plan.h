/* Reading the counters that LEKHA_PAPI names. A process does that at its frames, and lekha-run for a silent one. */
#ifndef LK_JOB_COUNTER_PLAN_H
#define LK_JOB_COUNTER_PLAN_H

#include "format/shared.h"
#include "job/run.h"

/* The group of these counters in the log. */
#define LK_PAPI_GROUP "PAPI"

/* A process keeps event i at this descriptor plus i, or lower if its limit demands that. */
enum { LK_HIGHEST_FIRST_EVENT_FD = 1024 - 2 * LK_MAX_PERF_EVENTS };

/* The plan that lekha-papi has made for a value of the setting; NULL if there is none yet. */
const struct lk_counter_plan *lk_counter_plan_find(const struct lk_spool_header *header, const char *list);

/*
 * Reads the plan's events from their descriptors, of which any may be -1, and gives each counter's value, or -1.
 * Returns whether some are estimates, because the kernel had the events take turns on the hardware.
 */
bool lk_counter_plan_read(const struct lk_counter_plan *plan, const int fds[LK_MAX_PERF_EVENTS],
                          int64_t values[LK_MAX_PAPI_COUNTERS]);

#endif

/* Reading another process's PAPI counters from outside, for the frames in which it makes no call. */
#ifndef LK_LAUNCH_COUNTER_SAMPLER_H
#define LK_LAUNCH_COUNTER_SAMPLER_H

#include "format/regions.h"
#include "job/run.h"

/* Fills in the counters of a sample. It leaves them 0 before Linux 5.6, or where a debugger could not attach. */
void lk_sample_counters(const struct lk_run *run, int pid, struct lk_sampled_counter counters[LK_MAX_PAPI_COUNTERS]);

#endif

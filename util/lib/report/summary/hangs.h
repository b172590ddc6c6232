/* Why the ranks of a hung job cannot go on. */
#ifndef LK_REPORT_SUMMARY_HANGS_H
#define LK_REPORT_SUMMARY_HANGS_H

#include "report/summary/aggregates.h"

/* Fills in_flight.causes from in_flight.calls, and gives those the sizes of their communicators. */
void lk_find_hang_causes(struct lk_summary *summary, const size_t *worlds);

/* Whether the process had ended by itself, or by a fault, before `time` of its job. */
bool lk_had_ended(const struct lk_processes_row *process, double time);

#endif

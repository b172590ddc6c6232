/* The selection that reports apply: one whose window of time cuts the totals too. docs/logs.md has the rules. */
#ifndef LK_QUERY_WINDOW_H
#define LK_QUERY_WINDOW_H

#include "query/views.h"

/*
 * Like lk_select, with the differences that `is_for_summary` describes, and one more. In a traced job, every table of
 * totals is either made anew from the events in the window, or left out with a notice. That window is the selection's,
 * or the one that the log was written from.
 */
enum lekha_status lk_select_for_summary(struct lekha_log **log, const struct lk_selection *selection);

#endif

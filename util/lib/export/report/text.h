/* What the files of the text report share. */
#ifndef LK_EXPORT_REPORT_TEXT_H
#define LK_EXPORT_REPORT_TEXT_H

#include "base/quantity.h"
#include "base/terminal.h"
#include "export/report.h"

#include <math.h>

#define LK_PLURAL(count) ((count) == 1 ? "" : "s")

extern const char *const lk_item_titles[LK_ITEM_KINDS];

/* A time as a percentage of the run, and at most 100. */
static inline struct lk_quantity lk_as_share_of_run(double seconds, double run_time)
{
    return run_time < 0 && seconds >= 0 ? (struct lk_quantity){"-"} : lk_as_share(fmin(seconds, run_time), run_time);
}

/* In UTC. */
struct lk_quantity lk_as_date(int64_t seconds);

/* For several jobs: a line for each, what they have in common, the components, and who fed whom. */
void lk_show_jobs(struct lk_terminal *terminal, const struct lk_report *report);

#endif

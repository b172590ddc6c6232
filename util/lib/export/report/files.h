/* Groups of files in the reports. */
#ifndef LK_EXPORT_REPORT_FILES_H
#define LK_EXPORT_REPORT_FILES_H

#include "base/terminal.h"
#include "export/report.h"

/* Appends copies of the `count` heaviest groups of at least `min_files` files. False, and empty, without memory. */
bool lk_top_groups(const struct lk_summary *summary, enum lk_item_order order, double min_files, size_t count,
                   struct lk_buffer *top);

/* Shows the top files with one line for each group. False if it showed nothing, as single files serve as well. */
bool lk_show_file_groups(struct lk_terminal *terminal, const struct lk_report *report);

#endif

/* The summaries of one module, which are all fed by one scan. */
#ifndef LK_EXPORT_LISTING_SUMMARIES_H
#define LK_EXPORT_LISTING_SUMMARIES_H

#include "export/listing/lines.h"
#include "query/totals.h"

/* files.c: --file and --file-list. Starts with the first two members set. */
struct lk_file_summary {
    struct lk_lines *lines;
    const struct lk_section *section;
    struct lk_effort_columns effort;
    int max_byte_read, max_byte_written;
    bool has_bytes, has_times; /* Whether any record of the module measured them. The caller sets these. */
    struct lk_map files;       /* By id. */
    struct lk_totals details;
};

void lk_file_summary_begin(struct lk_file_summary *summary);
bool lk_file_summary_add(struct lk_file_summary *summary, const union lk_cell *row, struct lk_effort effort,
                         double slowest_time);
void lk_file_summary_print_classes(const struct lk_file_summary *summary);
void lk_file_summary_print_list(struct lk_file_summary *summary);
void lk_file_summary_free(struct lk_file_summary *summary);

#endif

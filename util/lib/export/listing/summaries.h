/* The state of --total, --perf, --file and --file-list for one module. One scan feeds them all. */
#ifndef LK_EXPORT_LISTING_SUMMARIES_H
#define LK_EXPORT_LISTING_SUMMARIES_H

#include "export/listing/lines.h"
#include "query/aggregate/group_by.h"
#include "query/aggregate/rank_spread.h"

struct lk_module_summary {
    struct lk_listing *listing;
    const struct lk_section *section;
    struct lk_role_columns columns;
    bool has_rows, has_bytes, has_times; /* Whether any record of the module measured them. */

    struct lk_groups total; /* --total: one group of all records. */
    union lk_cell *last_row;
    struct lk_rank_spread extremes; /* The fastest and slowest rank; meaningful only for a single file. */
    bool has_several_files;

    struct lk_groups ranks; /* --perf: the times of each rank, and the next two. */
    uint64_t bytes;
    double shared_time;

    struct lk_groups files, file_details; /* --file and the lists of files. */
};

/* files.c. `slowest_time` is the row's time on its slowest rank. Returns false if memory ran out. */
bool lk_file_summary_add(struct lk_module_summary *summary, const union lk_cell *row, struct lk_rank_cost cost,
                         double slowest_time);
void lk_file_summary_print_classes(const struct lk_module_summary *summary);
void lk_file_summary_print_list(struct lk_module_summary *summary);

#endif

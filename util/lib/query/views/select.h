/* A view of the part of a log that meets some conditions. docs/selection.md gives the rules. */
#ifndef LK_QUERY_VIEWS_SELECT_H
#define LK_QUERY_VIEWS_SELECT_H

#include "model/log.h"

struct lk_rank_range {
    int64_t first, last;
};

/* A row must meet every condition that is set, and any one entry of a list. A zeroed selection keeps everything. */
struct lk_selection {
    bool has_modules;
    bool tables[LK_TABLE_COUNT];
    unsigned layers;             /* Of the trace: bit n stands for layer n. */
    struct lk_buffer paths;      /* const char *: shell patterns. */
    struct lk_buffer ids;        /* uint64_t: files by id, which count as further entries of `paths`. */
    struct lk_buffer components; /* const char *: shell patterns. */
    struct lk_buffer ranks;      /* struct lk_rank_range. */
    bool has_times;
    double from, until; /* Seconds since the start of the row's job. */
};

/* Adds a module or table by name, in any letter case; false if there is none such. */
bool lk_selection_add_module(struct lk_selection *selection, const char *name);

/* Whether rows of this rank are kept. */
bool lk_selection_has_rank(const struct lk_selection *selection, int64_t rank);

/* Makes the view, as query/views/view.h describes. The selection and its patterns must outlast the scans. */
enum lekha_status lk_select(struct lekha_log **log, const struct lk_selection *selection);

#endif

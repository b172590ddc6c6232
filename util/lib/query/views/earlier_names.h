/* For a selection of files: the rows that were recorded under an earlier name of a selected file. */
#ifndef LK_QUERY_VIEWS_EARLIER_NAMES_H
#define LK_QUERY_VIEWS_EARLIER_NAMES_H

#include "query/records/renames.h"

/* The caller sets the first three members, and zeroes the others. It must not move afterwards. */
struct lk_earlier_names {
    struct lk_index *selected; /* The ids of the names that match. */
    bool (*matches)(const void *context, const char *name);
    const void *context;

    struct lk_renames renames;
    struct lk_index leading; /* Other names, which may have led to a selected one. */
    struct lk_index folders; /* Both names of each renamed folder, if there are any such. */
};

/* Also selects the files that selected names are links to. An error is the source's. */
enum lekha_status lk_earlier_names_find(struct lk_earlier_names *names, struct lekha_log *source);

/* Whether rows that are kept may need a name that is not selected itself. */
bool lk_earlier_names_need(const struct lk_earlier_names *names, uint64_t id);

/*
 * Whether to keep a row of the source whose file, `id`, is not selected. If only some of the row's files became
 * selected ones, its sums are cut to their share, and the view gets a remark.
 */
bool lk_earlier_names_keep(struct lk_earlier_names *names, struct lekha_log *view, struct lekha_batch *batch,
                           size_t row, uint64_t id);

void lk_earlier_names_free(struct lk_earlier_names *names);

#endif

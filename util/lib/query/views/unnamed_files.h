/*
 * For a selection of files: the calls that a call site counted under LEKHA_OTHER_FILES. They were made on files for
 * which the process has counters, but no row of `site_calls`. Each such file is taken to belong to the sites whose own
 * files have the most similar names. The selected files' part of those counters is then the site's share.
 */
#ifndef LK_QUERY_VIEWS_UNNAMED_FILES_H
#define LK_QUERY_VIEWS_UNNAMED_FILES_H

#include "query/records/scan.h"

/* The caller sets the first two members, and zeroes the other. */
struct lk_unnamed_files {
    /* Whether a row of the source is selected. `file` is that of its dataset, or else equals `id`. */
    bool (*is_selected)(struct lekha_log *view, struct lekha_batch *batch, size_t row, uint64_t id, uint64_t file);
    struct lekha_log *view;

    struct lk_map sites;
};

/* Reads nothing unless the source has such calls. An error is the source's. */
enum lekha_status lk_unnamed_files_find(struct lk_unnamed_files *files, struct lekha_log *source);

/* Whether to keep a row of `site_calls` that is not selected by its name. If so, its sums are cut to their share. */
bool lk_unnamed_files_keep(const struct lk_unnamed_files *files, struct lekha_batch *batch, size_t row);

void lk_unnamed_files_free(struct lk_unnamed_files *files);

#endif

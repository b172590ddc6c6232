/*
 * What views share. A view is a log computed from another, its source, which it owns.
 *
 * A function that makes one takes a `struct lekha_log **`, and replaces the log there unless the view would change
 * nothing. Whether it fails or not, that log has the message, the damage and the remarks, and is the one to close.
 */
#ifndef LK_QUERY_VIEWS_VIEW_H
#define LK_QUERY_VIEWS_VIEW_H

#include "query/aggregate/rebin.h"

/* The first member of a view's log->state. */
struct lk_view {
    struct lekha_log *source;
    size_t damage_seen, remarks_seen;

    /* Tells the columns that the view itself reads, besides those that its scan chose. NULL if it reads all. */
    bool (*reads_column)(const struct lekha_table *table, int column);
};

/* A view's scan->state, or its first member. */
struct lk_view_scan {
    struct lekha_scan *source;
    struct lk_rebinner rebinner; /* For a view that changes heatmaps. */
    struct lk_buffer keep;       /* For a view that drops rows: a bool for each row of the current batch. */
};

/*
 * Replaces *log by a view of it with an empty catalog, and returns the view's state: `size` bytes, zeroed after the
 * struct lk_view. If memory runs out, it notes that in *log and returns NULL.
 */
void *lk_view_open(struct lekha_log **log, const struct lk_reader *reader, size_t size);

/* Copies one table of the source's catalog; false if memory ran out. */
bool lk_view_copy(struct lekha_log *view, const struct lekha_table *table);

/* The scan's state, which is `size` zeroed bytes at first; NULL if memory ran out. */
void *lk_view_scan_state(struct lekha_scan *scan, size_t size);

/* Replaces scan->batch by the source's next batch, without copying. It has no rows at the end. */
enum lekha_status lk_view_pull(struct lekha_scan *scan);

/* Makes the next pull start from the first row again. */
void lk_view_rewind(struct lekha_scan *scan);

/* These fit struct lk_reader. A view that holds more frees that and then calls them. */
void lk_view_end_scan(struct lekha_scan *scan);
void lk_view_close(struct lekha_log *log);

#endif

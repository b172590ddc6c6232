/* What the views of query/views.h and the merge are built from. */
#ifndef LK_QUERY_VIEWS_VIEW_H
#define LK_QUERY_VIEWS_VIEW_H

#include "query/aggregate/rebin.h"
#include "query/views.h"

/* What makes one kind of view. Any member may be NULL. */
struct lk_view_type {
    /*
     * Changes a batch of the source in place, and clears `keep` for each row to drop; false if memory ran out. It gets
     * the tables of the catalog too, from lk_view_copy_catalog.
     */
    bool (*rewrite)(struct lekha_log *view, struct lekha_batch *batch, bool *keep);

    /* The bins to which a row of the heatmap moves before it is rewritten. */
    struct lk_bins (*bins_of)(const struct lekha_log *view, const struct lk_heatmap_row *row);

    /* Tells the columns that the view itself reads, besides those that its scan chose. Without it, it reads all. */
    bool (*reads_column)(const struct lekha_table *table, int column);

    /* For a view that needs several passes: takes the place of the first two, with `scan_size` bytes of state. */
    enum lekha_status (*next)(struct lekha_scan *scan);
    size_t scan_size;

    /* These free what the view's own part of a state holds. */
    void (*end_scan)(void *scan_state);
    void (*close)(struct lekha_log *view);
};

/* The first member of a view's log->state. */
struct lk_view {
    const struct lk_view_type *type;
    struct lekha_log *source;
    size_t lines_seen; /* The size of the source's lists of damage and remarks, when they were last copied. */
};

/* A view's scan->state, or its first member. */
struct lk_view_scan {
    struct lekha_scan *source;
    struct lk_rebinner rebinner;
    struct lk_buffer keep;
};

/* Returns a view that has no source yet, and `size` zeroed bytes of state; NULL if memory ran out. */
struct lekha_log *lk_view_new(const char *name, const struct lk_view_type *type, size_t size);

/* Replaces *log by such a view of it, and returns its state. If memory runs out, notes that and returns NULL. */
void *lk_view_open(struct lekha_log **log, const struct lk_view_type *type, size_t size);

/* The state of a view of this type; NULL for any other log. */
void *lk_view_state(const struct lekha_log *log, const struct lk_view_type *type);

/* Fills the catalog, which starts empty, from the source's: all tables but `skipped`, which may be NULL. */
enum lekha_status lk_view_copy_catalog(struct lekha_log *view, const struct lekha_table *skipped);

/* Replaces scan->batch by the source's next batch, without copying. It has no rows at the end. */
enum lekha_status lk_view_pull(struct lekha_scan *scan);

/* Makes the next pull start from the first row again. */
void lk_view_rewind(struct lekha_scan *scan);

#endif

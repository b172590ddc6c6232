/* The tables of <lekha/schema/derived.h>, which are made from a log's summary and findings. */
#ifndef LK_REPORT_DERIVED_H
#define LK_REPORT_DERIVED_H

#include "model/log.h"

/* Takes row structs, whose text lasts only for the call. `take` returns false if memory ran out. */
struct lk_row_sink {
    bool (*take)(void *context, const struct lekha_table *table, const void *row);
    void *context;
};

/* Gives the rows of one job after another, in the catalog's order. Each job's row of `job_totals` comes first. */
enum lekha_status lk_derive_rows(struct lekha_log *log, struct lk_row_sink sink);

/*
 * A view, as in query/views.h, that has the derived tables too. They are computed when the first of them is scanned.
 * Make it after any other view, since those do not know these tables.
 */
enum lekha_status lk_add_derived_tables(struct lekha_log **log);

#endif

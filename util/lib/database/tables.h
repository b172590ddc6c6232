/* Opens any inputs for their tables, the derived ones included. */
#ifndef LK_DATABASE_TABLES_H
#define LK_DATABASE_TABLES_H

#include "query/views.h"

struct lk_table_request {
    const struct lk_selection *selection; /* Or NULL. It must outlast the log. */
    bool skips_unreadable;                /* As in lk_open_inputs. */

    /* What will be scanned, where that is known. For many logs it saves the merge, and other tables may be empty. */
    enum lk_wanted_tables { LK_WANTS_ANY_TABLE, LK_WANTS_DERIVED_TABLES, LK_WANTS_JOBS } wants;
    bool ignores_ranks; /* No process or rank of any row will be looked at, so those without records may be left out. */
};

static inline enum lk_wanted_tables lk_wants_table(const struct lekha_table *table)
{
    return !table                      ? LK_WANTS_ANY_TABLE
           : table->kind == LK_DERIVED ? LK_WANTS_DERIVED_TABLES
           : table == LK_TABLE(jobs)   ? LK_WANTS_JOBS
                                       : LK_WANTS_ANY_TABLE;
}

/* Whether the inputs are an index, or too many logs for the merge that a full report needs. */
bool lk_is_archive_of_jobs(char *const *paths, size_t count);

/* As lk_open_inputs, but an input may also be one index, alone and without a selection. */
enum lekha_status lk_open_tables(char *const *paths, size_t count, struct lk_table_request request,
                                 struct lekha_log **log);

/* The last steps of that, for a log that is open already: it is selected, and gets the derived tables. */
enum lekha_status lk_select_and_derive(struct lekha_log **log, const struct lk_selection *selection);

#endif

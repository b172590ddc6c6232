/* Running totals of many sets of rows of one table, with top-four lists merged over all of a set's rows at once. */
#ifndef LK_QUERY_TOTALS_H
#define LK_QUERY_TOTALS_H

#include "base/map.h"
#include "model/combine.h"

/* Starts as {.table = table}. */
struct lk_totals {
    const struct lekha_table *table;
    struct lk_top_columns {
        int first, end, words;
    } lists[LK_TOP_LISTS];
    bool has_text;
    struct lk_map sets, tallies;    /* The totals as row structs; what each value of their lists has come to. */
    struct lk_buffer has_full_list; /* A byte for each set, with a bit for each list. */
    struct lk_arena texts;
};

/* Folds a row struct into the total of the set with this key; false if memory ran out. */
bool lk_totals_add(struct lk_totals *totals, uint64_t set, const void *row);

/* Settles the top-four lists, once all rows are in; false if memory ran out. */
bool lk_totals_finish(struct lk_totals *totals);

/* A set's total as a row struct, or NULL. */
union lk_cell *lk_totals_row(const struct lk_totals *totals, uint64_t set);

void lk_totals_free(struct lk_totals *totals);

/* What one rank did to a file: read, write and meta time, and bytes read and written. */
struct lk_effort {
    int64_t rank, bytes;
    double time;
};

/* The positions of the columns that make it up; -1 for those that a table lacks. */
struct lk_effort_columns {
    int read_time, write_time, meta_time, bytes_read, bytes_written;
};

struct lk_effort_columns lk_effort_columns(const struct lekha_table *table);

/* Absent fields count as 0. */
struct lk_effort lk_effort_of(const struct lk_effort_columns *columns, const union lk_cell *row);

/* The OVER_RANKS columns of one record, in the making. Starts zeroed. */
struct lk_spread {
    int64_t ranks;
    struct lk_effort fastest, slowest;
    double mean_time, mean_bytes, time_squares, bytes_squares;
};

/* Of equally fast ranks, the lowest counts. */
void lk_spread_add(struct lk_spread *spread, struct lk_effort effort);
void lk_spread_store(const struct lk_spread *spread, const struct lekha_table *table, union lk_cell *row);

#endif

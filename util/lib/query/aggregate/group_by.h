/*
 * Group-by: rows with equal keys are combined into one by the rules of their columns.
 *
 * The groups are a partial result. Threads, logs or MPI ranks can each fill their own, and merge them in memory or as
 * bytes. Merging them in the order of their rows gives what one pass over all rows gives, apart from the rounding of
 * sums of reals. Keys that hold a job's or a process's number mean something only within one log.
 *
 *     struct by_function { uint64_t function; double time; };
 *     static const struct lk_group_query query = LK_QUERY(mpi_calls, LK_FIELD(mpi_calls, function, KEY),
 *                                                   LK_FIELD(mpi_calls, time, SUM));
 *     struct lk_groups groups = {0};
 *     status = lk_group_by(log, &query, &groups);
 *     LK_EACH(const struct by_function, row, groups.rows.items) ...
 *     lk_groups_free(&groups);
 *
 * To group only some rows, use a view from query/views.h as the log.
 */
#ifndef LK_QUERY_AGGREGATE_GROUP_BY_H
#define LK_QUERY_AGGREGATE_GROUP_BY_H

#include "model/combine.h"
#include "model/log.h"

/* Starts as {.table = table} for rows that the caller adds, or zeroed for a query. */
struct lk_groups {
    const struct lekha_table *table;
    struct lk_map rows;       /* A row struct for each group, in order of first appearance. */
    struct lk_map top_counts; /* Every value of the top-four lists, so that the four are chosen from all rows. */
    struct lk_arena texts;

    bool has_text;
    struct lk_top_columns {
        int first, end, words;
    } top_lists[LK_TOP_LISTS];
};

/* A column of a query's result. The column LK_ROW_COUNT is an integer that is 1 in every row. */
struct lk_field {
    int column;
    enum lk_rule rule;
};

enum { LK_ROW_COUNT = -1, LK_MAX_FIELDS = 16 };

/* A row of the result has the fields in this order. A field with the rule WITH needs its leader among them. */
struct lk_group_query {
    const struct lekha_table *table;
    int field_count;
    struct lk_field fields[LK_MAX_FIELDS];
};

/* clang-format off */
#define LK_FIELD(table, column, rule) {LK_COL(table, column), LK_##rule}
#define LK_QUERY(table, ...) {LK_TABLE(table), LK_COUNT_OF(((struct lk_field[]){__VA_ARGS__})), {__VA_ARGS__}}

/* Defines `struct NAME` and NAME_table for rows that no log stores, from a list of X(column, type, rule). */
#define LK_DERIVED_FIELD(name, type, rule) LK_TYPE_##type name;
#define LK_DERIVED_COLUMN(name, type, rule) {#name, "", 0, LEKHA_##type, LK_UNIT_SIGNED, LK_##rule, 0, 0},
#define LK_DERIVED_TABLE(name, COLUMNS) \
    struct name { COLUMNS(LK_DERIVED_FIELD) }; \
    static const struct lk_column_schema name##_columns[] = {COLUMNS(LK_DERIVED_COLUMN)}; \
    static const struct lekha_table name##_table = {.columns = name##_columns, .column_count = LK_COUNT_OF(name##_columns)}
/* clang-format on */

/* Adds a log's rows to the groups, decoding only the query's columns. It may be called for one log after another. */
enum lekha_status lk_group_by(struct lekha_log *log, const struct lk_group_query *query, struct lk_groups *groups);

/* Makes zeroed groups ready for the results of a query without reading a log; false if memory ran out. */
bool lk_groups_prepare(struct lk_groups *groups, const struct lk_group_query *query);

/* Adds a row struct to the group with this key, and copies its text. Returns the group's row; NULL without memory. */
void *lk_groups_add_under(struct lk_groups *groups, uint64_t key, const void *row);

/* The same, with the key taken from the row's KEY columns. */
static inline void *lk_groups_add(struct lk_groups *groups, const void *row)
{
    return lk_groups_add_under(groups, lk_row_key(groups->table, row), row);
}

/* After adding or merging, writes the top-four lists into the rows, if the table has any; false if memory ran out. */
bool lk_groups_finish(struct lk_groups *groups);

/* Returns the row of the group with this key, or NULL. */
void *lk_groups_find(const struct lk_groups *groups, uint64_t key);

/* Puts the rows in order. Afterwards the groups can only be read through `rows.items`, and freed. */
void lk_groups_sort(struct lk_groups *groups, int (*compare)(const void *, const void *, void *), void *context);

/* Appends the groups as bytes that are the same on every machine; false if memory ran out. */
bool lk_groups_encode(const struct lk_groups *groups, struct lk_buffer *bytes);

/* These add other groups. LEKHA_INVALID means other columns or bad bytes; after any failure, free the groups. */
enum lekha_status lk_groups_merge_bytes(struct lk_groups *groups, const uint8_t *bytes, size_t size);
enum lekha_status lk_groups_merge(struct lk_groups *groups, const struct lk_groups *other);

void lk_groups_free(struct lk_groups *groups);

#endif

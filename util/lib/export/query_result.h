/* The rows of an SQL statement, and the list of what a statement can name. */
#ifndef LK_EXPORT_QUERY_RESULT_H
#define LK_EXPORT_QUERY_RESULT_H

#include "base/output.h"
#include "database/query.h"

/* An aligned table. A long one is aligned a part at a time, with its head above each part. */
enum lekha_status lk_write_query_text(struct lk_query *query, struct lk_output *output);

/* As lk_write_csv, but NULL is an empty field. */
enum lekha_status lk_write_query_csv(struct lk_query *query, struct lk_output *output, bool verbatim);

/* An array with an object for each row. */
enum lekha_status lk_write_query_json(struct lk_query *query, struct lk_output *output);

/* Lists a table's columns; or if `table` is NULL, the tables that have rows in `log`, which may be NULL for all. */
enum lekha_status lk_write_schema(const struct lekha_log *log, const struct lekha_table *table,
                                  struct lk_output *output);

#endif

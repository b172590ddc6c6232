/*
 * One SQL statement over any inputs. docs/exporting.md describes the tables as SQL sees them.
 *
 *     struct lk_query *query;
 *     status = lk_query_open(sql, paths, count, request, &query, &log);
 *     while (status == LEKHA_OK && lk_query_next(query)) ... lk_query_value(query, column) ...
 *     status = status ?: lk_query_status(query);
 *     lk_query_close(query);
 *     lekha_close(log);
 */
#ifndef LK_DATABASE_QUERY_H
#define LK_DATABASE_QUERY_H

#include "database/tables.h"

struct lk_query;

struct lk_query_value {
    enum { LK_VALUE_NULL, LK_VALUE_INTEGER, LK_VALUE_REAL, LK_VALUE_TEXT } type;
    union lk_cell cell; /* Text lasts until the next row. A blob is given as hexadecimal text. */
};

/*
 * Checks the statement, and only then opens the inputs as `*log`, which has the failures and is set as by lekha_open.
 * A statement that would change anything is refused. `request.wants` is taken from the statement.
 */
enum lekha_status lk_query_open(const char *sql, char *const *paths, size_t count, struct lk_table_request request,
                                struct lk_query **query, struct lekha_log **log);

int lk_query_column_count(const struct lk_query *query);
const char *lk_query_column_name(const struct lk_query *query, int column);

/* False at the end, and on failure. */
bool lk_query_next(struct lk_query *query);
struct lk_query_value lk_query_value(struct lk_query *query, int column);
enum lekha_status lk_query_status(const struct lk_query *query);

/* `query` may be NULL. */
void lk_query_close(struct lk_query *query);

#endif

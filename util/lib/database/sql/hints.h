/* Adds to SQLite's message about a statement what the user needs to mend it. */
#ifndef LK_DATABASE_SQL_HINTS_H
#define LK_DATABASE_SQL_HINTS_H

#include "base/error.h"

#include <sqlite3.h>

/* Call it when preparing `sql` has failed. For an unknown table or column, the message lists those that there are. */
enum lekha_status lk_explain_sql_error(sqlite3 *connection, const char *sql, struct lk_error *error);

#endif

/* Shows the tables of a log to SQLite, without copying them. */
#ifndef LK_DATABASE_SQL_VIRTUAL_TABLES_H
#define LK_DATABASE_SQL_VIRTUAL_TABLES_H

#include "model/log.h"

#include <sqlite3.h>

/*
 * Creates a virtual table for each of the model's. `*log` need not be open before a statement runs, and must outlast
 * the connection. If a scan fails, the message is the log's. Returns SQLite's result.
 */
int lk_create_virtual_tables(sqlite3 *connection, struct lekha_log **log);

#endif

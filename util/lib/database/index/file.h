/* An open index, and the statements that the rest of this folder runs on it. */
#ifndef LK_DATABASE_INDEX_FILE_H
#define LK_DATABASE_INDEX_FILE_H

#include "database/database.h"

#include <sqlite3.h>

/* An index's log->state. */
struct lk_database {
    sqlite3 *connection;
    bool is_temporary;
};

/* reader.c */
extern const struct lk_reader lk_database_reader;

/* Fills a row struct from the first columns of the statement's row, whose texts last until its next step. */
void lk_database_read_row(sqlite3_stmt *statement, const struct lekha_table *table, void *fields);

/* A further connection to an index that is open for reading, for another thread; NULL if there can be none. */
struct lekha_log *lk_database_open_again(const struct lekha_log *index);

/* Runs statements that give no rows. The format is sqlite3_mprintf's, in which %Q quotes a text. */
enum lekha_status lk_database_run(struct lekha_log *index, const char *format, ...);

/* Runs a statement, and gives the number in its first row; 0 if there is none. */
enum lekha_status lk_database_number(struct lekha_log *index, const char *sql, int64_t *number);

/* Whether an index has this table. Only a temporary one has `jobs`. */
static inline bool lk_database_stores(const struct lk_database *database, const struct lekha_table *table)
{
    return table->kind == LK_DERIVED || (table == LK_TABLE(jobs) && database->is_temporary);
}

#endif

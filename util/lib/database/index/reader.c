/* Reads the tables of an index as those of a log. */
#include "database/archive/load.h"
#include "database/index/file.h"

#include <stdlib.h>

/* Room for a row of any table that an index has. */
union index_row {
    struct lk_jobs_row job;
    union lk_derived_row derived;
};

static enum lekha_status start_scan(struct lekha_scan *scan)
{
    const struct lekha_table *table = scan->batch.table;
    sqlite3_str *sql = sqlite3_str_new(NULL);
    for (int c = 0; c < table->column_count; c++)
        sqlite3_str_appendf(sql, "%s%s", c ? ", " : "SELECT ",
                            lk_batch_needs(&scan->batch, c) ? table->columns[c].name : "NULL");
    sqlite3_str_appendf(sql, " FROM %s ORDER BY job, rowid", table->name);
    char *text = sqlite3_str_finish(sql);
    sqlite3_stmt *statement = NULL;
    enum lekha_status status = !text ? lk_no_memory(&scan->log->error)
                               : sqlite3_prepare_v2(lk_database_connection(scan->log), text, -1, &statement, NULL)
                                   ? lk_database_fail(scan->log)
                                   : LEKHA_OK;
    scan->state = statement;
    sqlite3_free(text);
    return status;
}

void lk_database_read_row(sqlite3_stmt *statement, const struct lekha_table *table, void *fields)
{
    union lk_cell *row = fields;
    lk_row_clear(table, row);
    for (int c = 0; c < table->column_count; c++) {
        if (sqlite3_column_type(statement, c) == SQLITE_NULL)
            continue;
        if (table->columns[c].type == LEKHA_TEXT)
            row[c].text = (const char *)sqlite3_column_text(statement, c);
        else if (table->columns[c].type == LEKHA_F64)
            row[c].f = sqlite3_column_double(statement, c);
        else
            row[c].i = sqlite3_column_int64(statement, c);
    }
}

static bool add_row(struct lekha_batch *batch, sqlite3_stmt *statement)
{
    union index_row row;
    lk_database_read_row(statement, batch->table, &row);
    return lk_batch_add_row(batch, &row);
}

/* `position` becomes 1 at the end, where a further step would start the statement again. */
static enum lekha_status next_batch(struct lekha_scan *scan)
{
    enum lekha_status status = scan->state ? LEKHA_OK : start_scan(scan);
    for (size_t target = lk_batch_target(scan->batch.table); !status && !scan->position && scan->batch.rows < target;) {
        int result = sqlite3_step(scan->state);
        if (result == SQLITE_DONE)
            scan->position = 1;
        else if (result != SQLITE_ROW)
            status = lk_database_fail(scan->log);
        else if (!add_row(&scan->batch, scan->state))
            status = lk_no_memory(&scan->log->error);
    }
    return status;
}

static void end_scan(struct lekha_scan *scan)
{
    sqlite3_finalize(scan->state);
}

/* This also takes back a transaction that was not committed. */
static void close_index(struct lekha_log *index)
{
    sqlite3_close_v2(((struct lk_database *)index->state)->connection);
    free(index->state);
}

const struct lk_reader lk_database_reader = {.next = next_batch, .end_scan = end_scan, .close = close_index};

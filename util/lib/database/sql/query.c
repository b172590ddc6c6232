/* A statement runs on an index itself, and on other inputs through virtual tables. */
#include "database/query.h"

#include "base/user_name.h"
#include "database/database.h"
#include "database/sql/hints.h"
#include "database/sql/virtual_tables.h"

#include <stdlib.h>
#include <string.h>

#define UNUSED __attribute__((unused))

struct lk_query {
    struct lekha_log *log;
    sqlite3 *virtual_tables; /* A database in memory; or NULL. */
    sqlite3_stmt *statement;
    enum lekha_status status;
    bool reads[LK_TABLE_COUNT], reads_ranks;
    struct lk_arena blobs; /* Of the current row, as text. */
};

/* user_name(uid) is this machine's name for a user, or else the number. */
static void give_user_name(sqlite3_context *result, int count UNUSED, sqlite3_value **values)
{
    int64_t uid = sqlite3_value_type(*values) == SQLITE_INTEGER ? sqlite3_value_int64(*values) : -1;
    sqlite3_result_text(result, lk_user_name(uid) ?: (const char *)sqlite3_value_text(*values), -1, SQLITE_TRANSIENT);
}

/* SQLite counts attaching a file and setting a pragma as reading. */
static int authorise(void *context, int action, const char *name, const char *column, const char *database UNUSED,
                     const char *view UNUSED)
{
    const struct lekha_table *table = action == SQLITE_READ && name ? lekha_table_find(name) : NULL;
    struct lk_query *query = context;
    if (table) {
        query->reads[lk_table_index(table)] = true;
        query->reads_ranks |=
            table == LK_TABLE(processes) || (column && (strcmp(column, "process") == 0 || strcmp(column, "rank") == 0));
    }
    bool is_harmless_pragma = action == SQLITE_PRAGMA && name && sqlite3_stricmp(name, "table_info") == 0;
    return action == SQLITE_ATTACH || (action == SQLITE_PRAGMA && !is_harmless_pragma) ? SQLITE_DENY : SQLITE_OK;
}

static enum lekha_status prepare(struct lk_query *query, sqlite3 *connection, const char *sql)
{
    struct lk_error *error = &query->log->error;
    sqlite3_finalize(query->statement);
    sqlite3_create_function(connection, "user_name", 1, SQLITE_UTF8 | SQLITE_DETERMINISTIC, NULL, give_user_name, NULL,
                            NULL);
#ifdef SQLITE_DBCONFIG_DQS_DML
    /* A misspelt column in double quotes would otherwise be taken for a text. */
    sqlite3_db_config(connection, SQLITE_DBCONFIG_DQS_DML, 0, NULL);
#endif
    sqlite3_set_authorizer(connection, authorise, query);
    const char *rest;
    int result = sqlite3_prepare_v2(connection, sql, -1, &query->statement, &rest);
    bool would_change = result == SQLITE_AUTH ||
                        (result == SQLITE_ERROR && strstr(sqlite3_errmsg(connection), "may not be modified")) ||
                        (query->statement && !sqlite3_stmt_readonly(query->statement));
    if (would_change)
        return lk_fail_about(error, NULL, LEKHA_INVALID, "the SQL must be a SELECT, since lekha-query changes nothing");
    if (result != SQLITE_OK)
        return result == SQLITE_ERROR || connection == query->virtual_tables
                   ? lk_explain_sql_error(connection, sql, error)
                   : lk_database_fail(query->log);
    sqlite3_stmt *second = NULL;
    bool has_more = sqlite3_prepare_v2(connection, rest, -1, &second, NULL) != SQLITE_OK || second;
    sqlite3_finalize(second);
    if (!query->statement || has_more || !sqlite3_column_count(query->statement))
        return lk_fail_about(error, NULL, LEKHA_INVALID, "the SQL must be one SELECT statement");
    return LEKHA_OK;
}

static enum lk_wanted_tables wanted_tables(const struct lk_query *query)
{
    enum lk_wanted_tables wanted = LK_WANTS_DERIVED_TABLES;
    for (size_t i = 0, count = 0; i < LK_TABLE_COUNT; i++)
        if (query->reads[i])
            wanted = !count++ || wanted == lk_wants_table(&lk_tables[i]) ? lk_wants_table(&lk_tables[i])
                                                                         : LK_WANTS_ANY_TABLE;
    return wanted;
}

static enum lekha_status check_on_virtual_tables(struct lk_query *query, const char *sql)
{
    if (!(query->log = lk_log_new("", -1)))
        return LEKHA_NO_MEMORY;
    query->log->error.subject = NULL;
    if (sqlite3_open(":memory:", &query->virtual_tables) ||
        lk_create_virtual_tables(query->virtual_tables, &query->log))
        return lk_fail(&query->log->error, LEKHA_NO_MEMORY, "%s", sqlite3_errmsg(query->virtual_tables));
    return prepare(query, query->virtual_tables, sql);
}

enum lekha_status lk_query_open(const char *sql, char *const *paths, size_t count, struct lk_table_request request,
                                struct lk_query **opened, struct lekha_log **log)
{
    struct lk_query *query = *opened = calloc(1, sizeof *query);
    *log = NULL;
    if (!query)
        return LEKHA_NO_MEMORY;
    enum lekha_status status = lk_is_index_file(paths[0]) ? LEKHA_OK : check_on_virtual_tables(query, sql);
    request.wants = wanted_tables(query);
    request.ignores_ranks = !query->reads_ranks;
    if (status == LEKHA_OK) {
        lekha_close(query->log);
        status = lk_open_tables(paths, count, request, &query->log);
    }
    /* The indexes of a temporary index make its joins cheaper than those of virtual tables. */
    sqlite3 *index =
        status == LEKHA_OK && request.wants == LK_WANTS_DERIVED_TABLES ? lk_database_connection(query->log) : NULL;
    status = index ? prepare(query, index, sql) : status;
    *log = query->log;
    return status;
}

int lk_query_column_count(const struct lk_query *query)
{
    return sqlite3_column_count(query->statement);
}

const char *lk_query_column_name(const struct lk_query *query, int column)
{
    return sqlite3_column_name(query->statement, column) ?: "";
}

bool lk_query_next(struct lk_query *query)
{
    lk_arena_free(&query->blobs);
    int result = query->status ? SQLITE_DONE : sqlite3_step(query->statement);
    sqlite3 *connection = sqlite3_db_handle(query->statement);
    if (result == SQLITE_ROW || result == SQLITE_DONE)
        return result == SQLITE_ROW;
    query->status = result == SQLITE_ERROR || connection == query->virtual_tables
                        ? lk_fail_about(&query->log->error, NULL, LEKHA_INVALID, "%s", sqlite3_errmsg(connection))
                        : lk_database_fail(query->log);
    return false;
}

static const char *hexadecimal(struct lk_query *query, int column)
{
    const uint8_t *bytes = sqlite3_column_blob(query->statement, column);
    size_t size = (size_t)sqlite3_column_bytes(query->statement, column);
    char *text = lk_arena_alloc(&query->blobs, 2 * size + 1);
    for (size_t i = 0; text && i <= size; i++)
        sqlite3_snprintf(i < size ? 3 : 1, text + 2 * i, "%02x", i < size ? bytes[i] : 0);
    return text;
}

struct lk_query_value lk_query_value(struct lk_query *query, int column)
{
    int type = sqlite3_column_type(query->statement, column);
    if (type == SQLITE_NULL)
        return (struct lk_query_value){.type = LK_VALUE_NULL};
    if (type == SQLITE_INTEGER)
        return (struct lk_query_value){LK_VALUE_INTEGER, {.i = sqlite3_column_int64(query->statement, column)}};
    if (type == SQLITE_FLOAT)
        return (struct lk_query_value){LK_VALUE_REAL, {.f = sqlite3_column_double(query->statement, column)}};
    const char *text =
        type == SQLITE_BLOB ? hexadecimal(query, column) : (const char *)sqlite3_column_text(query->statement, column);
    if (!text)
        query->status = lk_no_memory(&query->log->error);
    return (struct lk_query_value){LK_VALUE_TEXT, {.text = text ?: ""}};
}

enum lekha_status lk_query_status(const struct lk_query *query)
{
    return query->status;
}

void lk_query_close(struct lk_query *query)
{
    if (!query)
        return;
    sqlite3_finalize(query->statement);
    sqlite3_close(query->virtual_tables);
    lk_arena_free(&query->blobs);
    free(query);
}

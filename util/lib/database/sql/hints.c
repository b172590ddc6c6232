#include "database/sql/hints.h"

#include "base/spelling.h"
#include "format/prefix.h"

#include <ctype.h>
#include <string.h>

enum { MAX_LIST_LENGTH = 1200 };

static bool is_word_letter(char letter)
{
    return isalnum((unsigned char)letter) || letter == '_';
}

static bool mentions(const char *sql, const char *word)
{
    size_t length = strlen(word);
    for (const char *at = sql; (at = strcasestr(at, word)); at++)
        if ((at == sql || !is_word_letter(at[-1])) && !is_word_letter(at[length]))
            return true;
    return false;
}

struct name_list {
    sqlite3_str *text;
    struct lk_nearest nearest;
    char suggestion[64];
};

static void add_name(struct name_list *list, const char *name)
{
    int length = sqlite3_str_length(list->text);
    if (length < MAX_LIST_LENGTH)
        sqlite3_str_appendf(list->text, "%s%s%s", length ? ", " : "", name,
                            length + 2 + (int)strlen(name) >= MAX_LIST_LENGTH ? ", ..." : "");
    if (lk_nearest_offer(&list->nearest, name))
        sqlite3_snprintf(sizeof list->suggestion, list->suggestion, "%s", name);
}

/* Lists the tables, or the columns of those that the statement names. */
static void list_names(sqlite3 *connection, const char *sql, bool wants_columns, struct name_list *list)
{
    sqlite3_stmt *tables = NULL, *columns = NULL;
    sqlite3_prepare_v2(connection, "SELECT name FROM sqlite_master WHERE type = 'table' AND name NOT GLOB 'lekha_*'",
                       -1, &tables, NULL);
    sqlite3_prepare_v2(connection, "SELECT name FROM pragma_table_info(?)", -1, &columns, NULL);
    while (tables && columns && sqlite3_step(tables) == SQLITE_ROW) {
        const char *table = (const char *)sqlite3_column_text(tables, 0) ?: "";
        if (!wants_columns)
            add_name(list, table);
        if (!wants_columns || !mentions(sql, table))
            continue;
        sqlite3_bind_text(columns, 1, table, -1, SQLITE_TRANSIENT);
        while (sqlite3_step(columns) == SQLITE_ROW)
            add_name(list, (const char *)sqlite3_column_text(columns, 0) ?: "");
        sqlite3_reset(columns);
    }
    sqlite3_finalize(tables);
    sqlite3_finalize(columns);
}

enum lekha_status lk_explain_sql_error(sqlite3 *connection, const char *sql, struct lk_error *error)
{
    char message[256];
    sqlite3_snprintf(sizeof message, message, "%s", sqlite3_errmsg(connection));
    bool is_column = lk_starts_with(message, "no such column: ");
    if (!is_column && !lk_starts_with(message, "no such table: "))
        return lk_fail_about(error, NULL, LEKHA_INVALID, "in the SQL: %s", message);

    const char *unknown = strchr(message, ':') + 2, *dot = strrchr(unknown, '.');
    struct name_list list = {sqlite3_str_new(NULL), .nearest.word = dot ? dot + 1 : unknown};
    list_names(connection, sql, is_column, &list);
    char *names = sqlite3_str_finish(list.text);
    bool is_near = *list.suggestion;
    lk_fail_about(error, NULL, LEKHA_INVALID, "%s%s%s%s %s %s%s", message, is_near ? "; did you mean " : ".",
                  list.suggestion, is_near ? "?" : "", is_column ? "The columns are" : "The tables are",
                  names ?: "none", is_column && strchr(sql, '"') ? ". Text goes in 'single quotes'" : "");
    sqlite3_free(names);
    return LEKHA_INVALID;
}

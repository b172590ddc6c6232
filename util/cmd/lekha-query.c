#include "cmd/selection.h"
#include "export/query_result.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

static const char *path, *table_name;
static bool as_csv, as_json, verbatim, lists_tables;

static const struct lk_option options[] = {
    {"csv", 0, NULL, "Write the rows as CSV", .flag = &as_csv},
    {"json", 0, NULL, "Write the rows as a JSON array of objects", .flag = &as_json},
    {"verbatim", 0, NULL, "In CSV, do not put an apostrophe before text that a spreadsheet would run as a formula",
     .flag = &verbatim},
    {"output", 'o', "OUT", "Write to this file instead of standard output", .value = &path},
    {"tables", 0, NULL, "Instead of running SQL, list the tables of the inputs, or all tables if there is no input",
     .flag = &lists_tables},
    {"columns", 0, "TABLE", "Instead of running SQL, list the columns of a table and their meanings",
     .value = &table_name},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-query",
    "[--csv | --json] [OPTION...] 'SQL' IN...",
    "Runs an SQL SELECT statement, in SQLite's dialect, on the tables of logs. IN is a log, a folder of logs, or an\n"
    "index from lekha-index. No input is changed.",
    "lekha-query 'SELECT id_name, sum(bytes_written) FROM posix GROUP BY 1' run.lekha",
    options,
    false,
};

static enum lk_exit list_schema(char **inputs, size_t count, struct lk_table_request request)
{
    const struct lekha_table *table = table_name ? lk_cli_table(table_name) : NULL;
    bool opens = count && !table;
    request.ignores_ranks = true;
    struct lekha_log *log = opens ? NULL : lk_log_new("the tables", -1);
    enum lekha_status status = opens ? lk_open_tables(inputs, count, request, &log) : log ? LEKHA_OK : LEKHA_NO_MEMORY;
    if (status != LEKHA_OK)
        return lk_cli_finish(log, status);
    struct lk_output output;
    status = lk_output_open(&output, path ?: "-", &log->error) ?: lk_write_schema(opens ? log : NULL, table, &output);
    return lk_cli_finish(log, lk_output_close(&output, status));
}

static enum lekha_status write_rows(struct lk_query *query, struct lekha_log *log)
{
    struct lk_output output;
    enum lekha_status status = lk_output_open_mode(&output, path ?: "-", lk_output_mode(log->is_private), &log->error);
    if (status == LEKHA_OK)
        status = as_csv    ? lk_write_query_csv(query, &output, verbatim)
                 : as_json ? lk_write_query_json(query, &output)
                           : lk_write_query_text(query, &output);
    return lk_output_close(&output, status);
}

/* SQL from a file often begins with a comment, which a space in front keeps from being taken for an option. */
static void mark_commented_sql(char **words)
{
    for (; *words; words++) {
        const char *word = *words;
        bool is_sql = strncmp(word, "--", 2) == 0 && strchr(word, '\n') && strcspn(word, " \t\n") < strcspn(word, "=");
        if (is_sql && asprintf(words, " %s", word) < 0)
            lk_cli_require_memory(NULL);
    }
}

int main(int argc, char **argv)
{
    mark_commented_sql(argv + 1);
    int first = lk_cli_parse(&command, argc, argv);
    struct lk_table_request request = {lk_cli_selection(), .skips_unreadable = true};
    bool lists = lists_tables || table_name;
    if (as_csv && as_json)
        lk_cli_wrong_usage("--csv cannot be used with --json");
    if (lists && (as_csv || as_json))
        lk_cli_wrong_usage("--tables and --columns write only text; leave out --csv and --json");
    if (!lists && first < argc && access(argv[first], F_OK) == 0)
        lk_cli_wrong_usage("the SQL comes first, and then the inputs such as %s", argv[first]);
    if (!lists && argc - first < 2)
        lk_cli_wrong_usage("give the SQL in quotes, and then the logs or the index to read");
    char **inputs = argv + first + !lists;
    size_t count = (size_t)(argv + argc - inputs);
    for (size_t i = 0; path && i < count; i++)
        lk_cli_protect_input(path, inputs[i]);
    lk_cli_protect_logs(path);
    if (lists)
        return list_schema(inputs, count, request);

    struct lk_query *query;
    struct lekha_log *log;
    enum lekha_status status =
        lk_query_open(argv[first], inputs, count, request, &query, &log) ?: write_rows(query, log);
    lk_query_close(query);
    return lk_cli_finish(log, status);
}

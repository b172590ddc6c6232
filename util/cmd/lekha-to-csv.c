#include "cmd/selection.h"
#include "cmd/table_export.h"
#include "export/tables.h"

#include <stdio.h>
#include <string.h>

static struct lk_export export;
static const struct lekha_table *chosen;
static const char *table_name;
static bool verbatim;

static const struct lk_option options[] = {
    {"table", 't', "NAME", "The table to write; by default the first that has records, usually posix",
     .value = &table_name},
    {"output", 'o', "OUT", "Write to this file instead of standard output", .value = &export.path},
    {"verbatim", 0, NULL, "Do not put an apostrophe before text that a spreadsheet would run as a formula",
     .flag = &verbatim},
    {"keep-going", 'k', NULL, LK_KEEP_GOING_HELP, .flag = &export.keeps_going},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-to-csv",
    "[--table NAME] [-o OUT] [OPTION...] IN...",
    "Writes one table as CSV. IN is a lekha or Darshan log, TAU profiles, a folder or archive of them, or an index.\n"
    "lekha-query --tables lists the tables.",
    "lekha-to-csv --table posix -o files.csv run.lekha",
    options,
    false,
};

/* Lists the tables that have rows in `log`. */
static const char *list_tables(const struct lekha_log *log)
{
    static char list[LK_TABLE_COUNT * 32];
    size_t used = 0;
    const struct lekha_table *table;
    for (size_t i = 0; used < sizeof list && (table = lekha_table_at(i)); i++)
        if (lekha_has_rows(log, table))
            used += (size_t)snprintf(list + used, sizeof list - used, "%s%s", used ? ", " : "", table->name);
    return used ? list : "none";
}

static const struct lekha_table *first_with_rows(const struct lekha_log *log)
{
    const struct lekha_table *table;
    for (size_t i = 0; (table = lekha_table_at(i)); i++)
        if (table->kind > LK_CATALOG && lekha_has_rows(log, table))
            return table;
    return strcmp(log->storage.format, "index") == 0 ? LK_TABLE(job_totals) : LK_TABLE(posix);
}

static enum lekha_status write_table(struct lekha_log *log, struct lk_output *output)
{
    const struct lekha_table *table = chosen ?: first_with_rows(log);
    if (!lekha_has_rows(log, table))
        lk_log_remark(log, "the table %s has no rows; the tables with rows are %s", table->name, list_tables(log));
    else if (!chosen)
        lk_log_remark(log, "this is the table %s; for another, give --table with one of %s", table->name,
                      list_tables(log));
    return lk_write_csv(log, table, output, verbatim);
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    const struct lk_selection *selection = lk_cli_selection();
    chosen = table_name ? lk_cli_table(table_name) : NULL;
    enum lekha_status status = lk_export_open_tables(&export, argv + first, selection, chosen, false);
    status = status ?: lk_export_write(&export, write_table);
    return lk_cli_finish(export.log, status);
}

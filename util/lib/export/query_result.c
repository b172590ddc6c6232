#include "export/query_result.h"

#include "base/terminal.h"
#include "export/json/writer.h"
#include "export/tables.h"

#include <math.h>
#include <stdlib.h>

enum { ALIGNED_ROWS = 10000 };

static const char *as_cell(struct lk_arena *texts, struct lk_query_value value)
{
    enum { MOST_DIGITS = 6 };
    double real = value.cell.f;
    switch (value.type) {
    case LK_VALUE_NULL: return "NULL";
    case LK_VALUE_INTEGER: return lk_arena_format(texts, "%jd", (intmax_t)value.cell.i);
    case LK_VALUE_REAL:
        return fabs(real) >= 1e5 && fabs(real) < 1e18 ? lk_arena_format(texts, "%.0f", real)
                                                      : lk_arena_format(texts, "%.*g", MOST_DIGITS, real);
    default: return value.cell.text;
    }
}

enum lekha_status lk_write_query_text(struct lk_query *query, struct lk_output *output)
{
    int count = lk_query_column_count(query);
    const char *cells[count + 1];
    char alignment[count + 1];
    cells[count] = NULL;
    alignment[count] = '\0';
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    bool has_row = lk_query_next(query);
    while (lk_query_status(query) == LEKHA_OK && terminal.text.status == LEKHA_OK) {
        memset(alignment, 'r', (size_t)count);
        for (int c = 0; c < count; c++)
            cells[c] = lk_query_column_name(query, c);
        lk_terminal_row(&terminal, cells);
        for (int row = 0; has_row && row < ALIGNED_ROWS; row++, has_row = lk_query_next(query)) {
            for (int c = 0; c < count; c++) {
                struct lk_query_value value = lk_query_value(query, c);
                alignment[c] = value.type == LK_VALUE_TEXT ? 'l' : alignment[c];
                terminal.cells.failed |= !(cells[c] = as_cell(&terminal.texts, value));
            }
            lk_terminal_row(&terminal, cells);
        }
        lk_terminal_table(&terminal, alignment);
        if (!has_row)
            break;
    }
    return lk_terminal_close(&terminal) ?: lk_query_status(query);
}

enum lekha_status lk_write_query_csv(struct lk_query *query, struct lk_output *output, bool verbatim)
{
    struct lk_text text = {.output = output};
    int count = lk_query_column_count(query);
    for (int c = 0; c < count; c++) {
        lk_csv_text(&text, lk_query_column_name(query, c), verbatim);
        lk_text_char(&text, c + 1 < count ? ',' : '\n');
    }
    while (text.status == LEKHA_OK && lk_query_next(query)) {
        for (int c = 0; c < count; c++) {
            struct lk_query_value value = lk_query_value(query, c);
            if (value.type == LK_VALUE_INTEGER)
                lk_text_i64(&text, value.cell.i);
            else if (value.type == LK_VALUE_REAL)
                lk_text_commit(&text, lk_put_real(lk_text_room(&text, LK_NUMBER_CAPACITY), value.cell.f));
            else if (value.type == LK_VALUE_TEXT)
                lk_csv_text(&text, value.cell.text, verbatim);
            /* Most readers pass over an empty line. */
            if (count == 1 && (value.type == LK_VALUE_NULL || (value.type == LK_VALUE_TEXT && !*value.cell.text)))
                lk_text_string(&text, "\"\"");
            lk_text_char(&text, c + 1 < count ? ',' : '\n');
        }
    }
    return lk_query_status(query) ?: lk_text_flush(&text);
}

/* A join may have two columns of one name, of which a reader of JSON would keep one. The later ones get a number. */
static bool make_keys(struct lk_query *query, const char **keys, int count, struct lk_arena *texts)
{
    for (int c = 0; c < count; c++) {
        const char *name = lk_query_column_name(query, c);
        int earlier = 0;
        for (int other = 0; other < c; other++)
            earlier += strcmp(lk_query_column_name(query, other), name) == 0;
        if (!(keys[c] = earlier ? lk_arena_format(texts, "%s:%d", name, earlier) : lk_arena_format(texts, "%s", name)))
            return false;
    }
    return true;
}

enum lekha_status lk_write_query_json(struct lk_query *query, struct lk_output *output)
{
    struct lk_json json = {.text.output = output, .open_depth = 1};
    struct lk_arena texts = {0};
    int count = lk_query_column_count(query);
    const char *keys[count];
    if (!make_keys(query, keys, count, &texts)) {
        lk_arena_free(&texts);
        return lk_no_memory(output->error);
    }
    lk_json_array(&json, NULL);
    while (json.text.status == LEKHA_OK && lk_query_next(query)) {
        lk_json_object(&json, NULL);
        for (int c = 0; c < count; c++) {
            struct lk_query_value value = lk_query_value(query, c);
            if (value.type == LK_VALUE_INTEGER)
                lk_json_i64(&json, keys[c], value.cell.i);
            else if (value.type == LK_VALUE_REAL)
                lk_json_real(&json, keys[c], value.cell.f);
            else
                lk_json_string(&json, keys[c], value.type == LK_VALUE_TEXT ? value.cell.text : NULL);
        }
        lk_json_end_object(&json);
    }
    lk_json_end_array(&json);
    lk_text_char(&json.text, '\n');
    lk_arena_free(&texts);
    return lk_query_status(query) ?: lk_text_flush(&json.text);
}

static void list_columns(struct lk_terminal *terminal, const struct lekha_table *table)
{
    LK_ROW(terminal, "column", "unit", "meaning");
    for (int c = 0; c < table->column_count; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        LK_ROW(terminal, column->name, column->unit == LK_UNIT_NAME ? "id" : lk_unit_name(column->unit),
               column->meaning);
        if (lk_shows_name(table, c))
            LK_ROW(terminal, lk_arena_format(&terminal->texts, "%s_name", column->name) ?: "", "",
                   "The text behind that id");
    }
    lk_terminal_table(terminal, "lll");
}

enum lekha_status lk_write_schema(const struct lekha_log *log, const struct lekha_table *table,
                                  struct lk_output *output)
{
    struct lk_terminal terminal;
    lk_terminal_open(&terminal, output);
    if (table) {
        list_columns(&terminal, table);
        return lk_terminal_close(&terminal);
    }
    LK_ROW(&terminal, "table", "meaning");
    for (size_t i = 0; (table = lekha_table_at(i)); i++)
        if (!log || lekha_has_rows(log, table))
            LK_ROW(&terminal, table->name, table->meaning);
    if (log && strcmp(log->storage.format, "index") == 0)
        LK_ROW(&terminal, "logs",
               "Each file that was given: its path, size, modified_ns, state and the cause of any damage");
    lk_terminal_table(&terminal, "ll");
    return lk_terminal_close(&terminal);
}

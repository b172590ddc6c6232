#include "export/tables.h"

static bool needs_guard(const char *value)
{
    char first = value[strspn(value, " \n")];
    return *value == '\'' || (first && strchr("=+-@\t\r", first));
}

/* Semicolons and tabs are quoted too, as spreadsheets in many countries split at them. */
void lk_csv_text(struct lk_text *text, const char *value, bool verbatim)
{
    bool is_quoted = value[strcspn(value, "\",;\t\r\n")];
    if (is_quoted)
        lk_text_char(text, '"');
    if (!verbatim && needs_guard(value))
        lk_text_char(text, '\'');
    for (const char *quote; is_quoted && (quote = strchr(value, '"')); value = quote + 1) {
        lk_text_bytes(text, value, (size_t)(quote + 1 - value));
        lk_text_char(text, '"');
    }
    lk_text_string(text, value);
    if (is_quoted)
        lk_text_char(text, '"');
}

static void write_row(struct lk_text *text, const struct lekha_log *log, const struct lekha_batch *batch, size_t row,
                      bool verbatim)
{
    const struct lekha_table *table = batch->table;
    for (int c = 0; c < table->column_count; c++) {
        const struct lk_column *column = &batch->columns[c];
        if (table->columns[c].type == LEKHA_TEXT)
            lk_csv_text(text, column->cells[row].text, verbatim);
        else
            lk_text_commit(text,
                           lk_put_field(lk_text_room(text, LK_NUMBER_CAPACITY), table->columns[c].type, column, row));
        if (lk_shows_name(table, c)) {
            const char *name = column->absent[row] ? NULL : lekha_name(log, column->cells[row].u);
            lk_text_char(text, ',');
            lk_csv_text(text, name ?: "", verbatim);
        }
        lk_text_char(text, c + 1 < table->column_count ? ',' : '\n');
    }
}

enum lekha_status lk_write_csv(struct lekha_log *log, const struct lekha_table *table, struct lk_output *output,
                               bool verbatim)
{
    struct lk_text text = {.output = output};
    for (int c = 0; c < table->column_count; c++) {
        lk_text_string(&text, table->columns[c].name);
        if (lk_shows_name(table, c))
            lk_text_format(&text, ",%s_name", table->columns[c].name);
        lk_text_char(&text, c + 1 < table->column_count ? ',' : '\n');
    }
    struct lekha_scan *scan = lekha_scan_open(log, table);
    for (const struct lekha_batch *batch; text.status == LEKHA_OK && (batch = lekha_scan_next(scan));)
        for (size_t row = 0; row < batch->rows; row++)
            write_row(&text, log, batch, row, verbatim);
    return lekha_scan_close(scan) ?: lk_text_flush(&text);
}

#include "export/tables.h"

#include "export/json/writer.h"

#include <lekha/version.h>
#include <stdio.h>
#include <stdlib.h>

enum { LAYOUT_VERSION = 1, ROW_DEPTH = 4, KEY_CAPACITY = 96 };

/* A key as it precedes a value, with its comma. */
struct json_key {
    char text[KEY_CAPACITY];
    size_t size;
};

/* The keys of a column and of the name behind it. */
struct column_keys {
    struct json_key value, name;
    bool is_id, shows_name;
};

struct tables_writer {
    struct lk_json json;
    struct lekha_log *log;
    bool as_lines;
};

static bool is_id(const struct lk_column_schema *column)
{
    return column->type == LEKHA_U64 && column->unit != LK_UNIT_COUNT && column->unit != LK_UNIT_BYTES;
}

static void make_key(struct json_key *key, bool is_first, const char *column, const char *suffix)
{
    key->size = (size_t)snprintf(key->text, KEY_CAPACITY, "%s\"%.80s%s\":", is_first ? "" : ",", column, suffix);
}

/* Returns room for the value. A copy of fixed size is faster than one of key->size bytes. */
static char *put_key(struct lk_text *text, const struct json_key *key)
{
    char *at = lk_text_room(text, KEY_CAPACITY + LK_NUMBER_CAPACITY + 2);
    if (key->size <= 32)
        memcpy(at, key->text, 32);
    else
        memcpy(at, key->text, KEY_CAPACITY);
    return at + key->size;
}

/* Text that is not UTF-8 is followed by its bytes, so that nothing is lost. */
static void write_text(struct lk_json *json, const struct json_key *key, const char *value)
{
    struct lk_text *text = &json->text;
    char *at = put_key(text, key);
    lk_text_commit(text, value ? at : mempcpy(at, "null", 4));
    if (!value || lk_json_quote(json, value))
        return;
    const char *name = strchr(key->text, '"') + 1;
    lk_text_format(text, ",\"%.*s_hex\":\"", (int)strcspn(name, "\""), name);
    for (; *value; value++)
        lk_text_format(text, "%02x", (unsigned char)*value);
    lk_text_char(text, '"');
}

static void write_field(struct tables_writer *writer, const struct column_keys *field, const struct lekha_batch *batch,
                        int c, size_t row)
{
    struct lk_text *text = &writer->json.text;
    const struct lk_column *column = &batch->columns[c];
    enum lekha_type type = batch->table->columns[c].type;
    bool absent = column->absent[row];
    if (type == LEKHA_TEXT) {
        write_text(&writer->json, &field->value, absent ? NULL : column->cells[row].text);
        return;
    }
    char *at = put_key(text, &field->value);
    if (!absent && field->is_id)
        at = mempcpy(lk_put_u64(mempcpy(at, "\"", 1), column->cells[row].u), "\"", 1);
    else if (!absent && type == LEKHA_F64)
        at = lk_json_put_real(at, column->cells[row].f);
    else
        at = lk_put_field(at, type, column, row);
    lk_text_commit(text, at);
    if (field->shows_name)
        write_text(&writer->json, &field->name, absent ? NULL : lekha_name(writer->log, column->cells[row].u));
}

static void write_batch(struct tables_writer *writer, const struct column_keys *fields, const struct lekha_batch *batch)
{
    struct lk_json *json = &writer->json;
    for (size_t row = 0; row < batch->rows; row++) {
        lk_json_object(json, NULL);
        if (writer->as_lines)
            lk_json_string(json, "table", batch->table->name);
        for (int c = 0; c < batch->table->column_count; c++)
            write_field(writer, &fields[c], batch, c, row);
        (writer->as_lines ? lk_json_end_line : lk_json_end_object)(json);
    }
}

static enum lekha_status write_rows(struct tables_writer *writer, const struct lekha_table *table)
{
    struct column_keys *fields = calloc((size_t)table->column_count, sizeof *fields);
    if (!fields)
        return lk_no_memory(&writer->log->error);
    for (int c = 0; c < table->column_count; c++) {
        make_key(&fields[c].value, !c && !writer->as_lines, table->columns[c].name, "");
        make_key(&fields[c].name, false, table->columns[c].name, "_name");
        fields[c].is_id = is_id(&table->columns[c]);
        fields[c].shows_name = lk_shows_name(table, c);
    }
    struct lekha_scan *scan = lekha_scan_open(writer->log, table);
    for (const struct lekha_batch *batch; writer->json.text.status == LEKHA_OK && (batch = lekha_scan_next(scan));)
        write_batch(writer, fields, batch);
    free(fields);
    return lekha_scan_close(scan) ?: writer->json.text.status;
}

static void write_schema(struct lk_json *json, const struct lekha_table *table)
{
    lk_json_i64(json, "version", table->version);
    lk_json_string(json, "module", table->module);
    lk_json_string(json, "meaning", table->meaning);
    lk_json_array(json, "columns");
    for (int c = 0; c < table->column_count; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        lk_json_object(json, NULL);
        lk_json_string(json, "name", column->name);
        lk_json_string(json, "type", lk_type_name(column->type));
        lk_json_string(json, "unit", lk_unit_name(column->unit));
        lk_json_string(json, "meaning", column->meaning);
        lk_json_end_object(json);
    }
    lk_json_end_array(json);
}

static enum lekha_status write_table(struct tables_writer *writer, const struct lekha_table *table)
{
    struct lk_json *json = &writer->json;
    if (writer->as_lines) {
        lk_json_object(json, NULL);
        lk_json_string(json, "schema", table->name);
        write_schema(json, table);
        lk_json_end_line(json);
        return write_rows(writer, table);
    }
    lk_json_object(json, table->name);
    write_schema(json, table);
    lk_json_array(json, "rows");
    enum lekha_status status = write_rows(writer, table);
    lk_json_end_array(json);
    lk_json_end_object(json);
    return status;
}

enum lekha_status lk_write_json_tables(struct lekha_log *log, struct lk_output *output, bool as_lines)
{
    struct tables_writer writer = {{.text.output = output, .open_depth = as_lines ? 0 : ROW_DEPTH}, log, as_lines};
    struct lk_json *json = &writer.json;
    lk_json_object(json, NULL);
    lk_json_string(json, "format", "lekha-tables");
    lk_json_i64(json, "version", LAYOUT_VERSION);
    lk_json_string(json, "lekha_version", LEKHA_VERSION);
    if (as_lines)
        lk_json_end_line(json);
    else
        lk_json_object(json, "tables");

    const struct lekha_table *table;
    for (size_t i = 0; (table = lekha_table_at(i)); i++) {
        enum lekha_status status = lekha_has_rows(log, table) ? write_table(&writer, table) : LEKHA_OK;
        if (status != LEKHA_OK)
            return status;
    }

    if (as_lines)
        lk_json_object(json, NULL);
    else
        lk_json_end_object(json);
    lk_json_array(json, "damage");
    for (size_t i = 0; lekha_damage(log, i); i++)
        lk_json_string(json, NULL, lekha_damage(log, i));
    lk_json_end_array(json);
    lk_json_end_line(json);
    return lk_text_flush(&json->text);
}

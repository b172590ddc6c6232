/* Each table is read twice: once for its length and the width of its text, and once to fill its datasets. */
#include "export/hdf5/objects.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum {
    CHUNK_BYTES = 512 << 10, /* Half of the cache that HDF5 gives a reader. */
    TABLE_BYTES = 16 << 20,  /* For one chunk of every column. */
    HEAP_OVERHEAD = 32,      /* What a string of variable length takes beside its text. */
    MAX_PADDING = 16,        /* Beyond this many times that size, padding to one width is not worth compressing. */
};

struct text {
    const char *bytes;
    size_t size;
};

/* One dataset: a column's numbers, its text, or the names behind its ids. */
struct field {
    int column;
    bool is_text, is_name;
    bool has_absent, needs_top_bit;
    size_t width, text_bytes; /* `width` is 0 for text of variable length. */
    hid_t dataset, type;
    uint8_t *chunk;
    size_t chunk_rows, held;
    hsize_t written;
    struct lk_arena texts;
    struct lk_buffer constant, packed_constant; /* The latest element that filled a whole chunk, and that chunk. */
};

struct table_writer {
    struct lk_h5 *h5;
    struct lk_map *names; /* struct text, by id. All tables share it. */
    const struct lekha_table *table;
    struct field *fields;
    size_t field_count;
    hsize_t rows;
};

static struct text name_of(struct table_writer *writer, uint64_t id)
{
    const struct text *known = LK_MAP_FIND(*writer->names, struct text, id);
    if (known)
        return *known;
    const char *stored = lekha_name(writer->h5->log, id);
    const char *name = stored ? lk_h5_text(writer->h5, &writer->h5->texts, stored, 0) : "";
    struct text text = {name, strlen(name)};
    if (stored)
        lk_h5_require(writer->h5, lk_map_entry(writer->names, id, &text, sizeof text));
    return text;
}

/* The text lasts as long as the batch and field->texts. */
static struct text text_of(struct table_writer *writer, struct field *field, const struct lk_column *column, size_t row)
{
    if (column->absent[row])
        return (struct text){"", 0};
    if (field->is_name)
        return name_of(writer, column->cells[row].u);
    const char *text = lk_h5_text(writer->h5, &field->texts, column->cells[row].text, 0);
    return (struct text){text, strlen(text)};
}

static void measure(struct table_writer *writer, struct field *field, const struct lekha_batch *batch)
{
    const struct lk_column *column = &batch->columns[field->column];
    if (field->is_text) {
        for (size_t row = 0; row < batch->rows; row++) {
            struct text text = text_of(writer, field, column, row);
            field->width = MAX(field->width, text.size);
            field->text_bytes += text.size;
        }
        lk_arena_free(&field->texts);
    } else if (batch->table->columns[field->column].type == LEKHA_U64 && !field->needs_top_bit) {
        for (size_t row = 0; row < batch->rows; row++) {
            field->has_absent |= column->absent[row];
            field->needs_top_bit |= !column->absent[row] && column->cells[row].i < 0;
        }
    }
}

static hid_t choose_type(const struct table_writer *writer, struct field *field)
{
    if (!field->is_text) {
        enum lekha_type type = writer->table->columns[field->column].type;
        bool is_signed = type == LEKHA_I64 || (field->has_absent && !field->needs_top_bit);
        field->width = sizeof(union lk_cell);
        return H5Tcopy(type == LEKHA_F64 ? H5T_IEEE_F64LE : is_signed ? H5T_STD_I64LE : H5T_STD_U64LE);
    }
    field->width = MAX(field->width, 1);
    if (field->width > MAX_PADDING * (field->text_bytes / writer->rows + HEAP_OVERHEAD)) {
        field->width = 0;
        return H5Tcopy(writer->h5->text_type);
    }
    hid_t type = H5Tcopy(H5T_C_S1);
    H5Tset_size(type, field->width);
    H5Tset_strpad(type, H5T_STR_NULLPAD);
    H5Tset_cset(type, H5T_CSET_UTF8);
    return type;
}

static void create_dataset(struct table_writer *writer, hid_t group, struct field *field)
{
    struct lk_h5 *h5 = writer->h5;
    const struct lk_column_schema *column = &writer->table->columns[field->column];
    field->type = choose_type(writer, field);
    size_t element = field->width ?: HEAP_OVERHEAD;
    size_t max_rows = MAX(MIN(CHUNK_BYTES, TABLE_BYTES / writer->field_count) / element, 1);
    field->chunk_rows = MIN(max_rows, writer->rows);
    field->chunk = malloc(field->chunk_rows * element);
    lk_h5_require(h5, field->chunk);

    char name[128], meaning[sizeof name + 32];
    snprintf(name, sizeof name, "%s%s", column->name, field->is_name ? "_name" : "");
    snprintf(meaning, sizeof meaning, "The name behind `%s`", column->name);
    field->dataset =
        lk_h5_dataset(h5, group, name, field->type, &(struct lk_h5_shape){1, {writer->rows}, {field->chunk_rows}});
    lk_h5_text_attribute(h5, field->dataset, "unit", field->is_name ? "" : lk_unit_name(column->unit));
    lk_h5_text_attribute(h5, field->dataset, "meaning", field->is_name ? meaning : column->meaning);
    lk_h5_number_attribute(h5, field->dataset, "version", writer->table->version);
}

/* Most columns of a trace keep one value for long, and such a chunk is compressed only once. */
static const struct lk_buffer *pack_chunk(struct lk_h5 *h5, struct field *field)
{
    size_t width = field->width, size = field->chunk_rows * width;
    memset(field->chunk + field->held * width, 0, size - field->held * width);
    bool is_constant = memcmp(field->chunk, field->chunk + width, size - width) == 0;
    if (is_constant && field->constant.size && memcmp(field->constant.bytes, field->chunk, width) == 0)
        return &field->packed_constant;
    lk_h5_pack(h5, field->chunk, size, !field->is_text);
    if (is_constant && h5->status == LEKHA_OK) {
        field->constant.size = field->packed_constant.size = 0;
        lk_h5_require(h5, lk_buffer_add(&field->packed_constant, h5->packed.bytes, h5->packed.size) &&
                              lk_buffer_add(&field->constant, field->chunk, width));
    }
    return &h5->packed;
}

static void flush(struct lk_h5 *h5, struct field *field)
{
    if (!field->held)
        return;
    if (field->width)
        lk_h5_write_packed(h5, field->dataset, &field->written, pack_chunk(h5, field));
    else
        lk_h5_write(h5, field->dataset, field->type, &field->written, &(hsize_t){field->held}, field->chunk);
    field->written += field->held;
    field->held = 0;
}

static void report_change(struct lk_h5 *h5)
{
    if (h5->status == LEKHA_OK)
        h5->status = lk_fail(&h5->log->error, LEKHA_IO_ERROR, "changed while it was being read; try again");
}

static void hold_text(struct table_writer *writer, struct field *field, const struct lk_column *column, size_t first,
                      size_t count)
{
    for (size_t i = 0, width = field->width; i < count; i++) {
        struct text text = text_of(writer, field, column, first + i);
        if (!width) {
            memcpy(field->chunk + (field->held + i) * sizeof text.bytes, &text.bytes, sizeof text.bytes);
        } else if (text.size <= width) {
            uint8_t *padding = mempcpy(field->chunk + (field->held + i) * width, text.bytes, text.size);
            memset(padding, 0, width - text.size);
        } else {
            report_change(writer->h5);
        }
    }
}

static void append(struct table_writer *writer, struct field *field, const struct lekha_batch *batch)
{
    const struct lk_column *column = &batch->columns[field->column];
    for (size_t row = 0, count; row < batch->rows && writer->h5->status == LEKHA_OK; row += count) {
        count = MIN(batch->rows - row, field->chunk_rows - field->held);
        if (field->is_text)
            hold_text(writer, field, column, row, count);
        else
            memcpy(field->chunk + field->held * field->width, column->cells + row, count * field->width);
        field->held += count;
        if (field->held == field->chunk_rows || !field->width)
            flush(writer->h5, field);
    }
    lk_arena_free(&field->texts);
}

/* Hands each batch to `visit` once for each field, and returns the number of rows. */
static hsize_t scan_table(struct table_writer *writer, hsize_t max_rows,
                          void (*visit)(struct table_writer *, struct field *, const struct lekha_batch *))
{
    struct lk_h5 *h5 = writer->h5;
    hsize_t rows = 0;
    struct lekha_scan *scan = lekha_scan_open(h5->log, writer->table);
    for (const struct lekha_batch *batch; h5->status == LEKHA_OK && (batch = lekha_scan_next(scan));) {
        if ((rows += batch->rows) > max_rows)
            break;
        for (size_t i = 0; i < writer->field_count; i++)
            visit(writer, &writer->fields[i], batch);
    }
    lk_h5_note(h5, lekha_scan_close(scan));
    return rows;
}

static void write_group(struct table_writer *writer)
{
    struct lk_h5 *h5 = writer->h5;
    hid_t group = lk_h5_group(h5, h5->file, writer->table->name);
    lk_h5_text_attribute(h5, group, "meaning", writer->table->meaning);
    lk_h5_text_attribute(h5, group, "module", writer->table->module);
    lk_h5_number_attribute(h5, group, "version", writer->table->version);
    for (size_t i = 0; i < writer->field_count; i++)
        create_dataset(writer, group, &writer->fields[i]);
    if (scan_table(writer, writer->rows, append) != writer->rows)
        report_change(h5);
    for (struct field *field = writer->fields; field < writer->fields + writer->field_count; field++) {
        flush(h5, field);
        lk_h5_close(field->dataset);
        lk_h5_close(field->type);
        free(field->chunk);
        lk_buffer_free(&field->constant);
        lk_buffer_free(&field->packed_constant);
    }
    lk_h5_close(group);
}

static void write_table(struct lk_h5 *h5, struct lk_map *names, const struct lekha_table *table)
{
    struct field fields[2 * table->column_count], *end = fields;
    for (int c = 0; c < table->column_count; c++) {
        *end++ = (struct field){.column = c, .is_text = table->columns[c].type == LEKHA_TEXT};
        if (lk_shows_name(table, c))
            *end++ = (struct field){.column = c, .is_text = true, .is_name = true};
    }
    struct table_writer writer = {h5, names, table, fields, (size_t)(end - fields), 0};
    writer.rows = scan_table(&writer, UINT64_MAX, measure);
    if (writer.rows && h5->status == LEKHA_OK)
        write_group(&writer);
}

void lk_h5_write_tables(struct lk_h5 *h5)
{
    struct lk_map names = {0};
    const struct lekha_table *table;
    for (size_t i = 0; h5->status == LEKHA_OK && (table = lekha_table_at(i)); i++)
        if (lekha_has_rows(h5->log, table))
            write_table(h5, &names, table);
    lk_map_free(&names);
}

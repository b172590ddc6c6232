#include "export/listing/lines.h"

#include <ctype.h>

/* With the rank, the id and three tabs, it fills a label. */
enum { MAX_MODULE_LENGTH = LK_LABEL_SIZE - 2 * 20 - 3 };

static void append_capitals(struct lk_label *label, const char *text)
{
    size_t length = label->length;
    for (; *text && length < sizeof label->text - 1; text++)
        label->text[length++] = (char)toupper(*text);
    label->length = length;
}

struct lk_label lk_label_of(const char *first, const char *second, const char *third)
{
    struct lk_label label = {0};
    append_capitals(&label, first);
    append_capitals(&label, second);
    append_capitals(&label, third);
    return label;
}

struct lk_label lk_section_name(const struct lk_section *section)
{
    return lk_label_of(*section->table->module ? section->table->module : section->table->name, "", "");
}

struct lk_label lk_counter_label(const struct lk_section *section, int column)
{
    const struct lekha_table *table = section->table;
    return lk_label_of(section->prefix ?: table->name, section->prefix ? "" : "_", table->columns[column].name);
}

void lk_section_counters(const struct lk_lines *lines, const struct lk_section *section, int *first, int *end)
{
    const struct lekha_table *table = section->table;
    *first = LK_OWNER_COLUMNS + (lekha_column_find(table, "id") == LK_OWNER_COLUMNS);
    *end = section->last_counter && !lines->options->extra ? lekha_column_find(table, section->last_counter) + 1
                                                           : table->column_count;
}

void lk_lines_note(struct lk_lines *lines, enum lekha_status status)
{
    if (lines->status == LEKHA_OK)
        lines->status = status;
}

void lk_lines_begin_as(struct lk_lines *lines, const char *module, int64_t rank, uint64_t id, const char *name,
                       const char *mount, const char *type)
{
    const char *const fields[] = {name, mount, type};
    struct lk_buffer *separator = &lines->separator;
    separator->size = 0;
    for (size_t i = 0; i < LK_COUNT_OF(fields); i++) {
        lk_buffer_add(separator, "\t", 1);
        lk_buffer_add_escaped(separator, fields[i]);
    }
    char *start = lk_buffer_room(separator, LK_LINE_CAPACITY);
    if (!start || separator->failed) {
        lines->page->text.status = lk_no_memory(&lines->page->log->error);
        separator->size = lines->tail_size = 0;
        return;
    }
    char *at = mempcpy(start, "\n", 1);
    at = mempcpy(mempcpy(at, module, strnlen(module, MAX_MODULE_LENGTH)), "\t", 1);
    at = mempcpy(lk_put_i64(at, rank), "\t", 1);
    at = mempcpy(lk_put_u64(at, id), "\t", 1);
    lines->tail_size = separator->size + 1;
    separator->size += (size_t)(at - start);
}

void lk_lines_begin(struct lk_lines *lines, const char *module, int64_t rank, uint64_t id)
{
    const char *name = lekha_name(lines->page->log, id);
    const struct lk_mounts_row *mount =
        LK_MAP_FIND(lines->old_mounts, struct lk_mounts_row, id) ?: lk_mount_of(&lines->page->mounts, name);
    lk_lines_begin_as(lines, module, rank, id, name ?: "(null)", (mount ? mount->path : NULL) ?: "UNKNOWN",
                      (mount ? mount->type : NULL) ?: "UNKNOWN");
}

void lk_lines_text(struct lk_lines *lines, const struct lk_label *counter, const char *value)
{
    struct lk_text *text = &lines->page->text;
    struct lk_line_writer writer = lk_line_writer_begin(lines);
    lk_text_commit(text, mempcpy(lk_line_put_label(&writer, counter), "\t", 1));
    lk_text_escaped(text, value);
    lk_text_bytes(text, lines->separator.bytes, lines->tail_size);
}

void lk_lines_number(struct lk_lines *lines, const struct lk_label *counter, enum lekha_type type, union lk_cell value)
{
    struct lk_line_writer writer = lk_line_writer_begin(lines);
    lk_line_put_value(lines, &writer, lk_line_put_label(&writer, counter), type, value);
    lk_line_writer_end(lines, &writer);
}

void lk_lines_element(struct lk_lines *lines, const struct lk_label *counter, int64_t index, int64_t value)
{
    struct lk_line_writer writer = lk_line_writer_begin(lines);
    lk_line_put_value(lines, &writer, lk_put_i64(lk_line_put_label(&writer, counter), index), LEKHA_I64,
                      (union lk_cell){.i = value});
    lk_line_writer_end(lines, &writer);
}

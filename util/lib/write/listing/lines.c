#include "write/listing/lines.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>

/* With the rank, the id and three tabs, it fills a label. */
enum { MOST_MODULE_LENGTH = LK_LABEL_SIZE - 2 * 20 - 3 };

struct lk_label lk_label_format(const char *format, ...)
{
    struct lk_label label = {0};
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(label.text, sizeof label.text, format, arguments);
    va_end(arguments);
    for (; label.text[label.length]; label.length++)
        label.text[label.length] = (char)toupper(label.text[label.length]);
    return label;
}

struct lk_label lk_section_name(const struct lk_section *section)
{
    return lk_label_format("%s", *section->table->module ? section->table->module : section->table->name);
}

struct lk_label lk_counter_label(const struct lk_section *section, int column)
{
    const struct lekha_table *table = section->table;
    return lk_label_format("%s%s%s", section->prefix ?: table->name, section->prefix ? "" : "_",
                           table->columns[column].name);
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
    char head[LK_LABEL_SIZE + LK_NUMBER_ROOM],
        *at = stpcpy(mempcpy(head, module, strnlen(module, MOST_MODULE_LENGTH)), "\t");
    at = stpcpy(lk_put_i64(at, rank), "\t");
    at = stpcpy(lk_put_u64(at, id), "\t");
    lines->head.length = (size_t)(at - head);
    memcpy(lines->head.text, head, lines->head.length);

    const char *const fields[] = {name, mount, type};
    lines->tail.size = 0;
    for (size_t i = 0; i < LK_COUNT_OF(fields); i++) {
        lk_buffer_add(&lines->tail, "\t", 1);
        lk_buffer_add_escaped(&lines->tail, fields[i]);
    }
    lk_buffer_add(&lines->tail, "\n", 1);
    if (!lk_buffer_room(&lines->tail, LK_TAIL_STEP) || lines->tail.failed) {
        lines->page->text.status = lk_no_memory(&lines->page->log->error);
        lines->tail.size = 0;
    }
}

void lk_lines_begin(struct lk_lines *lines, const char *module, int64_t rank, uint64_t id)
{
    const char *name = lekha_name(lines->page->log, id);
    ssize_t old = lk_index_find(&lines->old_files, id);
    const struct lk_mounts_row *mount =
        old < 0 ? lk_mount_of(&lines->page->mounts, name) : &LK_ITEMS(lines->old_mounts, struct lk_mounts_row)[old];
    lk_lines_begin_as(lines, module, rank, id, name ?: "(null)", (mount ? mount->path : NULL) ?: "UNKNOWN",
                      (mount ? mount->type : NULL) ?: "UNKNOWN");
}

void lk_lines_text(struct lk_lines *lines, const struct lk_label *counter, const char *value)
{
    struct lk_text *text = &lines->page->text;
    lk_text_commit(text, stpcpy(lk_line_open(lines, counter), "\t"));
    lk_text_escaped(text, value);
    lk_text_bytes(text, lines->tail.bytes, lines->tail.size);
}

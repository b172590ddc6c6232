#include "export/listing/lines.h"

#include <ctype.h>

/* The module's name, the rank, the id and three tabs must fit in LK_LABEL_SIZE bytes. */
enum { MAX_MODULE_LENGTH = LK_LABEL_SIZE - 2 * 20 - 3 };

static void append_capitals(struct lk_line_label *label, const char *text)
{
    size_t length = label->length;
    for (; *text && length < sizeof label->text - 1; text++)
        label->text[length++] = (char)toupper(*text);
    label->length = length;
}

struct lk_line_label lk_label_of(const char *first, const char *second, const char *third)
{
    struct lk_line_label label = {0};
    append_capitals(&label, first);
    append_capitals(&label, second);
    append_capitals(&label, third);
    return label;
}

struct lk_line_label lk_section_name(const struct lk_section *section)
{
    return lk_label_of(*section->table->module ? section->table->module : section->table->name, "", "");
}

struct lk_line_label lk_counter_label(const struct lk_section *section, int column)
{
    const struct lekha_table *table = section->table;
    return lk_label_of(section->prefix ?: table->name, section->prefix ? "" : "_", table->columns[column].name);
}

void lk_section_counters(const struct lk_listing *listing, const struct lk_section *section, int *first, int *end)
{
    const struct lekha_table *table = section->table;
    *first = LK_OWNER_COLUMNS + (lekha_column_find(table, "id") == LK_OWNER_COLUMNS);
    *end = section->last_counter && !listing->options->extra ? lekha_column_find(table, section->last_counter) + 1
                                                             : table->column_count;
}

void lk_begin_record_as(struct lk_listing *listing, const char *module, int64_t rank, uint64_t id, const char *name,
                        const char *mount, const char *type)
{
    const char *const fields[] = {name, mount, type};
    struct lk_buffer *separator = &listing->separator;
    separator->size = 0;
    for (size_t i = 0; i < LK_COUNT_OF(fields); i++) {
        lk_buffer_add(separator, "\t", 1);
        lk_buffer_add_escaped(separator, fields[i]);
    }
    char *start = lk_buffer_room(separator, LK_LINE_CAPACITY);
    if (!start || separator->failed) {
        listing->text.status = lk_no_memory(&listing->log->error);
        separator->size = listing->tail_size = 0;
        return;
    }
    char *at = mempcpy(start, "\n", 1);
    at = mempcpy(mempcpy(at, module, strnlen(module, MAX_MODULE_LENGTH)), "\t", 1);
    at = mempcpy(lk_put_i64(at, rank), "\t", 1);
    at = mempcpy(lk_put_u64(at, id), "\t", 1);
    listing->tail_size = separator->size + 1;
    separator->size += (size_t)(at - start);
}

void lk_begin_record(struct lk_listing *listing, const char *module, int64_t rank, uint64_t id)
{
    const char *name = lekha_name(listing->log, id);
    const struct lk_groups *olds = &listing->old_mounts;
    const struct lk_old_mount *old =
        olds->rows.keys.count ? lk_groups_find(olds, lk_row_key(olds->table, &(struct lk_old_mount){.id = id})) : NULL;
    const struct lk_mounts_row *mount =
        old ? &(struct lk_mounts_row){0, old->path, old->type} : lk_mount_of(&listing->mounts, name);
    lk_begin_record_as(listing, module, rank, id, name ?: "(null)", (mount ? mount->path : NULL) ?: "UNKNOWN",
                       (mount ? mount->type : NULL) ?: "UNKNOWN");
}

void lk_print_text_line(struct lk_listing *listing, const struct lk_line_label *counter, const char *value)
{
    struct lk_text *text = &listing->text;
    struct lk_line_writer writer = lk_line_writer_begin(listing);
    lk_text_commit(text, mempcpy(lk_line_put_label(&writer, counter), "\t", 1));
    lk_text_escaped(text, value);
    lk_text_bytes(text, listing->separator.bytes, listing->tail_size);
}

void lk_print_number_line(struct lk_listing *listing, const struct lk_line_label *counter, enum lekha_type type,
                          union lk_cell value)
{
    struct lk_line_writer writer = lk_line_writer_begin(listing);
    lk_line_put_value(listing, &writer, lk_line_put_label(&writer, counter), type, value);
    lk_line_writer_end(listing, &writer);
}

void lk_print_element_line(struct lk_listing *listing, const struct lk_line_label *counter, int64_t index,
                           int64_t value)
{
    struct lk_line_writer writer = lk_line_writer_begin(listing);
    lk_line_put_value(listing, &writer, lk_put_i64(lk_line_put_label(&writer, counter), index), LEKHA_I64,
                      (union lk_cell){.i = value});
    lk_line_writer_end(listing, &writer);
}

/* The lines of lekha-parser: module, rank, record id, counter, value, name, mount point and file system type. */
#ifndef LK_EXPORT_LISTING_LINES_H
#define LK_EXPORT_LISTING_LINES_H

#include "export/listing/common.h"

enum { LK_LABEL_SIZE = 64, LK_COPY_STEP = 32 };

/* A short text. All of its array is copied, as a copy of fixed size is faster than one of `length` bytes. */
struct lk_line_label {
    char text[LK_LABEL_SIZE];
    size_t length;
};

/* A row of listing->old_mounts. */
struct lk_old_mount {
    uint64_t id;
    const char *path, *type;
};

/* How a table is listed. */
struct lk_section {
    const struct lekha_table *table;
    const char *prefix;       /* Starts each counter's name; NULL for the table's name and an underscore. */
    const char *last_counter; /* The last column that Darshan prints; NULL for all. */
    bool has_summaries;
    void (*print)(struct lk_listing *listing, const struct lk_section *section); /* NULL for a line for each column. */
    const struct lekha_table *companion; /* A further table that `print` lists. */
};

/* The module's name, or the table's in upper case. */
struct lk_line_label lk_section_name(const struct lk_section *section);

/* The columns that are counters: from `first` to before `end`. */
void lk_section_counters(const struct lk_listing *listing, const struct lk_section *section, int *first, int *end);

struct lk_line_label lk_counter_label(const struct lk_section *section, int column);

/* Concatenates the three texts, in upper case. */
struct lk_line_label lk_label_of(const char *first, const char *second, const char *third);

/* Starts a record. Its lines end with its name, mount point and file system type, or with those given. */
void lk_begin_record(struct lk_listing *listing, const char *module, int64_t rank, uint64_t id);
void lk_begin_record_as(struct lk_listing *listing, const char *module, int64_t rank, uint64_t id, const char *name,
                        const char *mount, const char *type);

/*
 * Writes consecutive lines of the current record. It is a local copy of the state, so that the compiler can keep it in
 * registers across stores of text. Between lk_line_writer_begin and lk_line_writer_end, nothing else may write.
 */
struct lk_line_writer {
    char *at;          /* Where the next counter's name goes; the head of its line is already written. */
    const char *limit; /* While `at` is below this, the buffer has room for another line. */
    const uint8_t *separator;
    size_t separator_size;
};

enum { LK_LINE_CAPACITY = 3 * (LK_LABEL_SIZE + LK_NUMBER_CAPACITY) }; /* For the labels and numbers of two lines. */

LK_HOT struct lk_line_writer lk_line_writer_begin(struct lk_listing *listing)
{
    struct lk_text *text = &listing->text;
    size_t size = listing->separator.size,
           room = LK_LINE_CAPACITY + (size < LK_TEXT_CAPACITY / 2 ? size : LK_TEXT_CAPACITY / 2);
    char *at = lk_text_room(text, LK_LABEL_SIZE + room);
    memcpy(at, listing->separator.bytes + listing->tail_size, LK_LABEL_SIZE);
    const char *limit = size < LK_TEXT_CAPACITY / 2 ? text->bytes + sizeof text->bytes - room : text->bytes;
    return (struct lk_line_writer){at + size - listing->tail_size, limit, listing->separator.bytes, size};
}

LK_HOT void lk_line_writer_end(struct lk_listing *listing, const struct lk_line_writer *writer)
{
    lk_text_commit(&listing->text, writer->at - (writer->separator_size - listing->tail_size));
}

LK_HOT char *lk_line_put_label(const struct lk_line_writer *writer, const struct lk_line_label *counter)
{
    memcpy(writer->at, counter->text, LK_LABEL_SIZE);
    return writer->at + counter->length;
}

/* Ends the line whose value ends at `end`. */
LK_HOT void lk_line_end(struct lk_listing *listing, struct lk_line_writer *writer, char *end)
{
    if (__builtin_expect(writer->at >= writer->limit, 0)) {
        lk_text_commit(&listing->text, end);
        lk_text_bytes(&listing->text, writer->separator, listing->tail_size);
        *writer = lk_line_writer_begin(listing);
        return;
    }
    memcpy(end, writer->separator, 2 * LK_COPY_STEP);
    for (size_t done = 2 * LK_COPY_STEP; done < writer->separator_size; done += LK_COPY_STEP)
        memcpy(end + done, writer->separator + done, LK_COPY_STEP);
    writer->at = end + writer->separator_size;
}

LK_HOT char *lk_put_number(char *at, enum lekha_type type, union lk_cell cell)
{
    if (!cell.u && type == LEKHA_F64)
        return mempcpy(at, "0.000000", 8);
    if (!cell.u)
        return mempcpy(at, "0", 1);
    return type == LEKHA_F64   ? lk_put_fixed(at, cell.f, 6)
           : type == LEKHA_U64 ? lk_put_u64(at, cell.u)
                               : lk_put_i64(at, cell.i);
}

/* Writes a tab and the value at `at`, which is where the counter's name ends, and ends the line. */
LK_HOT void lk_line_put_value(struct lk_listing *listing, struct lk_line_writer *writer, char *at, enum lekha_type type,
                              union lk_cell value)
{
    *at = '\t';
    lk_line_end(listing, writer, lk_put_number(at + 1, type, value));
}

/* These write one line each. An element's name ends in its index. */
void lk_print_text_line(struct lk_listing *listing, const struct lk_line_label *counter, const char *value);
void lk_print_number_line(struct lk_listing *listing, const struct lk_line_label *counter, enum lekha_type type,
                          union lk_cell value);
void lk_print_element_line(struct lk_listing *listing, const struct lk_line_label *counter, int64_t index,
                           int64_t value);

static inline void lk_print_integer_line(struct lk_listing *listing, const struct lk_line_label *counter, int64_t value)
{
    lk_print_number_line(listing, counter, LEKHA_I64, (union lk_cell){.i = value});
}

#define LK_LABEL(literal) (&(const struct lk_line_label){literal, sizeof literal - 1})

/* annotations.c */
void lk_print_annotations(struct lk_listing *listing);

/* records.c: with --base, a line for each counter of each row. `after`, if given, is called for each row. */
void lk_print_records(struct lk_listing *listing, const struct lk_section *section);
void lk_print_records_with(struct lk_listing *listing, const struct lk_section *section,
                           void (*after)(struct lk_listing *, const struct lekha_batch *, size_t row, void *),
                           void *context);

/* special_modules.c: the modules whose lines are not just their columns. */
void lk_print_heatmaps(struct lk_listing *listing, const struct lk_section *section);
void lk_print_lustre(struct lk_listing *listing, const struct lk_section *section);
void lk_print_mdhim(struct lk_listing *listing, const struct lk_section *section);
void lk_print_apmpi(struct lk_listing *listing, const struct lk_section *section);
void lk_print_apxc(struct lk_listing *listing, const struct lk_section *section);

/* communication.c: the data lines of --mpi, or without that option most of them as comments. */
void lk_print_communication(struct lk_listing *listing);

/* summaries.c: the records if --base is set, and then the summaries that the other options ask for. */
void lk_print_summaries(struct lk_listing *listing, const struct lk_section *section);

#endif

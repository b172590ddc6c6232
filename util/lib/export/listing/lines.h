/* The lines of lekha-parser: module, rank, record id, counter, value, name, mount point and file system type. */
#ifndef LK_EXPORT_LISTING_LINES_H
#define LK_EXPORT_LISTING_LINES_H

#include "base/map.h"
#include "export/listing.h"
#include "export/listing/page.h"

enum { LK_LABEL_SIZE = 64, LK_COPY_STEP = 32 };

/* A short text. All of its array is copied, as a copy of fixed size is faster than one of `length` bytes. */
struct lk_label {
    char text[LK_LABEL_SIZE];
    size_t length;
};

struct lk_lines {
    struct lk_page *page;
    const struct lk_counter_options *options;
    enum lekha_status status;

    /*
     * What lies between a value of the current record and the next counter: the tail of one line, and the head of the
     * next. LK_LABEL_SIZE bytes past its end may be read.
     */
    struct lk_buffer separator;
    size_t tail_size;

    /* Darshan 2 kept only the end of a name, and the mount by its device. */
    struct lk_map old_mounts; /* struct lk_mounts_row, by file. */
    struct lk_arena texts;
};

/* How a table is listed. */
struct lk_section {
    const struct lekha_table *table;
    const char *prefix;       /* Of its counters; NULL for its name in upper case and an underscore. */
    const char *last_counter; /* The last column that Darshan prints; NULL for all. */
    bool has_summaries;
    void (*print)(struct lk_lines *lines, const struct lk_section *section); /* NULL for a line for each column. */
    const struct lekha_table *companion;                                     /* A further table that `print` lists. */
};

/* The module's name, or the table's in upper case. */
struct lk_label lk_section_name(const struct lk_section *section);

/* The columns that are counters: from `first` to before `end`. */
void lk_section_counters(const struct lk_lines *lines, const struct lk_section *section, int *first, int *end);

struct lk_label lk_counter_label(const struct lk_section *section, int column);

/* The three in a row, in upper case. */
struct lk_label lk_label_of(const char *first, const char *second, const char *third);

/* Starts a record. The last three fields are its name and mount, or those given. The separator must have room already.
 */
void lk_lines_begin(struct lk_lines *lines, const char *module, int64_t rank, uint64_t id);
void lk_lines_begin_as(struct lk_lines *lines, const char *module, int64_t rank, uint64_t id, const char *name,
                       const char *mount, const char *type);

/* Keeps the first failure. */
void lk_lines_note(struct lk_lines *lines, enum lekha_status status);

static inline bool lk_lines_go_on(const struct lk_lines *lines)
{
    return lines->status == LEKHA_OK && lk_page_is_open(lines->page);
}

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

LK_HOT struct lk_line_writer lk_line_writer_begin(struct lk_lines *lines)
{
    struct lk_text *text = &lines->page->text;
    size_t size = lines->separator.size,
           room = LK_LINE_CAPACITY + (size < LK_TEXT_CAPACITY / 2 ? size : LK_TEXT_CAPACITY / 2);
    char *at = lk_text_room(text, LK_LABEL_SIZE + room);
    memcpy(at, lines->separator.bytes + lines->tail_size, LK_LABEL_SIZE);
    const char *limit = size < LK_TEXT_CAPACITY / 2 ? text->bytes + sizeof text->bytes - room : text->bytes;
    return (struct lk_line_writer){at + size - lines->tail_size, limit, lines->separator.bytes, size};
}

LK_HOT void lk_line_writer_end(struct lk_lines *lines, const struct lk_line_writer *writer)
{
    lk_text_commit(&lines->page->text, writer->at - (writer->separator_size - lines->tail_size));
}

LK_HOT char *lk_line_put_label(const struct lk_line_writer *writer, const struct lk_label *counter)
{
    memcpy(writer->at, counter->text, LK_LABEL_SIZE);
    return writer->at + counter->length;
}

/* Ends the line whose value ends at `end`. */
LK_HOT void lk_line_end(struct lk_lines *lines, struct lk_line_writer *writer, char *end)
{
    if (__builtin_expect(writer->at >= writer->limit, 0)) {
        lk_text_commit(&lines->page->text, end);
        lk_text_bytes(&lines->page->text, writer->separator, lines->tail_size);
        *writer = lk_line_writer_begin(lines);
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
LK_HOT void lk_line_put_value(struct lk_lines *lines, struct lk_line_writer *writer, char *at, enum lekha_type type,
                              union lk_cell value)
{
    *at = '\t';
    lk_line_end(lines, writer, lk_put_number(at + 1, type, value));
}

/* These write one line each. An element's name ends in its index. */
void lk_lines_text(struct lk_lines *lines, const struct lk_label *counter, const char *value);
void lk_lines_number(struct lk_lines *lines, const struct lk_label *counter, enum lekha_type type, union lk_cell value);
void lk_lines_element(struct lk_lines *lines, const struct lk_label *counter, int64_t index, int64_t value);

static inline void lk_lines_integer(struct lk_lines *lines, const struct lk_label *counter, int64_t value)
{
    lk_lines_number(lines, counter, LEKHA_I64, (union lk_cell){.i = value});
}

#define LK_LABEL(literal) (&(const struct lk_label){literal, sizeof literal - 1})

/* annotations.c */
void lk_print_annotations(struct lk_lines *lines);

/* records.c: with --base, a line for each counter of each row. `after`, if given, is called for each row. */
void lk_print_records(struct lk_lines *lines, const struct lk_section *section);
void lk_print_records_with(struct lk_lines *lines, const struct lk_section *section,
                           void (*after)(struct lk_lines *, const struct lekha_batch *, size_t row, void *),
                           void *context);

/* special_modules.c: the modules whose lines are not just their columns. */
void lk_print_heatmaps(struct lk_lines *lines, const struct lk_section *section);
void lk_print_lustre(struct lk_lines *lines, const struct lk_section *section);
void lk_print_mdhim(struct lk_lines *lines, const struct lk_section *section);
void lk_print_apmpi(struct lk_lines *lines, const struct lk_section *section);
void lk_print_apxc(struct lk_lines *lines, const struct lk_section *section);

/* communication.c: the data lines of --mpi, or without that option most of them as comments. */
void lk_print_communication(struct lk_lines *lines);

/* summaries.c: the records if --base is set, and those of --total, --file, --perf and --file-list that the options ask
 * for. */
void lk_print_summaries(struct lk_lines *lines, const struct lk_section *section);

#endif

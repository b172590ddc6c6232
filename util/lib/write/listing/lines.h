/* The lines of lekha-parser: module, rank, record id, counter, value, name, mount point and file system type. */
#ifndef LK_WRITE_LISTING_LINES_H
#define LK_WRITE_LISTING_LINES_H

#include "write/listing.h"
#include "write/listing/page.h"

enum { LK_LABEL_SIZE = 64, LK_TAIL_STEP = 64, LK_SHORT_TAIL = 4096 };

/* A short text that is copied whole, which is quicker than copying just its length. */
struct lk_label {
    char text[LK_LABEL_SIZE];
    size_t length;
};

struct lk_lines {
    struct lk_page *page;
    const struct lk_counter_options *options;
    enum lekha_status status;
    struct lk_label head;  /* What precedes the counter in the current record's lines. */
    struct lk_buffer tail; /* What follows the value. LK_TAIL_STEP bytes past its end may be read. */

    /* Darshan 2 kept only the end of a name, and the mount by its device. */
    struct lk_index old_files;
    struct lk_buffer old_mounts; /* struct lk_mounts_row */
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
struct lk_label lk_label_format(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Starts a record. The last three fields are its name and mount, or those given. */
void lk_lines_begin(struct lk_lines *lines, const char *module, int64_t rank, uint64_t id);
void lk_lines_begin_as(struct lk_lines *lines, const char *module, int64_t rank, uint64_t id, const char *name,
                       const char *mount, const char *type);

void lk_lines_text(struct lk_lines *lines, const struct lk_label *counter, const char *value);

/* Keeps the first failure. */
void lk_lines_note(struct lk_lines *lines, enum lekha_status status);

static inline bool lk_lines_go_on(const struct lk_lines *lines)
{
    return lines->status == LEKHA_OK && lk_page_is_open(lines->page);
}

/* Puts a line up to its counter's name, and leaves room for the rest unless the tail is long. */
LK_HOT char *lk_line_open(struct lk_lines *lines, const struct lk_label *counter)
{
    char *at = lk_text_room(&lines->page->text, 2 * (LK_LABEL_SIZE + LK_NUMBER_ROOM) + LK_SHORT_TAIL + LK_TAIL_STEP);
    memcpy(at, lines->head.text, LK_LABEL_SIZE);
    memcpy(at += lines->head.length, counter->text, LK_LABEL_SIZE);
    return at + counter->length;
}

LK_HOT void lk_line_close(struct lk_lines *lines, char *end)
{
    struct lk_text *text = &lines->page->text;
    const uint8_t *tail = lines->tail.bytes;
    size_t size = lines->tail.size;
    if (size > LK_SHORT_TAIL) {
        lk_text_commit(text, end);
        lk_text_bytes(text, tail, size);
        return;
    }
    for (size_t done = 0; done < size; done += LK_TAIL_STEP)
        memcpy(end + done, tail + done, LK_TAIL_STEP);
    lk_text_commit(text, end + size);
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

LK_HOT void lk_lines_number(struct lk_lines *lines, const struct lk_label *counter, enum lekha_type type,
                            union lk_cell value)
{
    char *at = lk_line_open(lines, counter);
    *at = '\t';
    lk_line_close(lines, lk_put_number(at + 1, type, value));
}

static inline void lk_lines_integer(struct lk_lines *lines, const struct lk_label *counter, int64_t value)
{
    lk_lines_number(lines, counter, LEKHA_I64, (union lk_cell){.i = value});
}

/* For a counter whose name ends in a number. */
LK_HOT void lk_lines_element(struct lk_lines *lines, const struct lk_label *counter, int64_t index, int64_t value)
{
    char *at = lk_put_i64(lk_line_open(lines, counter), index);
    *at = '\t';
    lk_line_close(lines, lk_put_number(at + 1, LEKHA_I64, (union lk_cell){.i = value}));
}

#define LK_LABEL(literal) (&(const struct lk_label){literal, sizeof literal - 1})

/* annotations.c */
void lk_print_annotations(struct lk_lines *lines);

/* records.c: with --base, a line for each counter of each row. `after`, if given, is called for each row. */
void lk_print_records(struct lk_lines *lines, const struct lk_section *section);
void lk_print_records_with(struct lk_lines *lines, const struct lk_section *section,
                           void (*after)(struct lk_lines *, const struct lekha_batch *, size_t row, void *),
                           void *context);

/* departures.c: the modules whose lines are not just their columns. */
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

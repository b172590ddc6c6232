/* Exports of whole tables, and what they share. docs/reference/formats.md gives the layouts. */
#ifndef LK_EXPORT_TABLES_H
#define LK_EXPORT_TABLES_H

#include "base/text.h"
#include "model/log.h"

/*
 * Writes one table, quoted as RFC 4180 says. Unless `verbatim`, text that a spreadsheet would take for a formula gets
 * an apostrophe in front, and so does text that starts with one: dropping a leading apostrophe gives the original.
 */
enum lekha_status lk_write_csv(struct lekha_log *log, const struct lekha_table *table, struct lk_output *output,
                               bool verbatim);

/* One field of text, by those rules. */
void lk_csv_text(struct lk_text *text, const char *value, bool verbatim);

/* Writes every table that has rows, as docs/reference/formats.md says: one document, or JSON Lines. */
enum lekha_status lk_write_json_tables(struct lekha_log *log, struct lk_output *output, bool as_lines);

/* Whether the file may have Loupe's datasets, and so needs its symbols. */
bool lk_has_loupe_data(const struct lekha_log *log);

/* Writes every table, and Loupe's datasets of the MPI jobs if there are any. `symbols`, unless NULL, takes their .sym
 * file. */
enum lekha_status lk_write_hdf5(struct lekha_log *log, struct lk_output *output, struct lk_output *symbols);

/* Writes a field that is not text; -1 if it is absent. Needs LK_NUMBER_CAPACITY bytes, and returns the new end. */
static inline char *lk_put_field(char *at, enum lekha_type type, const struct lk_column *column, size_t row)
{
    union lk_cell cell = column->cells[row];
    if (column->absent[row])
        return mempcpy(at, "-1", 2);
    return type == LEKHA_I64   ? lk_put_i64(at, cell.i)
           : type == LEKHA_U64 ? lk_put_u64(at, cell.u)
                               : lk_put_real(at, cell.f);
}

#endif

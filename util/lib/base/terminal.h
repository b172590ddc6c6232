/* Text for people: headings, wrapped sentences and aligned tables, in which users' text cannot steer the terminal. */
#ifndef LK_BASE_TERMINAL_H
#define LK_BASE_TERMINAL_H

#include "base/text.h"

enum lk_style { LK_PLAIN, LK_BOLD, LK_DIM, LK_ALERT, LK_GOOD };

struct lk_terminal {
    struct lk_text text;
    bool has_colour;
    size_t width;           /* Sentences wrap here; 0 unless the output is a terminal. */
    struct lk_arena texts;  /* Escaped and formatted copies, which last until the next table is written. */
    struct lk_buffer cells; /* Of the current table, escaped. A tab ends a cell, and a newline a row. */
};

/* Colour needs a terminal other than TERM=dumb, and NO_COLOR unset or empty. */
void lk_terminal_open(struct lk_terminal *terminal, struct lk_output *output);
enum lekha_status lk_terminal_close(struct lk_terminal *terminal);

/* Writes a line, wrapped to the width of the terminal if there is one. */
void lk_terminal_line(struct lk_terminal *terminal, enum lk_style style, int indent, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

/* Writes a blank line and a bold one. */
void lk_terminal_heading(struct lk_terminal *terminal, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Adds a row to the table: `cells` ends with NULL. */
void lk_terminal_row(struct lk_terminal *terminal, const char *const *cells);
#define LK_ROW(terminal, ...) lk_terminal_row(terminal, (const char *const[]){__VA_ARGS__, NULL})

/*
 * Writes the table, whose first row is its head. `columns` has a letter for each: l or r for its alignment, or - to
 * leave it out.
 */
void lk_terminal_table(struct lk_terminal *terminal, const char *columns);

#endif

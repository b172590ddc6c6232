#include "base/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { MIN_WIDTH = 40, GAP = 2, HANGING = 2 };

static const char *const styles[] = {"\033[0m", "\033[1m", "\033[2m", "\033[1;33m", "\033[32m"};

void lk_terminal_open(struct lk_terminal *terminal, struct lk_output *output)
{
    struct winsize size;
    *terminal = (struct lk_terminal){.text.output = output};
    terminal->has_colour =
        isatty(output->fd) && !*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "", "dumb") != 0;
    if (ioctl(output->fd, TIOCGWINSZ, &size) == 0 && size.ws_col >= MIN_WIDTH)
        terminal->width = size.ws_col;
}

enum lekha_status lk_terminal_close(struct lk_terminal *terminal)
{
    enum lekha_status status =
        terminal->cells.failed ? lk_no_memory(terminal->text.output->error) : lk_text_flush(&terminal->text);
    lk_buffer_free(&terminal->cells);
    lk_arena_free(&terminal->texts);
    return status;
}

/* `string` is NULL if there was no memory for it. */
static const char *escaped(struct lk_terminal *terminal, const char *string)
{
    string = string ? lk_escape(&terminal->texts, string, LK_ESCAPE_CONTROLS | LK_ESCAPE_WIDE_CONTROLS) : NULL;
    terminal->cells.failed |= !string;
    return string ?: "";
}

static size_t width_of(const char *text, size_t size)
{
    size_t width = 0;
    for (size_t i = 0; i < size; i++)
        width += (text[i] & 0xc0) != 0x80;
    return width;
}

static void set_style(struct lk_terminal *terminal, enum lk_style style, bool is_on)
{
    if (terminal->has_colour && style != LK_PLAIN)
        lk_text_string(&terminal->text, styles[is_on ? style : LK_PLAIN]);
}

static void pad(struct lk_terminal *terminal, size_t count)
{
    while (count--)
        lk_text_char(&terminal->text, ' ');
}

static void put_wrapped(struct lk_terminal *terminal, size_t indent, const char *at)
{
    pad(terminal, indent);
    for (size_t column = indent; *at;) {
        size_t blanks = strspn(at, " "), size = blanks + strcspn(at + blanks, " ");
        if (terminal->width && column > indent + HANGING && column + width_of(at, size) > terminal->width) {
            lk_text_char(&terminal->text, '\n');
            pad(terminal, column = indent + HANGING);
            at += blanks;
            size -= blanks;
        }
        lk_text_bytes(&terminal->text, at, size);
        column += width_of(at, size);
        at += size;
    }
}

__attribute__((format(printf, 4, 0))) static void put_line(struct lk_terminal *terminal, enum lk_style style,
                                                           int indent, const char *format, va_list arguments)
{
    set_style(terminal, style, true);
    put_wrapped(terminal, (size_t)indent, escaped(terminal, lk_arena_vformat(&terminal->texts, format, arguments)));
    set_style(terminal, style, false);
    lk_text_char(&terminal->text, '\n');
}

void lk_terminal_line(struct lk_terminal *terminal, enum lk_style style, int indent, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    put_line(terminal, style, indent, format, arguments);
    va_end(arguments);
}

void lk_terminal_heading(struct lk_terminal *terminal, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lk_text_char(&terminal->text, '\n');
    put_line(terminal, LK_BOLD, 0, format, arguments);
    va_end(arguments);
}

void lk_terminal_row(struct lk_terminal *terminal, const char *const *cells)
{
    for (; *cells; cells++) {
        const char *cell = escaped(terminal, *cells);
        lk_buffer_add(&terminal->cells, cell, strlen(cell));
        lk_buffer_add(&terminal->cells, cells[1] ? "\t" : "\n", 1);
    }
}

/* Padding is written only once more text follows, so that no line ends in blanks. Returns the next row. */
static const char *put_row(struct lk_terminal *terminal, const char *at, const char *columns, const size_t *widths)
{
    size_t padding = 0;
    for (size_t column = 0;; column++) {
        size_t size = strcspn(at, "\t\n"), spare = widths[column] - width_of(at, size);
        if (columns[column] != '-') {
            padding += GAP + (columns[column] == 'r' ? spare : 0);
            pad(terminal, size ? padding : 0);
            lk_text_bytes(&terminal->text, at, size);
            padding = (size ? 0 : padding) + (columns[column] == 'l' ? spare : 0);
        }
        at += size;
        if (*at++ == '\n')
            return at;
    }
}

void lk_terminal_table(struct lk_terminal *terminal, const char *columns)
{
    if (!lk_buffer_add(&terminal->cells, "", 1) || terminal->cells.failed)
        return;
    const char *first = (const char *)terminal->cells.bytes;
    size_t widths[strlen(columns)], column = 0;
    memset(widths, 0, sizeof widths);
    for (const char *at = first; *at;) {
        size_t size = strcspn(at, "\t\n");
        widths[column] = MAX(widths[column], width_of(at, size));
        at += size;
        column = *at++ == '\n' ? 0 : column + 1;
    }
    for (const char *at = first; *at && terminal->text.status == LEKHA_OK;) {
        enum lk_style style = at == first ? LK_DIM : LK_PLAIN;
        set_style(terminal, style, true);
        at = put_row(terminal, at, columns, widths);
        set_style(terminal, style, false);
        lk_text_char(&terminal->text, '\n');
    }
    terminal->cells.size = 0;
    lk_arena_free(&terminal->texts);
}

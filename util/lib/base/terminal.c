#include "base/terminal.h"

#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_COLUMNS = 16, MIN_WIDTH = 40, GAP = 2, HANGING = 2 };

static const char *const styles[] = {"\033[0m", "\033[1m", "\033[2m", "\033[1;33m", "\033[32m"};

struct lk_terminal *lk_terminal_open(struct lk_output *output)
{
    struct lk_terminal *terminal = calloc(1, sizeof *terminal);
    if (!terminal) {
        lk_no_memory(output->error);
        return NULL;
    }
    struct winsize size;
    terminal->text.output = output;
    terminal->has_colour =
        isatty(output->fd) && !*(getenv("NO_COLOR") ?: "") && strcmp(getenv("TERM") ?: "", "dumb") != 0;
    if (ioctl(output->fd, TIOCGWINSZ, &size) == 0 && size.ws_col >= MIN_WIDTH)
        terminal->width = size.ws_col;
    return terminal;
}

enum lekha_status lk_terminal_close(struct lk_terminal *terminal)
{
    enum lekha_status status =
        terminal->cells.failed ? lk_no_memory(terminal->text.output->error) : lk_text_flush(&terminal->text);
    lk_buffer_free(&terminal->cells);
    free(terminal);
    return status;
}

/* Terminals obey the controls U+0080 to U+009F as well as those of ASCII. */
static void add_escaped(struct lk_buffer *buffer, const char *string)
{
    if (!strchr(string, 0xc2)) {
        lk_buffer_add_escaped(buffer, string);
        return;
    }
    for (const unsigned char *at = (const unsigned char *)string; *at; at++) {
        bool is_wide_control = at[0] == 0xc2 && at[1] >= 0x80 && at[1] < 0xa0;
        char piece[sizeof "\\xNN\\xNN"] = {(char)*at};
        if (is_wide_control)
            snprintf(piece, sizeof piece, "\\xc2\\x%02x", *++at);
        lk_buffer_add_escaped(buffer, piece);
    }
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
    char *line;
    struct lk_buffer safe = {0};
    if (vasprintf(&line, format, arguments) < 0) {
        terminal->cells.failed = true;
        return;
    }
    add_escaped(&safe, line);
    terminal->cells.failed |= !lk_buffer_add(&safe, "", 1) || safe.failed;
    set_style(terminal, style, true);
    put_wrapped(terminal, (size_t)indent, safe.failed ? "" : (const char *)safe.bytes);
    set_style(terminal, style, false);
    lk_text_char(&terminal->text, '\n');
    lk_buffer_free(&safe);
    free(line);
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
        add_escaped(&terminal->cells, *cells);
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
    size_t widths[MAX_COLUMNS] = {0}, column = 0;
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
}

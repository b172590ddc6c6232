#include "cmd/input_list.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#define BLANKS " \t"
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum { LONGEST_LINE = 2 * PATH_MAX };

static bool exists(const char *path)
{
    return access(path, F_OK) == 0;
}

/* The length of the NAME in NAME=IN, or 0. */
static size_t name_length(const char *word)
{
    size_t length = strcspn(word, "=/");
    return word[length] == '=' && word[length + 1] && !exists(word) ? length : 0;
}

void lk_input_list_add(struct lk_input_list *inputs, const char *word, const char *list, size_t line)
{
    size_t length = name_length(word);
    char *copy = lk_arena_text(&inputs->texts, word, strlen(word));
    lk_cli_require_memory(copy);
    if (length)
        copy[length] = '\0';
    struct lk_named_input input = {length ? copy : NULL, length ? copy + length + 1 : copy, list, line};
    lk_cli_require_memory(lk_buffer_add(&inputs->entries, &input, sizeof input));
}

/* Trims the line, and returns "" for a comment; but a line that names an existing file as it is stays unchanged. */
static const char *entry_of(char *line)
{
    char *start = line + strspn(line, BLANKS), *end = start + strlen(start);
    bool is_plain = start == line && *line && *line != '#' && !strchr(BLANKS, end[-1]);
    if (is_plain || exists(line) || (name_length(line) && exists(line + name_length(line) + 1) && *start != '#'))
        return line;
    while (end > start && strchr(BLANKS, end[-1]))
        *--end = '\0';
    return *start == '#' ? "" : start;
}

/* A line ends with LF, CRLF or CR. Returns its length; LONGEST_LINE if it is too long or has a NUL; -1 at the end. */
static ssize_t read_line(FILE *file, char line[LONGEST_LINE + 1])
{
    ssize_t length = 0;
    int next;
    while ((next = getc(file)) != EOF && next != '\n' && next != '\r') {
        if (!next || length == LONGEST_LINE)
            return LONGEST_LINE;
        line[length++] = (char)next;
    }
    if (next == '\r' && (next = getc(file)) != '\n')
        ungetc(next, file);
    line[length] = '\0';
    return next == EOF && !length ? -1 : length;
}

static enum lekha_status read_lines(struct lk_input_list *inputs, FILE *file, struct lk_error *error)
{
    char line[LONGEST_LINE + 1] = "";
    ssize_t length;
    for (size_t number = 1; (length = read_line(file, line)) >= 0; number++) {
        if (length == LONGEST_LINE)
            return lk_fail(error, LEKHA_INVALID, "line %zu is too long or has a NUL byte; %s", number,
                           "a list is plain text, not UTF-16, with one input a line");
        size_t mark = strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0 ? strlen(BYTE_ORDER_MARK) : 0;
        const char *entry = entry_of(line + mark);
        if (*entry)
            lk_input_list_add(inputs, entry, error->subject, number);
    }
    return ferror(file) ? lk_fail(error, LEKHA_IO_ERROR, "cannot read: %m") : LEKHA_OK;
}

enum lekha_status lk_input_list_read(struct lk_input_list *inputs, const char *path, struct lk_error *error)
{
    bool is_standard = strcmp(path, "-") == 0;
    struct lk_error cause = {.subject = is_standard ? "standard input" : path};
    FILE *file = is_standard ? stdin : fopen(path, "re");
    enum lekha_status status = file ? read_lines(inputs, file, &cause) : lk_fail(&cause, LEKHA_IO_ERROR, "%m");
    if (file && !is_standard)
        fclose(file);
    return status == LEKHA_OK ? LEKHA_OK : lk_pass_on(error, &cause);
}

void lk_input_list_free(struct lk_input_list *inputs)
{
    lk_buffer_free(&inputs->entries);
    lk_arena_free(&inputs->texts);
}

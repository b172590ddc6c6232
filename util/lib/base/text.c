#include "base/text.h"

#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum lekha_status lk_text_flush(struct lk_text *text)
{
    if (text->status == LEKHA_OK)
        text->status = lk_output_write(text->output, text->bytes, text->used);
    text->used = 0;
    return text->status;
}

void lk_text_bytes(struct lk_text *text, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += LK_TEXT_CAPACITY) {
        size_t part = MIN(size - done, LK_TEXT_CAPACITY);
        lk_text_commit(text, mempcpy(lk_text_room(text, part), (const char *)bytes + done, part));
    }
}

void lk_text_vformat(struct lk_text *text, void (*put)(struct lk_text *, const char *), const char *format,
                     va_list arguments)
{
    char *string;
    if (vasprintf(&string, format, arguments) < 0) {
        text->status = lk_no_memory(text->output->error);
        return;
    }
    put(text, string);
    free(string);
}

void lk_text_format(struct lk_text *text, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    lk_text_vformat(text, lk_text_string, format, arguments);
    va_end(arguments);
}

static bool is_control(unsigned char letter)
{
    return letter < ' ' || letter == 0x7f;
}

/* `at` has space for four times the length, and one more. */
static char *put_escaped(char *at, const char *string, size_t length)
{
    for (size_t done = 0; done < length; done++) {
        if (is_control((unsigned char)string[done]))
            at += sprintf(at, "\\x%02x", string[done]);
        else
            *at++ = string[done];
    }
    return at;
}

void lk_text_escaped(struct lk_text *text, const char *string)
{
    for (size_t part; (part = strnlen(string, LK_TEXT_CAPACITY / 8)); string += part)
        lk_text_commit(text, put_escaped(lk_text_room(text, 4 * part + 1), string, part));
}

void lk_buffer_add_escaped(struct lk_buffer *buffer, const char *string)
{
    size_t length = strlen(string);
    char *start = lk_buffer_room(buffer, 4 * length + 1);
    if (start)
        buffer->size += (size_t)(put_escaped(start, string, length) - start);
}

int lk_utf8_decode(const unsigned char *at, unsigned *code)
{
    static const unsigned least[] = {0, 0, 0x80, 0x800, 0x10000};
    int length = *at >= 0xf8 ? 0 : *at >= 0xf0 ? 4 : *at >= 0xe0 ? 3 : *at >= 0xc0 ? 2 : *at < 0x80;
    *code = length == 1 ? *at : *at & (0x7f >> length);
    for (int i = 1; i < length; i++) {
        if ((at[i] & 0xc0) != 0x80)
            return 0;
        *code = *code << 6 | (at[i] & 0x3f);
    }
    return *code < least[length] || *code > 0x10ffff || (*code >= 0xd800 && *code < 0xe000) ? 0 : length;
}

const char *lk_escape(struct lk_arena *arena, const char *string, unsigned escapes)
{
    char *copy = NULL, *end = NULL;
    for (const unsigned char *at = (const unsigned char *)string; *at;) {
        unsigned code = *at;
        int length = code < 0x80 ? 1 : lk_utf8_decode(at, &code);
        unsigned kind = !length       ? LK_ESCAPE_STRAY_BYTES
                        : length > 1  ? LK_ESCAPE_WIDE_CONTROLS * (code < 0xa0)
                        : code == ',' ? LK_ESCAPE_COMMAS
                                      : LK_ESCAPE_CONTROLS * is_control(*at);
        if (kind & escapes && !copy) {
            if (!(copy = lk_arena_alloc(arena, 4 * strlen(string) + 1)))
                return NULL;
            end = mempcpy(copy, string, (size_t)((const char *)at - string));
        }
        for (const unsigned char *next = at + (length ?: 1); at < next; at++)
            end = copy ? end + sprintf(end, kind & escapes ? "\\x%02x" : "%c", *at) : NULL;
    }
    return copy ?: string;
}

#include "write/text.h"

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
    for (size_t done = 0; done < size; done += LK_TEXT_ROOM) {
        size_t part = MIN(size - done, LK_TEXT_ROOM);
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

static char *put_escaped(char *at, unsigned char letter)
{
    if (letter < ' ' || letter == 0x7f)
        return at + sprintf(at, "\\x%02x", letter);
    *at = (char)letter;
    return at + 1;
}

void lk_text_escaped(struct lk_text *text, const char *string)
{
    for (; *string; string++)
        lk_text_commit(text, put_escaped(lk_text_room(text, sizeof "\\xNN"), (unsigned char)*string));
}

void lk_buffer_add_escaped(struct lk_buffer *buffer, const char *string)
{
    char *start = lk_buffer_room(buffer, strlen(string) * 4 + 1), *at = start;
    if (!start)
        return;
    for (; *string; string++)
        at = put_escaped(at, (unsigned char)*string);
    buffer->size += (size_t)(at - start);
}

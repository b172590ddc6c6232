/*
 * Buffered text.
 *
 * Hot loops reserve space for a whole line, fill it with the functions of base/numbers.h, and commit:
 *     char *at = lk_text_room(text, 2 * LK_NUMBER_CAPACITY);
 *     lk_text_commit(text, lk_put_fixed(lk_put_i64(at, count), seconds, 6));
 */
#ifndef LK_BASE_TEXT_H
#define LK_BASE_TEXT_H

#include "base/arena.h"
#include "base/buffer.h"
#include "base/numbers.h"
#include "base/output.h"

#include <stdarg.h>
#include <string.h>

enum { LK_TEXT_CAPACITY = 1 << 16 }; /* The most that lk_text_room gives. */

/* Starts as {.output = output}. After a failure, text is dropped; long loops should watch `status`. */
struct lk_text {
    struct lk_output *output;
    enum lekha_status status;
    size_t used;
    char bytes[2 * LK_TEXT_CAPACITY];
};

/* Writes what is buffered, and returns the first failure. Call it last. */
enum lekha_status lk_text_flush(struct lk_text *text);

static inline char *lk_text_room(struct lk_text *text, size_t size)
{
    if (size > sizeof text->bytes - text->used)
        lk_text_flush(text);
    return text->bytes + text->used;
}

static inline void lk_text_commit(struct lk_text *text, const char *end)
{
    text->used = (size_t)(end - text->bytes);
}

/* These take text of any length. */
void lk_text_bytes(struct lk_text *text, const void *bytes, size_t size);
void lk_text_format(struct lk_text *text, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Hands the formatted string to `put`, such as lk_text_escaped. */
void lk_text_vformat(struct lk_text *text, void (*put)(struct lk_text *, const char *), const char *format,
                     va_list arguments) __attribute__((format(printf, 3, 0)));

/* Gives each control character as \xNN, so that users' text cannot end a line or a tab-separated field. */
void lk_text_escaped(struct lk_text *text, const char *string);
void lk_buffer_add_escaped(struct lk_buffer *buffer, const char *string);

enum lk_escapes {
    LK_ESCAPE_CONTROLS = 1,      /* Those of ASCII. */
    LK_ESCAPE_WIDE_CONTROLS = 2, /* U+0080 to U+009F, which terminals obey too. */
    LK_ESCAPE_STRAY_BYTES = 4,   /* Those that are no part of UTF-8. */
    LK_ESCAPE_COMMAS = 8,
};

/* Returns a copy in which the chosen bytes are \xNN, or `string` itself if it has none; NULL if memory ran out. */
const char *lk_escape(struct lk_arena *arena, const char *string, unsigned escapes);

/* Decodes the character at `at`, and returns its length in bytes; 0 if it is not UTF-8. */
int lk_utf8_decode(const unsigned char *at, unsigned *code);

static inline void lk_text_string(struct lk_text *text, const char *string)
{
    lk_text_bytes(text, string, strlen(string));
}

static inline void lk_text_char(struct lk_text *text, char letter)
{
    *lk_text_room(text, 1) = letter;
    text->used++;
}

static inline void lk_text_i64(struct lk_text *text, int64_t value)
{
    lk_text_commit(text, lk_put_i64(lk_text_room(text, LK_NUMBER_CAPACITY), value));
}

static inline void lk_text_u64(struct lk_text *text, uint64_t value)
{
    lk_text_commit(text, lk_put_u64(lk_text_room(text, LK_NUMBER_CAPACITY), value));
}

#endif

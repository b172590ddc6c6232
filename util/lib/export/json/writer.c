#include "export/json/writer.h"

#include <math.h>
#include <stdio.h>

enum { PIECE_SIZE = 1024, MAX_INDENT = 128 };

/* Writes the character at `at`, which is not plain. Returns its length, or 0 for a stray byte. */
static int put_special(struct lk_json *json, const unsigned char *at)
{
    static const char named[] = "\"\\\b\f\n\r\t", names[] = "\"\\bfnrt";
    unsigned code;
    int length = lk_utf8_decode(at, &code);
    const char *name = length == 1 ? strchr(named, (int)code) : NULL;
    char *out = lk_text_room(&json->text, 16);
    if (name)
        out = mempcpy(out, (char[]){'\\', names[name - named]}, 2);
    else if (!length)
        out += sprintf(out, "\\\\x%02x", *at);
    else if (length > 1 && !json->ascii)
        out = mempcpy(out, at, (size_t)length);
    else if (code < 0x10000)
        out += sprintf(out, "\\u%04x", code);
    else
        out += sprintf(out, "\\u%04x\\u%04x", 0xd7c0 + (code >> 10), 0xdc00 + (code & 0x3ff));
    lk_text_commit(&json->text, out);
    return length;
}

static bool is_plain(unsigned char byte)
{
    return byte >= ' ' && byte < 0x7f && byte != '"' && byte != '\\';
}

/* Tests eight bytes at once: a borrow or a carry sets the top bit of each that is not plain. */
static bool are_plain(const unsigned char *at)
{
    const uint64_t ones = 0x0101010101010101;
    uint64_t word;
    memcpy(&word, at, sizeof word);
    return !(
        (word | (word + ones) | (word - ones * ' ') | ((word ^ ones * '"') - ones) | ((word ^ ones * '\\') - ones)) &
        ones * 0x80);
}

bool lk_json_quote(struct lk_json *json, const char *value)
{
    const unsigned char *at = (const unsigned char *)value;
    bool is_utf8 = true;
    lk_text_char(&json->text, '"');
    while (*at) {
        size_t size = strnlen((const char *)at, PIECE_SIZE), plain = 0;
        const unsigned char *bracket = json->in_page ? memchr(at, '<', size) : NULL;
        size = bracket ? (size_t)(bracket - at) : size;
        while (size - plain >= 8 && are_plain(at + plain))
            plain += 8;
        if (size >= 8 && size - plain < 8 && are_plain(at + size - 8))
            plain = size;
        while (plain < size && is_plain(at[plain]))
            plain++;
        lk_text_commit(&json->text, mempcpy(lk_text_room(&json->text, plain), at, plain));
        size_t length = plain ?: (size_t)put_special(json, at);
        is_utf8 &= length > 0;
        at += length ?: 1;
    }
    lk_text_char(&json->text, '"');
    return is_utf8;
}

LK_HOT char *put_new_line(char *at, int depth)
{
    size_t indent = depth < MAX_INDENT / 2 ? 2 * (size_t)depth : MAX_INDENT;
    *at++ = '\n';
    for (size_t done = 0; done < indent; done += 16)
        memset(at + done, ' ', 16);
    return at + indent;
}

void lk_json_member(struct lk_json *json, const char *key)
{
    bool is_open = json->depth && json->depth <= json->open_depth;
    char *at = lk_text_room(&json->text, MAX_INDENT + sizeof ",\n");
    *at = ',';
    at += json->has_members;
    json->has_members = true;
    if (is_open)
        at = put_new_line(at, json->depth);
    lk_text_commit(&json->text, at);
    if (key) {
        lk_json_quote(json, key);
        lk_text_commit(&json->text, (char *)memcpy(lk_text_room(&json->text, 2), ": ", 2) + 1 + is_open);
    }
}

static void begin(struct lk_json *json, const char *key, char bracket)
{
    lk_json_member(json, key);
    lk_text_char(&json->text, bracket);
    json->depth++;
    json->has_members = false;
}

static void end(struct lk_json *json, char bracket)
{
    if (json->depth-- <= json->open_depth && json->has_members)
        lk_text_commit(&json->text, put_new_line(lk_text_room(&json->text, 1 + MAX_INDENT), json->depth));
    lk_text_char(&json->text, bracket);
    json->has_members = true;
}

void lk_json_object(struct lk_json *json, const char *key)
{
    begin(json, key, '{');
}

void lk_json_end_object(struct lk_json *json)
{
    end(json, '}');
}

void lk_json_array(struct lk_json *json, const char *key)
{
    begin(json, key, '[');
}

void lk_json_end_array(struct lk_json *json)
{
    end(json, ']');
}

void lk_json_end_line(struct lk_json *json)
{
    lk_json_end_object(json);
    lk_text_char(&json->text, '\n');
    json->has_members = false;
}

void lk_json_string(struct lk_json *json, const char *key, const char *value)
{
    lk_json_member(json, key);
    if (value)
        lk_json_quote(json, value);
    else
        lk_text_string(&json->text, "null");
}

void lk_json_i64(struct lk_json *json, const char *key, int64_t value)
{
    lk_json_member(json, key);
    lk_text_i64(&json->text, value);
}

void lk_json_bool(struct lk_json *json, const char *key, bool value)
{
    lk_json_member(json, key);
    lk_text_string(&json->text, value ? "true" : "false");
}

char *lk_json_put_real(char *at, double value)
{
    if (isfinite(value))
        return lk_put_real(at, value);
    *at = '"';
    return mempcpy(lk_put_real(at + 1, value), "\"", 1);
}

void lk_json_real(struct lk_json *json, const char *key, double value)
{
    lk_json_member(json, key);
    lk_text_commit(&json->text, lk_json_put_real(lk_text_room(&json->text, LK_NUMBER_CAPACITY + 2), value));
}

void lk_json_amount(struct lk_json *json, const char *key, double value)
{
    if (fabs(value) < 0x1p63 && value == (double)(int64_t)value)
        lk_json_i64(json, key, (int64_t)value);
    else
        lk_json_real(json, key, value);
}

void lk_json_id(struct lk_json *json, const char *key, uint64_t value)
{
    lk_json_member(json, key);
    lk_text_char(&json->text, '"');
    lk_text_u64(&json->text, value);
    lk_text_char(&json->text, '"');
}

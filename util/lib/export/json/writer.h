/*
 * JSON as a stream. It is valid whatever the text and numbers, given that each begin has its end and that each value
 * in an object has a key. Every value takes its key as an argument, which is NULL outside objects.
 *
 *     struct lk_json json = {.text.output = output, .open_depth = 2};
 *     lk_json_object(&json, NULL);
 *     lk_json_i64(&json, "reads", 3);
 *     lk_json_end_line(&json);
 *     status = lk_text_flush(&json.text);
 */
#ifndef LK_EXPORT_JSON_WRITER_H
#define LK_EXPORT_JSON_WRITER_H

#include "base/text.h"

struct lk_json {
    struct lk_text text;
    int open_depth; /* This many levels give each member an indented line; deeper ones have no blanks at all. */
    bool ascii;     /* Whether to escape every character outside ASCII. */
    bool in_page;   /* Whether to escape "<", so that no text can end the script element around it. */

    int depth;
    bool has_members; /* Whether the innermost open object or array has any yet. */
};

void lk_json_object(struct lk_json *json, const char *key);
void lk_json_end_object(struct lk_json *json);
void lk_json_array(struct lk_json *json, const char *key);
void lk_json_end_array(struct lk_json *json);

/* Ends the outermost object and its line, after which another may follow, as in JSON Lines. */
void lk_json_end_line(struct lk_json *json);

/* NULL gives null. A byte that is no part of UTF-8 becomes the four characters \xNN, in keys too. */
void lk_json_string(struct lk_json *json, const char *key, const char *value);
void lk_json_i64(struct lk_json *json, const char *key, int64_t value);
void lk_json_bool(struct lk_json *json, const char *key, bool value);

/* Reads back exactly. A value that is not finite becomes the string "NaN", "Infinity" or "-Infinity". */
void lk_json_real(struct lk_json *json, const char *key, double value);

/* The same, but a whole number has no point. */
void lk_json_amount(struct lk_json *json, const char *key, double value);

/* Decimal digits in a string, which survive readers that hold numbers as doubles. */
void lk_json_id(struct lk_json *json, const char *key, uint64_t value);

/* Starts a member whose value the caller then writes to json->text, for instance with lk_json_quote. */
void lk_json_member(struct lk_json *json, const char *key);

/* Writes a quoted string. Returns false if it was not all UTF-8. */
bool lk_json_quote(struct lk_json *json, const char *value);

/* Needs LK_NUMBER_CAPACITY + 2 bytes, and returns the new end. */
char *lk_json_put_real(char *at, double value);

#endif

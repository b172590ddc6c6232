#include "export/html/data.h"

#include <math.h>
#include <stdio.h>

enum { KEPT_BYTES = 500 }; /* At each end of a long text. */

void lk_html_real(struct lk_json *json, const char *key, double value)
{
    lk_json_member(json, key);
    if (!isfinite(value))
        lk_text_string(&json->text, "null");
    else if (fabs(value) < 0x1p53 && value == floor(value))
        lk_text_i64(&json->text, (int64_t)value);
    else
        lk_text_format(&json->text, "%.6g", value);
}

void lk_html_amount(struct lk_json *json, const char *key, double value)
{
    lk_html_real(json, key, value < 0 ? NAN : value);
}

void lk_html_amounts(struct lk_json *json, const char *key, const double *values, size_t count)
{
    lk_json_array(json, key);
    for (size_t i = 0; i < count; i++)
        lk_html_amount(json, NULL, values[i]);
    lk_json_end_array(json);
}

/* Moves back to the first byte of a character of UTF-8. */
static size_t character_at(const char *text, size_t at)
{
    for (int i = 0; i < 3 && (text[at] & 0xc0) == 0x80; i++)
        at--;
    return at;
}

void lk_html_text(struct lk_json *json, const char *key, const char *text)
{
    char clipped[2 * KEPT_BYTES + 16];
    size_t length = text ? strlen(text) : 0;
    if (length >= sizeof clipped) {
        snprintf(clipped, sizeof clipped, "%.*s … %s", (int)character_at(text, KEPT_BYTES), text,
                 text + character_at(text, length - KEPT_BYTES));
        text = clipped;
    }
    lk_json_string(json, key, text);
}

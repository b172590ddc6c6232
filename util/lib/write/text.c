#include "write/text.h"

#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { MOST_WIDTH = 32, FRACTION_BITS = 52, EXPONENT_BIAS = 1023 + FRACTION_BITS };

static const uint64_t powers_of_ten[] = {
    1,
    10,
    100,
    1000,
    10000,
    100000,
    1000000,
    10000000,
    100000000,
    1000000000,
    10000000000,
    100000000000,
    1000000000000,
    10000000000000,
    100000000000000,
    1000000000000000,
    10000000000000000,
    100000000000000000,
    1000000000000000000,
    10000000000000000000u,
};

static const char digit_pairs[] = "00010203040506070809101112131415161718192021222324252627282930313233343536373839"
                                  "40414243444546474849505152535455565758596061626364656667686970717273747576777879"
                                  "8081828384858687888990919293949596979899";

static inline int count_digits(uint64_t value)
{
    int estimate = (64 - __builtin_clzll(value | 1)) * 1233 >> 12; /* 1233 / 4096 is just below log10(2). */
    return estimate + ((value | 1) >= powers_of_ten[estimate]);
}

static inline char *put_digits(char *at, uint64_t value, int count)
{
    int left = count;
    for (; left >= 2; left -= 2, value /= 100)
        memcpy(at + left - 2, digit_pairs + 2 * (value % 100), 2);
    if (left)
        *at = (char)('0' + value);
    return at + count;
}

/* Puts the padding, a sign and the digits. */
static inline char *put_whole(char *at, bool is_negative, uint64_t magnitude, int width)
{
    int digits = count_digits(magnitude);
    if (width > 0) {
        memset(at, ' ', MOST_WIDTH);
        at += MAX(0, width - digits - is_negative);
    }
    *at = '-';
    return put_digits(at + is_negative, magnitude, digits);
}

char *lk_put_u64(char *at, uint64_t value)
{
    return put_digits(at, value, count_digits(value));
}

char *lk_put_i64_padded(char *at, int64_t value, int width)
{
    return put_whole(at, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, width);
}

char *lk_put_i64(char *at, int64_t value)
{
    return put_whole(at, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, 0);
}

/* `magnitude`, which is below 2^32, times `scale`: exact, then rounded to the nearest integer, a tie to the even. */
static inline uint64_t scale_exactly(double magnitude, uint64_t scale)
{
    uint64_t bits = 0;
    memcpy(&bits, &magnitude, sizeof bits);
    int shift = EXPONENT_BIAS - (int)(bits >> FRACTION_BITS);
    if (shift > 100)
        return 0;
    uint64_t unit = UINT64_C(1) << FRACTION_BITS;
    unsigned __int128 product = (unsigned __int128)((bits & (unit - 1)) | unit) * scale;
    unsigned __int128 below_half = ((unsigned __int128)1 << (shift - 1)) - 1;
    return (uint64_t)((product + below_half + (product >> shift & 1)) >> shift);
}

char *lk_put_fixed_padded(char *at, double value, int width, int decimals)
{
    if (!(fabs(value) < 0x1p32))
        return at + snprintf(at, LK_NUMBER_ROOM, "%*.*f", width, decimals, value);
    uint64_t scale = powers_of_ten[decimals], whole = (uint32_t)fabs(value);
    uint64_t fraction = scale_exactly(fabs(value), scale) - whole * scale;
    if (fraction == scale) {
        whole++;
        fraction = 0;
    }
    at = put_whole(at, signbit(value), whole, width - decimals - 1);
    *at = '.';
    return put_digits(at + 1, fraction, decimals);
}

char *lk_put_fixed(char *at, double value, int decimals)
{
    return lk_put_fixed_padded(at, value, 0, decimals);
}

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

void lk_text_format(struct lk_text *text, const char *format, ...)
{
    char *string;
    va_list arguments;
    va_start(arguments, format);
    int length = vasprintf(&string, format, arguments);
    va_end(arguments);
    if (length < 0) {
        text->status = lk_no_memory(text->output->error);
        return;
    }
    lk_text_bytes(text, string, (size_t)length);
    free(string);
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

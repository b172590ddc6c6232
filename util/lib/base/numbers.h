/* Numbers exactly as printf gives them, in a fraction of its time. Each lk_put function returns the new end. */
#ifndef LK_BASE_NUMBERS_H
#define LK_BASE_NUMBERS_H

#include <endian.h>
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

enum {
    LK_NUMBER_CAPACITY = 328, /* The most that a number takes. These functions may overwrite all of it. */
    LK_MAX_WIDTH = 32,
    LK_EIGHT_DIGITS = 100000000,
};

#define LK_HOT static inline __attribute__((always_inline))

/*
 * Returns the eight decimal digits of a value below 10^8, one in each byte, the first digit in the lowest. The digits
 * are split into groups of four, two and one, with one multiplication for all groups of a size.
 */
LK_HOT uint64_t lk_digits_of(uint32_t value)
{
    uint64_t fours = value / 10000 | (uint64_t)(value % 10000) << 32;
    uint64_t hundreds = (fours * 10486 >> 20) & 0x7f0000007f;
    uint64_t pairs = (fours - 100 * hundreds) << 16 | hundreds;
    uint64_t tens = (pairs * 103 >> 10) & 0x000f000f000f000f;
    return (pairs - 10 * tens) << 8 | tens;
}

/* The digits of `next`, given those of the number before it. */
LK_HOT uint64_t lk_digits_after(uint64_t digits, uint32_t next)
{
    return digits >> 56 < 9 ? digits + (UINT64_C(1) << 56) : lk_digits_of(next);
}

/* Turns digits into eight characters. Leading zeros become spaces, except among the last `kept` digits. */
LK_HOT uint64_t lk_aligned_letters(uint64_t digits, int kept)
{
    int blank_bits = __builtin_ctzll(digits | UINT64_C(1) << 8 * (8 - kept)) & 56;
    return digits | 0x2020202020202020 | UINT64_C(0x1010101010101010) << blank_bits;
}

LK_HOT void lk_store_letters(char *at, uint64_t letters)
{
    letters = htole64(letters);
    memcpy(at, &letters, sizeof letters);
}

LK_HOT void lk_store_spaces(char *at, int width)
{
    memset(at, ' ', width > LK_MAX_WIDTH / 2 ? LK_MAX_WIDTH : LK_MAX_WIDTH / 2);
}

/* For a width of at least 8. The end does not depend on the digits, so the processor can start the next field. */
LK_HOT char *lk_put_aligned(char *at, uint64_t digits, int width)
{
    lk_store_spaces(at, width);
    lk_store_letters(at + width - 8, lk_aligned_letters(digits, 1));
    return at + width;
}

/* Puts the last `count` digits, 1 to 8 of them. */
LK_HOT char *lk_put_digits(char *at, uint64_t digits, int count)
{
    lk_store_letters(at, (digits | 0x3030303030303030) >> 8 * (8 - count));
    return at + count;
}

/* Puts the padding, the sign, and the digits without their leading zeros. */
LK_HOT char *lk_put_leading(char *at, bool is_negative, uint64_t digits, int width)
{
    int count = 8 - __builtin_ctzll(digits | UINT64_C(1) << 56) / 8;
    if (width > 0) {
        int padding = width - is_negative - count;
        lk_store_spaces(at, width);
        at += padding > 0 ? padding : 0;
    }
    if (is_negative)
        *at++ = '-';
    return lk_put_digits(at, digits, count);
}

LK_HOT char *lk_put_whole(char *at, bool is_negative, uint64_t magnitude, int width)
{
    if (magnitude < 10)
        return lk_put_leading(at, is_negative, magnitude << 56, width);
    if (magnitude < LK_EIGHT_DIGITS)
        return lk_put_leading(at, is_negative, lk_digits_of((uint32_t)magnitude), width);
    uint32_t rest[2];
    int parts = 0;
    for (; magnitude >= LK_EIGHT_DIGITS; magnitude /= LK_EIGHT_DIGITS)
        rest[parts++] = (uint32_t)(magnitude % LK_EIGHT_DIGITS);
    at = lk_put_leading(at, is_negative, lk_digits_of((uint32_t)magnitude), width - 8 * parts);
    while (parts)
        at = lk_put_digits(at, lk_digits_of(rest[--parts]), 8);
    return at;
}

/* As %*d, with a width of at most LK_MAX_WIDTH. */
LK_HOT char *lk_put_i64_padded(char *at, int64_t value, int width)
{
    if (width >= 8 && (uint64_t)value < LK_EIGHT_DIGITS)
        return lk_put_aligned(at, lk_digits_of((uint32_t)value), width);
    return lk_put_whole(at, value < 0, value < 0 ? -(uint64_t)value : (uint64_t)value, width);
}

/* As %*.*f, with 1 to 9 decimals. printf decides where the error of scaling could change the rounding. */
LK_HOT char *lk_put_fixed_padded(char *at, double value, int width, int decimals)
{
    static const uint32_t scales[] = {1, 10, 100, 1000, 10000, 100000, 1000000, 10000000, 100000000, 1000000000};
    uint32_t scale = scales[decimals];
    double scaled = fabs(value) * scale;
    int64_t rounded = scaled < 0x1p52 ? (int64_t)(scaled + 0.5) : 0;
    if (__builtin_expect(!(fabs(scaled - (double)rounded) < 0.5 - scaled * 0x1p-52), 0))
        return at + snprintf(at, LK_NUMBER_CAPACITY, "%*.*f", width, decimals, value);
    if (rounded < LK_EIGHT_DIGITS && decimals < 8) {
        uint64_t digits = lk_digits_of((uint32_t)rounded);
        if (width > 8 && !signbit(value)) {
            lk_store_spaces(at, width);
            lk_store_letters(at + width - 9, lk_aligned_letters(digits, decimals + 1));
            at += width - decimals - 1;
        } else {
            at = lk_put_leading(at, signbit(value), digits << 8 * decimals, width - decimals - 1);
        }
        *at = '.';
        return lk_put_digits(at + 1, digits, decimals);
    }
    uint32_t fraction = (uint32_t)((uint64_t)rounded % scale);
    at = lk_put_whole(at, signbit(value), (uint64_t)rounded / scale, width - decimals - 1);
    *at++ = '.';
    if (decimals > 8)
        *at++ = (char)('0' + fraction / LK_EIGHT_DIGITS);
    return lk_put_digits(at, lk_digits_of(decimals > 8 ? fraction % LK_EIGHT_DIGITS : fraction),
                         decimals > 8 ? 8 : decimals);
}

static inline char *lk_put_u64(char *at, uint64_t value)
{
    return lk_put_whole(at, false, value, 0);
}

LK_HOT char *lk_put_i64(char *at, int64_t value)
{
    return lk_put_i64_padded(at, value, 0);
}

static inline char *lk_put_fixed(char *at, double value, int decimals)
{
    return lk_put_fixed_padded(at, value, 0, decimals);
}

/*
 * Writes a double with the fewest of 15, 16 or 17 digits that read back as the same value, without trailing zeros but
 * with a point or an exponent; or NaN, Infinity or -Infinity. Needs LK_NUMBER_CAPACITY bytes, and returns the new end.
 */
char *lk_put_real(char *at, double value);

#endif

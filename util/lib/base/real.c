#include "base/numbers.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { MAX_DECIMALS = 22 }; /* 2^53 * 10^22 fits in 127 bits. */

static char *put_slowly(char *at, double value)
{
    if (!isfinite(value))
        return stpcpy(at, isnan(value) ? "NaN" : value < 0 ? "-Infinity" : "Infinity");
    int length = 0;
    for (int digits = 15; digits <= 17 && (!length || strtod(at, NULL) != value); digits++)
        length = sprintf(at, "%.*g", digits, value);
    return strpbrk(at, ".e") ? at + length : stpcpy(at + length, ".0");
}

static char *put_decimals(char *at, uint64_t digits, int decimals)
{
    for (; decimals > 4 && digits % 10000 == 0; decimals -= 4)
        digits /= 10000;
    for (; decimals > 1 && digits % 10 == 0; decimals--)
        digits /= 10;
    int length = (int)(lk_put_u64(at, digits) - at);
    if (length > decimals) {
        memmove(at + length - decimals + 1, at + length - decimals, (size_t)decimals);
        at[length - decimals] = '.';
        return at + length + 1;
    }
    memmove(at + 2 + decimals - length, at, (size_t)length);
    memset(at, '0', (size_t)(2 + decimals - length));
    at[1] = '.';
    return at + 2 + decimals;
}

/* For a value that is no whole number, from 1e-5 up to 1e14. All of the arithmetic is exact. */
static char *put_fraction(char *at, double value)
{
    static const double tens[] = {1e-5, 1e-4, 1e-3, 1e-2, 1e-1, 1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6, 1e7,
                                  1e8,  1e9,  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18, 1e19};
    uint64_t bits;
    memcpy(&bits, &value, sizeof bits);
    uint64_t mantissa = (bits & ((1ull << 52) - 1)) | 1ull << 52;
    int shift = 1075 - (int)(bits >> 52), exponent = -5;
    while (value >= tens[exponent + 6])
        exponent++;
    int decimals = 14 - exponent;
    for (unsigned __int128 scale = (uint64_t)tens[decimals + 5]; decimals <= MAX_DECIMALS; decimals++, scale *= 10) {
        unsigned __int128 exact = mantissa * scale, rounded = (exact + ((unsigned __int128)1 << (shift - 1))) >> shift;
        unsigned __int128 back = rounded << shift, error = back > exact ? back - exact : exact - back;
        /* It reads back if it is nearer than the next double. Below a power of two, that one is half as far away. */
        if (error * (mantissa == 1ull << 52 && back < exact ? 4 : 2) < scale)
            return put_decimals(at, (uint64_t)rounded, decimals);
    }
    return put_slowly(at, value);
}

char *lk_put_real(char *at, double value)
{
    double size = fabs(value);
    bool is_whole = size < 1e16 && size == (double)(int64_t)size;
    if (!is_whole && !(size >= 1e-5 && size < 1e14))
        return put_slowly(at, value);
    if (signbit(value))
        *at++ = '-';
    return is_whole ? mempcpy(lk_put_u64(at, (uint64_t)size), ".0", 2) : put_fraction(at, size);
}

#include "formats/tau/slice.h"

#include <locale.h>
#include <stdlib.h>

static bool ends_word(const struct lk_slice *slice, const char *at)
{
    return at == slice->end || lk_is_blank(*at);
}

static const char *add_digits(const char *at, const char *end, uint64_t *value)
{
    for (; at < end && (unsigned)(*at - '0') < 10; at++)
        *value = *value * 10 + (unsigned)(*at - '0');
    return at;
}

static bool take_any_real(struct lk_slice *slice, double *value)
{
    char copy[64], *end;
    size_t size = 0;
    for (; !ends_word(slice, slice->at + size); size++) {
        if (size == sizeof copy - 1)
            return false;
        copy[size] = slice->at[size];
    }
    copy[size] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* Static in glibc: this cannot fail. */
    *value = strtod_l(copy, &end, plain);
    freelocale(plain);
    slice->at += size;
    return size && end == copy + size;
}

static bool take_real(struct lk_slice *slice, double *value)
{
    static const double tens[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    lk_slice_skip_blanks(slice);
    uint64_t digits = 0;
    const char *point = add_digits(slice->at, slice->end, &digits), *at = point;
    if (at < slice->end && *at == '.')
        at = add_digits(at + 1, slice->end, &digits);
    /* The quotient of two exact doubles is correctly rounded. */
    if (point == slice->at || at - slice->at > 19 || digits >> 53 || !ends_word(slice, at))
        return take_any_real(slice, value);
    *value = at == point ? (double)digits : (double)digits / tens[at - point - 1];
    slice->at = at;
    return true;
}

bool lk_slice_take_integer(struct lk_slice *slice, int64_t *value)
{
    lk_slice_skip_blanks(slice);
    uint64_t digits = 0;
    const char *at = add_digits(slice->at, slice->end, &digits);
    if (at == slice->at || at - slice->at > 18 || !ends_word(slice, at))
        return false;
    *value = (int64_t)digits;
    slice->at = at;
    return true;
}

bool lk_slice_parse_reals(struct lk_slice slice, double *values, int count)
{
    for (int i = 0; i < count; i++)
        if (!take_real(&slice, &values[i]))
            return false;
    lk_slice_skip_blanks(&slice);
    return slice.at == slice.end;
}

size_t lk_slice_count_newlines(struct lk_slice slice)
{
    size_t count = 0;
    for (const char *at = slice.at; (at = memchr(at, '\n', (size_t)(slice.end - at))); at++)
        count++;
    return count;
}

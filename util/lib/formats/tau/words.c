#include "formats/tau/words.h"

#include <locale.h>
#include <stdlib.h>

static bool ends_word(const struct lk_words *words, const char *at)
{
    return at == words->end || lk_is_blank(*at);
}

static const char *add_digits(const char *at, const char *end, uint64_t *value)
{
    for (; at < end && (unsigned)(*at - '0') < 10; at++)
        *value = *value * 10 + (unsigned)(*at - '0');
    return at;
}

static bool any_real(struct lk_words *words, double *value)
{
    char copy[64], *end;
    size_t size = 0;
    for (; !ends_word(words, words->at + size); size++) {
        if (size == sizeof copy - 1)
            return false;
        copy[size] = words->at[size];
    }
    copy[size] = '\0';
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0); /* Static in glibc: this cannot fail. */
    *value = strtod_l(copy, &end, plain);
    freelocale(plain);
    words->at += size;
    return size && end == copy + size;
}

static bool take_real(struct lk_words *words, double *value)
{
    static const double tens[] = {1,    1e1,  1e2,  1e3,  1e4,  1e5,  1e6,  1e7,  1e8, 1e9,
                                  1e10, 1e11, 1e12, 1e13, 1e14, 1e15, 1e16, 1e17, 1e18};
    lk_words_skip_blanks(words);
    uint64_t digits = 0;
    const char *point = add_digits(words->at, words->end, &digits), *at = point;
    if (at < words->end && *at == '.')
        at = add_digits(at + 1, words->end, &digits);
    /* The quotient of two exact doubles is correctly rounded. */
    if (point == words->at || at - words->at > 19 || digits >> 53 || !ends_word(words, at))
        return any_real(words, value);
    *value = at == point ? (double)digits : (double)digits / tens[at - point - 1];
    words->at = at;
    return true;
}

bool lk_words_whole(struct lk_words *words, int64_t *value)
{
    lk_words_skip_blanks(words);
    uint64_t digits = 0;
    const char *at = add_digits(words->at, words->end, &digits);
    if (at == words->at || at - words->at > 18 || !ends_word(words, at))
        return false;
    *value = (int64_t)digits;
    words->at = at;
    return true;
}

bool lk_words_reals(struct lk_words words, double *values, int count)
{
    for (int i = 0; i < count; i++)
        if (!take_real(&words, &values[i]))
            return false;
    lk_words_skip_blanks(&words);
    return words.at == words.end;
}

size_t lk_words_newlines(struct lk_words words)
{
    size_t count = 0;
    for (const char *at = words.at; (at = memchr(at, '\n', (size_t)(words.end - at))); at++)
        count++;
    return count;
}

#include "base/spelling.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_LENGTH = 63, MIN_STEM_LENGTH = 4 };

static bool is_same_letter(char a, char b)
{
    return a == b || ((a ^ b) == 'a' - 'A' && (a | b) >= 'a' && (a | b) <= 'z');
}

/* The fewest letters to insert, remove or replace, or pairs of them to swap. */
static size_t edit_distance(const char *a, size_t a_length, const char *b, size_t b_length)
{
    unsigned char rows[3][MAX_LENGTH + 1] = {{0}};
    for (size_t i = 0; i <= a_length; i++) {
        unsigned char *row = rows[i % 3];
        const unsigned char *above = rows[(i + 2) % 3], *two_above = rows[(i + 1) % 3];
        for (size_t j = 0; j <= b_length; j++) {
            int best = i && j ? MIN(MIN(above[j], row[j - 1]) + 1, above[j - 1] + !is_same_letter(a[i - 1], b[j - 1]))
                              : (int)(i + j);
            if (i > 1 && j > 1 && is_same_letter(a[i - 1], b[j - 2]) && is_same_letter(a[i - 2], b[j - 1]))
                best = MIN(best, two_above[j - 2] + 1);
            row[j] = (unsigned char)best;
        }
    }
    return rows[a_length % 3][b_length];
}

/* Whether two words differ only in their endings, as "trace", "tracing" and "trace_file" do. */
static bool have_same_stem(const char *a, const char *b, size_t shorter_length)
{
    size_t shared = 0;
    while (shared < shorter_length && is_same_letter(a[shared], b[shared]))
        shared++;
    return shared >= MIN_STEM_LENGTH && shared + 1 >= shorter_length;
}

bool lk_nearest_offer(struct lk_nearest *nearest, const char *name)
{
    size_t length = strnlen(nearest->word, MAX_LENGTH), name_length = strnlen(name, MAX_LENGTH);
    size_t distance = edit_distance(nearest->word, length, name, name_length);
    bool is_near =
        distance <= MAX(length, name_length) * 2 / 5 || have_same_stem(nearest->word, name, MIN(length, name_length));
    if (!is_near || (nearest->distance && distance + 1 >= nearest->distance))
        return false;
    nearest->distance = distance + 1;
    return true;
}

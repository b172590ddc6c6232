/* A range of text, not ended by a NUL, that is consumed from its start. */
#ifndef LK_FORMATS_TAU_SLICE_H
#define LK_FORMATS_TAU_SLICE_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct lk_slice {
    const char *at, *end;
};

static inline struct lk_slice lk_slice_of(const char *text)
{
    return (struct lk_slice){text, text + strlen(text)};
}

static inline size_t lk_slice_size(struct lk_slice slice)
{
    return (size_t)(slice.end - slice.at);
}

static inline bool lk_is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline void lk_slice_skip_blanks(struct lk_slice *slice)
{
    while (slice->at < slice->end && lk_is_blank(*slice->at))
        slice->at++;
}

static inline struct lk_slice lk_slice_trim(struct lk_slice slice)
{
    lk_slice_skip_blanks(&slice);
    while (slice.at < slice.end && lk_is_blank(slice.end[-1]))
        slice.end--;
    return slice;
}

static inline bool lk_slice_starts_with(struct lk_slice slice, const char *prefix)
{
    return lk_slice_size(slice) >= strlen(prefix) && memcmp(slice.at, prefix, strlen(prefix)) == 0;
}

static inline bool lk_slice_equals(struct lk_slice slice, const char *text)
{
    return lk_slice_size(slice) == strlen(text) && lk_slice_starts_with(slice, text);
}

static inline const char *lk_slice_find(struct lk_slice slice, const char *text)
{
    return memmem(slice.at, lk_slice_size(slice), text, strlen(text));
}

/* Without the byte order mark that some editors add. */
static inline struct lk_slice lk_slice_without_bom(struct lk_slice slice)
{
    return (struct lk_slice){slice.at + (lk_slice_starts_with(slice, "\xef\xbb\xbf") ? 3 : 0), slice.end};
}

/* Consumes blanks, and then `prefix` if it is there. Returns whether it was. */
static inline bool lk_slice_take(struct lk_slice *slice, const char *prefix)
{
    lk_slice_skip_blanks(slice);
    bool found = lk_slice_starts_with(*slice, prefix);
    slice->at += found ? strlen(prefix) : 0;
    return found;
}

/* Returns what lies before the next `separator`, or all that is left, and consumes both. */
static inline struct lk_slice lk_slice_split(struct lk_slice *slice, char separator)
{
    const char *found = memchr(slice->at, separator, lk_slice_size(*slice));
    struct lk_slice part = {slice->at, found ?: slice->end};
    slice->at = found ? found + 1 : slice->end;
    return part;
}

/* Consumes blanks and an unsigned number, which must be followed by a blank or the end. */
bool lk_slice_take_integer(struct lk_slice *slice, int64_t *value);

/* Reads `count` reals as in the C locale, which must be all that is left. */
bool lk_slice_parse_reals(struct lk_slice slice, double *values, int count);

size_t lk_slice_count_newlines(struct lk_slice slice);

#endif

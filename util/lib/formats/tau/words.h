/* A stretch of text that is consumed from its start. */
#ifndef LK_FORMATS_TAU_WORDS_H
#define LK_FORMATS_TAU_WORDS_H

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

struct lk_words {
    const char *at, *end;
};

static inline struct lk_words lk_words_of(const char *text)
{
    return (struct lk_words){text, text + strlen(text)};
}

static inline size_t lk_words_size(struct lk_words words)
{
    return (size_t)(words.end - words.at);
}

static inline bool lk_is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline void lk_words_skip_blanks(struct lk_words *words)
{
    while (words->at < words->end && lk_is_blank(*words->at))
        words->at++;
}

static inline struct lk_words lk_words_trim(struct lk_words words)
{
    lk_words_skip_blanks(&words);
    while (words.at < words.end && lk_is_blank(words.end[-1]))
        words.end--;
    return words;
}

static inline bool lk_words_start(struct lk_words words, const char *prefix)
{
    return lk_words_size(words) >= strlen(prefix) && memcmp(words.at, prefix, strlen(prefix)) == 0;
}

static inline bool lk_words_are(struct lk_words words, const char *text)
{
    return lk_words_size(words) == strlen(text) && lk_words_start(words, text);
}

static inline const char *lk_words_find(struct lk_words words, const char *text)
{
    return memmem(words.at, lk_words_size(words), text, strlen(text));
}

/* Without the byte order mark that some editors add. */
static inline struct lk_words lk_words_after_mark(struct lk_words words)
{
    return (struct lk_words){words.at + (lk_words_start(words, "\xef\xbb\xbf") ? 3 : 0), words.end};
}

/* Passes blanks, and then `prefix` if it is there. */
static inline bool lk_words_take(struct lk_words *words, const char *prefix)
{
    lk_words_skip_blanks(words);
    bool found = lk_words_start(*words, prefix);
    words->at += found ? strlen(prefix) : 0;
    return found;
}

/* Returns what lies before the next `separator`, or all that is left, and passes both. */
static inline struct lk_words lk_words_split(struct lk_words *words, char separator)
{
    const char *found = memchr(words->at, separator, lk_words_size(*words));
    struct lk_words part = {words->at, found ?: words->end};
    words->at = found ? found + 1 : words->end;
    return part;
}

/* Passes blanks and a number that a blank or the end follows. */
bool lk_words_whole(struct lk_words *words, int64_t *value);

/* Reads `count` reals as in the C locale, which must be all that is left. */
bool lk_words_reals(struct lk_words words, double *values, int count);

size_t lk_words_newlines(struct lk_words words);

#endif

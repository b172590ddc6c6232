/* Interprets the pattern directly, carrying the set of all positions in the text that a match may have reached. */
#include "base/pattern.h"

#include <ctype.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

enum { MAX_REPEATS = 255, MAX_STEPS = 1 << 16, UNBOUNDED = -1 };

struct matcher {
    const char *at; /* In the pattern. */
    const unsigned char *text;
    size_t length, words; /* Of the text, and of a set of its positions. */
    int depth;
    size_t steps_left;
    bool is_invalid;
};

static void alternatives(struct matcher *m, uint64_t *reached);

static bool has(const uint64_t *set, size_t position)
{
    return set[position / 64] >> position % 64 & 1;
}

static void put(uint64_t *set, size_t position, bool is_in)
{
    set[position / 64] = (set[position / 64] & ~(1ULL << position % 64)) | (uint64_t)is_in << position % 64;
}

/* Adds `more` to `set`, and returns whether the set grew. */
static bool unite(const struct matcher *m, uint64_t *set, const uint64_t *more)
{
    uint64_t added = 0;
    for (size_t w = 0; w < m->words; w++) {
        added |= more[w] & ~set[w];
        set[w] |= more[w];
    }
    return added;
}

/* Adds the bytes of a class such as [:digit:], at which the pattern stands. */
static void named_class(struct matcher *m, uint64_t *bytes)
{
    static const struct {
        const char *name;
        int (*holds)(int);
    } classes[] = {{"[:alnum:]", isalnum}, {"[:alpha:]", isalpha}, {"[:blank:]", isblank}, {"[:cntrl:]", iscntrl},
                   {"[:digit:]", isdigit}, {"[:graph:]", isgraph}, {"[:lower:]", islower}, {"[:print:]", isprint},
                   {"[:punct:]", ispunct}, {"[:space:]", isspace}, {"[:upper:]", isupper}, {"[:xdigit:]", isxdigit}};
    for (size_t i = 0; i < sizeof classes / sizeof *classes; i++) {
        if (strncmp(m->at, classes[i].name, strlen(classes[i].name)) == 0) {
            for (int byte = 1; byte < 128; byte++)
                put(bytes, (size_t)byte, has(bytes, (size_t)byte) || classes[i].holds(byte));
            m->at += strlen(classes[i].name);
            return;
        }
    }
    m->is_invalid = true;
}

/* Fills `bytes` from a bracket expression, whose "[" has been read. */
static void brackets(struct matcher *m, uint64_t *bytes)
{
    bool is_negated = *m->at == '^';
    m->at += is_negated;
    do {
        unsigned char first = (unsigned char)*m->at, last = first;
        m->is_invalid |= !first;
        if (first == '[' && m->at[1] == ':') {
            named_class(m, bytes);
        } else if (first) {
            if (*++m->at == '-' && m->at[1] && m->at[1] != ']') {
                last = (unsigned char)m->at[1];
                m->at += 2;
            }
            m->is_invalid |= last < first;
            for (size_t byte = first; byte <= last; byte++)
                put(bytes, byte, true);
        }
    } while (!m->is_invalid && *m->at != ']');
    m->at += !m->is_invalid;
    for (int w = 0; is_negated && w < 4; w++)
        bytes[w] = ~bytes[w];
}

static void atom(struct matcher *m, uint64_t *reached)
{
    uint64_t bytes[4] = {0};
    char symbol = *m->at++;
    m->is_invalid |= m->steps_left-- == 0;
    if (symbol == '(') {
        m->is_invalid |= ++m->depth > LK_PATTERN_DEPTH_MAX;
        alternatives(m, reached);
        m->depth--;
        m->is_invalid |= *m->at != ')';
        m->at += !m->is_invalid;
        return;
    }
    if (symbol == '^' || symbol == '$') {
        size_t edge = symbol == '^' ? 0 : m->length;
        bool is_there = has(reached, edge);
        memset(reached, 0, m->words * sizeof *reached);
        put(reached, edge, is_there);
        return;
    }
    if (symbol == '[')
        brackets(m, bytes);
    else if (symbol == '.')
        memset(bytes, 0xff, sizeof bytes);
    else if (symbol == '\\' && *m->at && !isalnum((unsigned char)*m->at))
        put(bytes, (unsigned char)*m->at++, true);
    else if (strchr("\\*+?{", symbol))
        m->is_invalid = true;
    else
        put(bytes, (unsigned char)symbol, true);
    for (size_t position = m->length; position > 0; position--)
        put(reached, position, has(reached, position - 1) && has(bytes, m->text[position - 1]));
    put(reached, 0, false);
}

static void quantifier(struct matcher *m, long *min, long *max)
{
    *min = *max = 1;
    if (*m->at && strchr("*+?", *m->at)) {
        *min = *m->at == '+';
        *max = *m->at++ == '?' ? 1 : UNBOUNDED;
    } else if (*m->at == '{') {
        char *end;
        *min = *max = strtol(m->at + 1, &end, 10);
        if (*end == ',' && end[1] == '}')
            *max = UNBOUNDED, end++;
        else if (*end == ',')
            *max = strtol(end + 1, &end, 10);
        m->is_invalid |= *end != '}' || end == m->at + 1 || *min < 0 || *min > MAX_REPEATS || *max > MAX_REPEATS ||
                         (*max != UNBOUNDED && *max < *min);
        m->at = m->is_invalid ? m->at : end + 1;
    }
}

static void repetition(struct matcher *m, uint64_t *reached)
{
    uint64_t latest[m->words];
    const char *start = m->at;
    long min, max;
    memcpy(latest, reached, sizeof latest);
    atom(m, latest);
    quantifier(m, &min, &max);
    const char *end = m->at;
    if (min > 0)
        memset(reached, 0, sizeof latest);
    for (long count = 1; !m->is_invalid && max != 0; count++) {
        if ((count >= min && !unite(m, reached, latest)) || count == max)
            break;
        m->at = start;
        atom(m, latest);
    }
    m->at = end;
}

static void alternatives(struct matcher *m, uint64_t *reached)
{
    uint64_t start[m->words], branch[m->words];
    memcpy(start, reached, sizeof start);
    memset(reached, 0, sizeof start);
    for (; !m->is_invalid; m->at++) {
        const char *first = m->at;
        memcpy(branch, start, sizeof start);
        while (!m->is_invalid && *m->at && *m->at != '|' && *m->at != (m->depth ? ')' : ','))
            repetition(m, branch);
        /* An empty entry of the list is skipped; it does not match everything. */
        if (m->depth || m->at > first)
            unite(m, reached, branch);
        if (*m->at != '|' && (m->depth || *m->at != ','))
            break;
    }
}

static bool run(const char *patterns, const char *text, size_t max_steps, bool *is_valid)
{
    size_t length = strnlen(text, LK_PATTERN_TEXT_MAX);
    struct matcher m = {patterns, (const unsigned char *)text, length, length / 64 + 1, 0, max_steps, false};
    uint64_t reached[m.words], any = 0;
    memset(reached, 0, sizeof reached);
    for (size_t position = 0; position <= length; position++)
        put(reached, position, true);
    alternatives(&m, reached);
    for (size_t w = 0; w < m.words; w++)
        any |= reached[w];
    *is_valid = !m.is_invalid;
    return any && *is_valid;
}

/* The steps are limited, because nested counts multiply and could stall the program: (((a{255}){255}){255}){255}. */
bool lk_patterns_are_valid(const char *patterns)
{
    bool is_valid;
    run(patterns, "", MAX_STEPS, &is_valid);
    return is_valid;
}

bool lk_patterns_match(const char *patterns, const char *text)
{
    bool is_valid;
    return run(patterns, text, SIZE_MAX, &is_valid);
}

#include "query/aggregate/name_patterns.h"

#include "base/map.h"

#include <stdlib.h>
#include <string.h>

enum {
    MIN_NUMBERED = 8,    /* The fewest names that form a group by differing only in their numbers. */
    MIN_LINES = 16,      /* The fewest lines of a listing that a wider pattern must replace. */
    LINES_PER_GROUP = 4, /* How many of those lines an existing group counts as. */
    MAX_LEVELS = 3,      /* Components at the end of a path that may differ freely. */
    MIN_HEX_DIGITS = 8,
    MAX_EXTENSION = 10,
};

/* Not those of ctype.h, which are slower and depend on the locale. */
static bool is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static bool is_letter(char c)
{
    return (c | ' ') >= 'a' && (c | ' ') <= 'z';
}

/* The length of the number at `at`, or 0. A whole word of hexadecimal digits is one number, and so is a star. */
static size_t number_length(const char *start, const char *at, const char *end)
{
    const char *past = at;
    if (at == start || (!is_digit(at[-1]) && !is_letter(at[-1]))) {
        while (past < end && (is_digit(*past) || (is_letter(*past) && (*past | ' ') <= 'f')))
            past++;
        if (past - at >= MIN_HEX_DIGITS && (past == end || !is_letter(*past)))
            return (size_t)(past - at);
    }
    for (past = at; past < end && (is_digit(*past) || *past == '*');)
        past++;
    return (size_t)(past - at);
}

/* Where the extension of a path that ends at `end` begins; `end` if it has none. Digits in it are no number. */
static const char *extension_of(const char *start, const char *end)
{
    for (const char *at = end; at > start + 1 && end - at < MAX_EXTENSION && at[-1] != '/'; at--)
        if (at[-1] == '.')
            return at < end && is_letter(*at) ? at - 1 : end;
    return end;
}

static uint64_t hash_byte(uint64_t hash, char byte)
{
    return (hash ^ (uint8_t)byte) * 0x100000001b3;
}

/* A hash of the name without its numbers, and without its last `levels` components but for the extension. */
static uint64_t shape_of(const struct lk_patterned_name *file, int levels)
{
    const char *name = file->name, *end = name + strlen(name), *extension = extension_of(name, end);
    const char *kept = extension;
    for (int i = 0; i < levels; i++)
        kept = (const char *)memrchr(name, '/', (size_t)(kept - name)) ?: name;
    /* Names that share no folder have nothing to do with each other. */
    kept = kept == name ? extension : kept;
    uint64_t hash = lk_key_pair(file->kind, 0);
    for (const char *at = name; at < kept;) {
        bool is_in_word = at > name && is_letter(*at) && is_letter(at[-1]);
        size_t digits = is_in_word || *at == '/' ? 0 : number_length(name, at, kept);
        hash = digits ? hash_byte(hash, '*') : hash_byte(hash, *at);
        at += digits ?: 1;
    }
    for (hash = hash_byte(hash, '/'); extension < end; extension++)
        hash = hash_byte(hash, *extension);
    return lk_key_pair(hash, 0);
}

/* For each name. A group is known by its first name. */
struct member {
    uint32_t leader; /* An earlier name of its group, or its own number. */
    uint32_t shape;  /* The number of its shape at the current level. */
    bool leads_others;
    double weight; /* Of the group that it leads. */
};

struct shape {
    uint32_t first;
    uint64_t lines;
};

static bool join_level(const struct lk_patterned_name *names, struct member *members, size_t count, int level)
{
    struct lk_map shapes = {0};
    for (uint32_t i = 0; i < count && !shapes.items.failed; i++) {
        struct shape fresh = {.first = i};
        struct shape *shape =
            members[i].leader == i ? lk_map_entry(&shapes, shape_of(&names[i], level), &fresh, sizeof fresh) : NULL;
        if (shape) {
            shape->lines += members[i].leads_others ? LINES_PER_GROUP : 1;
            members[i].shape = (uint32_t)(shape - LK_MAP_ITEMS(shapes, struct shape));
        }
    }
    bool has_memory = !shapes.items.failed;
    for (uint32_t i = 0; i < count && has_memory; i++) {
        const struct shape *shape = &LK_MAP_ITEMS(shapes, struct shape)[members[i].leader == i ? members[i].shape : 0];
        if (members[i].leader == i && shape->lines >= (level ? MIN_LINES : MIN_NUMBERED))
            members[members[i].leader = shape->first].leads_others = true;
    }
    lk_map_free(&shapes);
    return has_memory;
}

/* Appends what two components share if they differ only in numbers, and else returns false. */
static bool merge_numbers(struct lk_buffer *out, const char *a, const char *a_end, const char *b, const char *b_end)
{
    for (const char *a_start = a, *b_start = b; a < a_end && b < b_end;) {
        size_t in_a = number_length(a_start, a, a_end), in_b = number_length(b_start, b, b_end);
        if (in_a && in_b && (in_a != in_b || memcmp(a, b, in_a) != 0))
            lk_buffer_add(out, "*", 1);
        else if (*a == *b)
            lk_buffer_add(out, a, in_a && in_b ? in_a : 1);
        else
            return false;
        a += in_a && in_b ? in_a : 1;
        b += in_a && in_b ? in_b : 1;
    }
    return a == a_end && b == b_end;
}

/* Appends their common beginning and a star. It splits no character of UTF-8. */
static void merge_freely(struct lk_buffer *out, const char *a, const char *a_end, const char *b, const char *b_end)
{
    size_t same = 0;
    while (a + same < a_end && b + same < b_end && a[same] == b[same] && a[same] != '*')
        same++;
    while (same && (a[same] & 0xc0) == 0x80)
        same--;
    lk_buffer_add(out, a, same);
    lk_buffer_add(out, "*", 1);
}

/* Writes the narrowest pattern that covers a pattern and a name of its group. Both have as many components. */
static void widen(struct lk_buffer *out, const char *pattern, const char *name)
{
    out->size = 0;
    for (bool is_last = false; !is_last;) {
        const char *end = strchrnul(pattern, '/'), *name_end = strchrnul(name, '/');
        if ((is_last = !*end || !*name_end)) {
            end = extension_of(pattern, end);
            name_end = extension_of(name, name_end);
        }
        size_t size = out->size;
        if (end - pattern == name_end - name && memcmp(pattern, name, (size_t)(end - pattern)) == 0) {
            lk_buffer_add(out, pattern, (size_t)(end - pattern));
        } else if (!merge_numbers(out, pattern, end, name, name_end)) {
            out->size = size;
            merge_freely(out, pattern, end, name, name_end);
        }
        lk_buffer_add(out, end, is_last ? strlen(end) + 1 : 1);
        pattern = end + 1;
        name = name_end + 1;
    }
}

static bool make_patterns(struct lk_patterned_name *names, struct member *members, size_t count,
                          struct lk_buffer *patterns, struct lk_arena *texts)
{
    struct lk_buffer wider = {0};
    for (uint32_t i = 0; i < count; i++) {
        members[i].leader = members[members[i].leader].leader;
        members[members[i].leader].weight += names[i].weight;
        members[i].shape = LK_NO_INDEX;
    }
    for (uint32_t i = 0; i < count && !patterns->failed; i++) {
        struct member *leader = &members[members[i].leader];
        bool stays_out = names[i].weight > leader->weight / 4;
        /* From here on, a leader's `shape` is the number of its group. */
        if (stays_out || leader->shape == LK_NO_INDEX) {
            names[i].group = (uint32_t)LK_ITEM_COUNT(*patterns, const char *);
            leader->shape = stays_out ? leader->shape : names[i].group;
            lk_buffer_add(patterns, &names[i].name, sizeof names[i].name);
            continue;
        }
        const char **pattern = &LK_ITEMS(*patterns, const char *)[names[i].group = leader->shape];
        widen(&wider, *pattern, names[i].name);
        patterns->failed = wider.failed || (strcmp(*pattern, (char *)wider.bytes) != 0 &&
                                            !(*pattern = lk_arena_text(texts, (char *)wider.bytes, wider.size - 1)));
    }
    lk_buffer_free(&wider);
    return !patterns->failed;
}

bool lk_group_names(struct lk_patterned_name *names, size_t count, struct lk_buffer *patterns, struct lk_arena *texts)
{
    struct member *members = calloc(count + 1, sizeof *members);
    bool has_memory = members;
    for (uint32_t i = 0; has_memory && i < count; i++)
        members[i].leader = i;
    for (int level = 0; has_memory && level <= MAX_LEVELS && count >= MIN_NUMBERED; level++)
        has_memory = join_level(names, members, count, level);
    has_memory = has_memory && make_patterns(names, members, count, patterns, texts);
    free(members);
    return has_memory;
}

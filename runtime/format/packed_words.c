#include "format/packed_words.h"

#include "format/compiler.h"

#include <endian.h>
#include <string.h>

enum {
    GROUP = 8,
    LENGTH_BITS = 4,
    SHARED_BITS_FROM = 32,
    BASE_BITS = 3,
    FIRST_REPEAT = (1 + (1 << BASE_BITS)) << LENGTH_BITS,
    REPEATS = 256 - FIRST_REPEAT,
};

/* The recent words of the tight form. The first base stays 0. */
struct history {
    uint64_t bases[1 + (1 << BASE_BITS)], repeats[REPEATS];
};

LK_INLINE unsigned base_place(uint64_t word)
{
    return 1 + ((uint32_t)(word >> SHARED_BITS_FROM) * 0x9e3779b9U >> (32 - BASE_BITS));
}

LK_INLINE unsigned repeat_place(uint64_t word)
{
    return (unsigned)((word * 0x9e3779b97f4a7c15 >> 32) * REPEATS >> 32);
}

LK_INLINE void remember(struct history *history, uint64_t word)
{
    history->repeats[repeat_place(word)] = word;
    if (word >> SHARED_BITS_FROM)
        history->bases[base_place(word)] = word;
}

/* A bit for each word that is not zero. Most groups have none. */
LK_INLINE unsigned present_among(const uint64_t *words, size_t count)
{
    uint64_t any = 0;
    unsigned present = 0;
    LK_UNROLL
    for (size_t i = 0; i < count; i++)
        any |= words[i];
    if (!any)
        return 0;
    LK_UNROLL
    for (size_t i = count; i-- > 0;)
        present = 2 * present + (words[i] != 0);
    return present;
}

LK_INLINE unsigned present_in_group(const uint64_t *words, size_t left)
{
    return left >= GROUP ? present_among(words, GROUP) : present_among(words, left);
}

/* Stores a word as its difference from base number `place`, if that is shorter. Returns the end of the result. */
LK_INLINE uint8_t *put_word(uint8_t *out, uint64_t word, uint64_t base, unsigned place)
{
    bool uses_base = (word ^ base) < word;
    word = uses_base ? word ^ base : word;
    uint64_t stored = htole64(word);
    uint8_t length = (uint8_t)(8 - __builtin_clzll(word | 1) / 8);
    *out = (uint8_t)(uses_base * place << LENGTH_BITS | length);
    memcpy(out + 1, &stored, sizeof stored);
    return out + 1 + length;
}

/* Reads what put_word has stored, without its base. Returns its end, or NULL if it is no word. */
LK_INLINE const uint8_t *get_word(const uint8_t *in, const uint8_t *end, uint64_t *word)
{
    size_t length = *in++ % (1 << LENGTH_BITS), left = (size_t)(end - in);
    if (length - 1 >= sizeof *word || length > left)
        return NULL;
    uint64_t stored = 0;
    if (left >= sizeof stored)
        memcpy(&stored, in, sizeof stored);
    else
        memcpy(&stored, in, length);
    *word = le64toh(stored) & (UINT64_MAX >> (64 - 8 * length));
    return in + length;
}

size_t lk_pack_words(const uint64_t *words, size_t count, uint8_t *packed)
{
    uint8_t *out = packed, *end = packed;
    uint64_t base = 0;
    for (size_t first = 0; first < count; first += GROUP) {
        unsigned present = present_in_group(words + first, count - first);
        *out++ = (uint8_t)present;
        for (; present; present &= present - 1) {
            uint64_t word = words[first + (size_t)__builtin_ctz(present)];
            end = out = put_word(out, word, base, 1);
            base = word >> SHARED_BITS_FROM ? word : base;
        }
    }
    return (size_t)(end - packed);
}

bool lk_unpack_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count)
{
    memset(words, 0, count * sizeof *words);
    const uint8_t *end = packed + size;
    uint64_t base = 0, word;
    for (size_t first = 0; packed < end; first += GROUP) {
        for (unsigned present = *packed++; present; present &= present - 1) {
            size_t index = first + (size_t)__builtin_ctz(present);
            const uint8_t *head = packed;
            if (index >= count || packed == end || !(packed = get_word(packed, end, &word)))
                return false;
            words[index] = word ^= *head >> LENGTH_BITS ? base : 0;
            base = word >> SHARED_BITS_FROM ? word : base;
        }
    }
    return true;
}

static uint8_t *put_tight_group(uint8_t *out, const uint64_t *words, unsigned present, struct history *history)
{
    *out++ = (uint8_t)present;
    for (; present; present &= present - 1) {
        uint64_t word = words[__builtin_ctz(present)];
        if (history->repeats[repeat_place(word)] == word)
            *out++ = (uint8_t)(FIRST_REPEAT + repeat_place(word));
        else
            out = put_word(out, word, history->bases[base_place(word)], base_place(word));
        remember(history, word);
    }
    return out;
}

size_t lk_pack_words_tightly(const uint64_t *words, size_t count, uint8_t *packed, size_t capacity)
{
    struct history history = {{0}, {0}};
    size_t size = 0, skipped = 0;
    for (size_t first = 0; first < count; first += GROUP) {
        unsigned present = present_in_group(words + first, count - first);
        if (!present && skipped < UINT8_MAX) {
            skipped++;
            continue;
        }
        uint8_t bytes[2 + LK_PACKED_CAPACITY(GROUP)], *end = bytes;
        if (skipped) {
            *end++ = 0;
            *end++ = (uint8_t)skipped;
        }
        skipped = !present;
        end = present ? put_tight_group(end, words + first, present, &history) : end;
        size_t length = (size_t)(end - bytes);
        if (size + length <= capacity)
            memcpy(packed + size, bytes, length);
        size += length;
    }
    return size;
}

bool lk_unpack_tight_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count)
{
    struct history history = {{0}, {0}};
    const uint8_t *end = packed + size;
    for (size_t first = 0; packed < end;) {
        unsigned present = *packed++;
        size_t groups = present || packed == end ? 1 : *packed++;
        for (; present; present &= present - 1) {
            size_t index = first + (size_t)__builtin_ctz(present);
            if (index >= count || packed == end)
                return false;
            unsigned head = *packed;
            if (head >= FIRST_REPEAT)
                words[index] = history.repeats[*packed++ - FIRST_REPEAT];
            else if ((packed = get_word(packed, end, &words[index])))
                words[index] ^= history.bases[head >> LENGTH_BITS];
            else
                return false;
            remember(&history, words[index]);
        }
        first += groups * GROUP;
    }
    return true;
}

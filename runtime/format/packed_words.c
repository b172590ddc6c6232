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

/* Returns the end of what it has written. `history` is NULL for the quick form. */
LK_INLINE uint8_t *pack_word(uint64_t word, const struct history *history, uint8_t *out)
{
    if (history && history->repeats[repeat_place(word)] == word) {
        *out = (uint8_t)(FIRST_REPEAT + repeat_place(word));
        return out + 1;
    }
    unsigned base = history && (word ^ history->bases[base_place(word)]) < word ? base_place(word) : 0;
    word ^= history ? history->bases[base] : 0;
    uint64_t stored = htole64(word);
    uint8_t length = (uint8_t)(8 - __builtin_clzll(word | 1) / 8);
    *out = (uint8_t)(base << LENGTH_BITS | length);
    memcpy(out + 1, &stored, sizeof stored);
    return out + 1 + length;
}

LK_INLINE size_t pack(const uint64_t *words, size_t count, uint8_t *packed, struct history *history)
{
    uint8_t *out = packed, *end = packed;
    for (size_t first = 0; first < count; first += GROUP) {
        unsigned present =
            count - first >= GROUP ? present_among(words + first, GROUP) : present_among(words + first, count - first);
        *out++ = (uint8_t)present;
        for (; present; present &= present - 1) {
            uint64_t word = words[first + (size_t)__builtin_ctz(present)];
            end = out = pack_word(word, history, out);
            if (history)
                remember(history, word);
        }
    }
    return (size_t)(end - packed);
}

/* Returns how many of the bytes that are `left` it has used, or 0 if they are no word. */
LK_INLINE size_t unpack_word(const uint8_t *packed, size_t left, const struct history *history, uint64_t *word)
{
    size_t head = left ? *packed : 0;
    if (history && head >= FIRST_REPEAT) {
        *word = history->repeats[head - FIRST_REPEAT];
        return 1;
    }
    size_t base = history ? head >> LENGTH_BITS : 0, length = head - (base << LENGTH_BITS);
    if (length - 1 >= sizeof *word || length >= left)
        return 0;
    uint64_t stored = 0;
    if (left > sizeof stored)
        memcpy(&stored, packed + 1, sizeof stored);
    else
        memcpy(&stored, packed + 1, length);
    *word = (le64toh(stored) & (UINT64_MAX >> (64 - 8 * length))) ^ (history ? history->bases[base] : 0);
    return 1 + length;
}

LK_INLINE bool unpack(const uint8_t *packed, size_t size, uint64_t *words, size_t count, struct history *history)
{
    memset(words, 0, count * sizeof *words);
    const uint8_t *end = packed + size;
    for (size_t first = 0; packed < end; first += GROUP) {
        for (unsigned present = *packed++; present; present &= present - 1) {
            size_t index = first + (size_t)__builtin_ctz(present);
            size_t used = index < count ? unpack_word(packed, (size_t)(end - packed), history, &words[index]) : 0;
            if (!used)
                return false;
            if (history)
                remember(history, words[index]);
            packed += used;
        }
    }
    return true;
}

size_t lk_pack_words(const uint64_t *words, size_t count, uint8_t *packed)
{
    return pack(words, count, packed, NULL);
}

bool lk_unpack_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count)
{
    return unpack(packed, size, words, count, NULL);
}

size_t lk_pack_words_tightly(const uint64_t *words, size_t count, uint8_t *packed)
{
    return pack(words, count, packed, &(struct history){{0}, {0}});
}

bool lk_unpack_tight_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count)
{
    return unpack(packed, size, words, count, &(struct history){{0}, {0}});
}

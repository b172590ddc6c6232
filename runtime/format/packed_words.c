#include "format/packed_words.h"

#include "format/compiler.h"

#include <endian.h>
#include <string.h>

enum { GROUP = 8, SHARED_BITS_FROM = 32, RECENT_BITS = 3, LENGTH_BITS = 4 };

LK_INLINE unsigned recent_place(uint64_t word)
{
    return (uint32_t)(word >> SHARED_BITS_FROM) * 0x9e3779b9U >> (32 - RECENT_BITS);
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

LK_INLINE size_t pack(const uint64_t *words, size_t count, uint8_t *packed, bool is_tight)
{
    uint8_t *out = packed, *end = packed;
    uint64_t recent[1 << RECENT_BITS] = {0};
    for (size_t first = 0; first < count; first += GROUP) {
        unsigned present =
            count - first >= GROUP ? present_among(words + first, GROUP) : present_among(words + first, count - first);
        *out++ = (uint8_t)present;
        for (; present; present &= present - 1) {
            uint64_t word = words[first + (size_t)__builtin_ctz(present)];
            unsigned base = 0;
            if (is_tight && word >> SHARED_BITS_FROM) {
                unsigned place = recent_place(word);
                uint64_t difference = word ^ recent[place];
                recent[place] = word;
                base = difference < word ? 1 + place : 0;
                word = base ? difference : word;
            }
            uint64_t stored = htole64(word);
            uint8_t length = (uint8_t)(8 - __builtin_clzll(word | 1) / 8);
            *out = (uint8_t)(base << LENGTH_BITS | length);
            memcpy(out + 1, &stored, sizeof stored);
            end = out += 1 + length;
        }
    }
    return (size_t)(end - packed);
}

LK_INLINE bool unpack(const uint8_t *packed, size_t size, uint64_t *words, size_t count, bool is_tight)
{
    memset(words, 0, count * sizeof *words);
    const uint8_t *end = packed + size;
    uint64_t recent[1 + (1 << RECENT_BITS)] = {0};
    for (size_t first = 0; packed < end; first += GROUP) {
        for (unsigned present = *packed++; present; present &= present - 1) {
            size_t index = first + (size_t)__builtin_ctz(present), left = (size_t)(end - packed);
            size_t head = left ? *packed : 0, base = is_tight ? head >> LENGTH_BITS : 0,
                   length = head - (base << LENGTH_BITS);
            if (index >= count || length - 1 >= sizeof *words || length >= left || base > 1 << RECENT_BITS)
                return false;
            uint64_t stored = 0;
            if (left > sizeof stored)
                memcpy(&stored, packed + 1, sizeof stored);
            else
                memcpy(&stored, packed + 1, length);
            uint64_t word = words[index] = (le64toh(stored) & (UINT64_MAX >> (64 - 8 * length))) ^ recent[base];
            if (is_tight && word >> SHARED_BITS_FROM)
                recent[1 + recent_place(word)] = word;
            packed += 1 + length;
        }
    }
    return true;
}

size_t lk_pack_words(const uint64_t *words, size_t count, uint8_t *packed)
{
    return pack(words, count, packed, false);
}

bool lk_unpack_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count)
{
    return unpack(packed, size, words, count, false);
}

size_t lk_pack_words_tightly(const uint64_t *words, size_t count, uint8_t *packed)
{
    return pack(words, count, packed, true);
}

bool lk_unpack_tight_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count)
{
    return unpack(packed, size, words, count, true);
}

/*
 * A short form of 64-bit words, most of which are zero or small. For each group of eight words there is a byte with a
 * bit for each word that is not zero; each such word follows as its length and its low bytes. Zeros at the end are left
 * out. Large words are addresses and ticks, which share their high bytes with others of their kind. If the high half of
 * the length's byte is 1, the low bytes are to be xor-ed with the latest word of over 32 bits.
 *
 * The tight form is slower, and is for whole extents. Both sides remember more of the recent words:
 * - Threads repeat each other's words. A byte from 144 on stands for a whole word, which has its place by a hash.
 * - Below 144, a high half that is not 0 is 1 + the place of a large word, by a hash of its high bytes.
 * - Where a group's byte is 0, the next byte is the number of groups that are all zeros.
 */
#ifndef LK_FORMAT_PACKED_WORDS_H
#define LK_FORMAT_PACKED_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* The room that lk_pack_words needs for `count` words. It may write beyond the size that it returns. */
#define LK_PACKED_CAPACITY(count) ((count)*9 + (count) / 8 + 1)

/* Returns the size of the packed form. */
size_t lk_pack_words(const uint64_t *words, size_t count, uint8_t *packed);

/* Sets all `count` words. Returns false if `packed` is not the form of at most that many. */
bool lk_unpack_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count);

/* Returns the size of the tight form, and stores it if it fits the `capacity` of `packed`. */
size_t lk_pack_words_tightly(const uint64_t *words, size_t count, uint8_t *packed, size_t capacity);

/* `words` must be zeroed. Only the others are written, so that pages of zeros take no memory. */
bool lk_unpack_tight_words(const uint8_t *packed, size_t size, uint64_t *words, size_t count);

#endif

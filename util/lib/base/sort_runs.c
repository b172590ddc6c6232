/*
 * A block is a header, the first record, a width for each word of a record, and then a column for each word. A column
 * holds only the `width` low bytes of each record's word; the higher bytes are those of the first record.
 */
#include "base/sort_runs.h"

#include <endian.h>
#include <string.h>

#if __GNUC__ >= 8
#define UNROLLED _Pragma("GCC unroll 8")
#else
#define UNROLLED
#endif
#define INLINE static inline __attribute__((always_inline))

/* Trace records have this many words. pack is compiled once more for that constant, so that its loops unroll. */
enum { USUAL_WORDS = 8 };

struct block_header {
    uint32_t size, count;
};

struct lk_sorted_run lk_run_begin(const struct lk_record_sorter *sorter)
{
    uint64_t size = lk_spill_size(&sorter->spill);
    return (struct lk_sorted_run){&sorter->spill, .at = size, .end = size};
}

/* Each value is stored as 8 bytes that the next one partly overwrites, so `out` needs 8 spare bytes. */
INLINE uint8_t *pack(uint8_t *out, lk_record_word *const *records, size_t count, size_t words)
{
    uint64_t differing[LK_MAX_RECORD_WORDS];
    memset(differing, 0, words * 8);
    for (size_t i = 1; i < count; i++) {
        UNROLLED
        for (size_t word = 0; word < words; word++)
            differing[word] |= records[i][word] ^ records[0][word];
    }
    uint8_t *widths = mempcpy(out, records[0], words * 8);
    out = widths + words;
    for (size_t word = 0; word < words; word++) {
        size_t width = differing[word] ? 8 - (size_t)__builtin_clzll(differing[word]) / 8 : 0,
               stored = width ? count : 0;
        widths[word] = (uint8_t)width;
        UNROLLED
        for (size_t i = 0; i < stored; i++, out += width)
            memcpy(out, &(uint64_t){htole64(records[i][word])}, 8);
    }
    return out;
}

static void unpack(const uint8_t *in, lk_record_word *restrict records, size_t count, size_t words)
{
    memcpy(records, in, words * 8);
    for (size_t done = 1; done < count; done *= 2)
        memcpy(records + done * words, records, MIN(done, count - done) * words * 8);
    const uint8_t *widths = in + words * 8;
    in = widths + words;
    for (size_t word = 0; word < words; word++) {
        size_t width = widths[word];
        if (!width)
            continue;
        uint64_t mask = UINT64_MAX >> (64 - 8 * width), high = records[word] & ~mask, low;
        UNROLLED
        for (size_t i = 0; i < count; i++, in += width) {
            memcpy(&low, in, sizeof low);
            records[i * words + word] = high | (le64toh(low) & mask);
        }
    }
}

void lk_run_append(struct lk_record_sorter *sorter, struct lk_sorted_run *run, lk_record_word *const *records,
                   size_t total)
{
    size_t words = sorter->words;
    for (size_t count; total && sorter->status == LEKHA_OK; records += count, total -= count) {
        count = MIN(total, lk_block_capacity(words));
        uint8_t *start = lk_spill_reserve(&sorter->spill, (count + 4) * words * 8, sorter->max_packed, sorter->error);
        if (!start) {
            sorter->status = sorter->error->status;
            return;
        }
        uint8_t *body = start + sizeof(struct block_header);
        uint8_t *end =
            words == USUAL_WORDS ? pack(body, records, count, USUAL_WORDS) : pack(body, records, count, words);
        struct block_header header = {(uint32_t)(end - start), (uint32_t)count};
        memcpy(start, &header, sizeof header);
        if (run->at == run->end) {
            run->first_key = records[0][0];
            run->block_size = header.size;
        }
        run->end += header.size;
        sorter->spill.memory.size += header.size;
    }
}

/* The next block's header is read along with this block, so that a block costs one system call. */
size_t lk_run_read(struct lk_sorted_reader *reader, struct lk_sorted_run *run, lk_record_word *records)
{
    if (run->at == run->end || reader->status != LEKHA_OK)
        return 0;

    struct block_header header;
    size_t size = MIN(run->block_size + sizeof header, run->end - run->at);
    uint8_t *block = lk_buffer_room(&reader->packed, size + 8);
    reader->status =
        block ? lk_spill_read(run->spill, run->at, block, size, reader->error) : lk_no_memory(reader->error);
    if (reader->status != LEKHA_OK)
        return 0;
    memcpy(&header, block, sizeof header);

    unpack(block + sizeof header, records, header.count, reader->words);
    if ((run->at += header.size) < run->end)
        memcpy(&run->block_size, block + header.size, sizeof run->block_size);
    return header.count;
}

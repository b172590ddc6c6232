#include "trace/blocks.h"

#include <endian.h>
#include <string.h>
#include <sys/param.h>

enum { MAX_BLOCK_BYTES = sizeof(struct lk_block_header) + sizeof(struct lk_event[LK_BLOCK_EVENTS]) };

typedef uint64_t __attribute__((may_alias)) word;
typedef uint64_t __attribute__((may_alias, vector_size(16), aligned(8))) word_pair;

static struct lk_block_header survey(const struct lk_event *const *events, size_t count)
{
    struct lk_block_header header = {.count = count};
    word_pair first[LK_EVENT_WORDS / 2], differing[LK_EVENT_WORDS / 2] = {0};
    memcpy(first, events[0], sizeof first);
    for (size_t i = 1; i < count; i++) {
#pragma GCC unroll 4
        for (int pair = 0; pair < LK_EVENT_WORDS / 2; pair++)
            differing[pair] |= ((const word_pair *)events[i])[pair] ^ first[pair];
    }
#pragma GCC unroll 8
    for (int column = 0; column < LK_EVENT_WORDS; column++) {
        uint64_t bits = differing[column / 2][column % 2];
        header.widths[column] = bits ? 8 - __builtin_clzll(bits) / 8 : 0;
    }
    memcpy(header.first, events[0], sizeof header.first);
    return header;
}

enum lekha_status lk_blocks_add(struct lk_tape *tape, const struct lk_event *const *events, size_t count,
                                struct lk_error *error)
{
    const struct lk_block_header header = survey(events, count);
    uint8_t *start = lk_tape_room(tape, MAX_BLOCK_BYTES + sizeof(word), error);
    if (!start)
        return error->status;
    uint8_t *out = mempcpy(start, &header, sizeof header);
    for (int column = 0; column < LK_EVENT_WORDS; column++) {
        size_t width = header.widths[column], stored = width ? count : 0;
#pragma GCC unroll 8
        for (size_t i = 0; i < stored; i++, out += width)
            memcpy(out, &(uint64_t){htole64(((const word *)events[i])[column])}, sizeof(word));
    }
    tape->tail.size += (size_t)(out - start);
    return LEKHA_OK;
}

static void unpack(const struct lk_block_header *header, const uint8_t *in, uint64_t origin, struct lk_event *events)
{
    size_t count = header->count;
    const struct lk_event first = *(const struct lk_event *)header->first;
    for (size_t i = 0; i < count; i++)
        events[i] = first;
    for (int column = 0; column < LK_EVENT_WORDS; column++) {
        size_t width = header->widths[column];
        if (column && !width)
            continue;
        uint64_t mask = width ? UINT64_MAX >> (64 - 8 * width) : 0, low;
        uint64_t common = (header->first[column] & ~mask) - (column ? 0 : origin);
        word *out = (word *)events + column;
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++, in += width) {
            memcpy(&low, in, sizeof low);
            out[i * LK_EVENT_WORDS] = common + (le64toh(low) & mask);
        }
    }
}

enum lekha_status lk_blocks_read(struct lk_block_reader *reader, struct lk_event events[LK_BLOCK_EVENTS], size_t *count,
                                 struct lk_error *error)
{
    struct lk_block_header *header = &reader->ahead;
    uint8_t packed[MAX_BLOCK_BYTES];
    *count = 0;
    if (reader->at == reader->end)
        return LEKHA_OK;
    if (!header->count && lk_tape_read(reader->tape, reader->at, header, sizeof *header, error) != LEKHA_OK)
        return error->status;
    uint64_t at = reader->at + sizeof *header, size = 0;
    for (int column = 0; column < LK_EVENT_WORDS; column++)
        size += header->count * header->widths[column];
    if (lk_tape_read(reader->tape, at, packed, MIN(size + sizeof *header, reader->end - at), error) != LEKHA_OK)
        return error->status;
    unpack(header, packed, reader->origin, events);
    *count = header->count;
    if ((reader->at = at + size) < reader->end)
        memcpy(header, packed + size, sizeof *header);
    return LEKHA_OK;
}

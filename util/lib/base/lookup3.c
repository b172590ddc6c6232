#include "base/lookup3.h"

enum { BLOCK = 12 };

static uint32_t rotate(uint32_t word, unsigned bits)
{
    return word << bits | word >> (32 - bits);
}

static void add_block(uint32_t state[3], const uint8_t *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        state[i / 4] += (uint32_t)bytes[i] << (i % 4 * 8);
}

uint32_t lk_lookup3(const void *bytes, size_t size, uint32_t seed)
{
    static const unsigned mixing[] = {4, 6, 8, 16, 19, 4}, ending[] = {14, 11, 25, 16, 4, 14, 24};
    uint32_t start = 0xdeadbeef + (uint32_t)size + seed, state[3] = {start, start, start};
    const uint8_t *next = bytes;
    if (!size)
        return start;
    for (; size > BLOCK; size -= BLOCK, next += BLOCK) {
        add_block(state, next, BLOCK);
        for (size_t i = 0; i < sizeof mixing / sizeof *mixing; i++) {
            uint32_t *other = &state[(i + 2) % 3];
            state[i % 3] = (state[i % 3] - *other) ^ rotate(*other, mixing[i]);
            *other += state[(i + 1) % 3];
        }
    }
    add_block(state, next, size);
    for (size_t i = 0; i < sizeof ending / sizeof *ending; i++) {
        uint32_t other = state[(i + 1) % 3];
        state[(i + 2) % 3] = (state[(i + 2) % 3] ^ other) - rotate(other, ending[i]);
    }
    return state[2];
}

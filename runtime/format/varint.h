/* LEB128 integers, and the zigzag mapping that keeps small negative numbers short. */
#ifndef LK_FORMAT_VARINT_H
#define LK_FORMAT_VARINT_H

#include <stddef.h>
#include <stdint.h>

enum { LK_VARINT_MAX = 10 };

static inline uint64_t lk_zigzag(uint64_t value)
{
    return (value << 1) ^ (0 - (value >> 63));
}

static inline uint64_t lk_unzigzag(uint64_t code)
{
    return (code >> 1) ^ (0 - (code & 1));
}

/* Needs room for LK_VARINT_MAX bytes. Returns the end of what it wrote. */
static inline uint8_t *lk_varint_put(uint8_t *out, uint64_t value)
{
    for (; value >= 0x80; value >>= 7)
        *out++ = (uint8_t)(value | 0x80);
    *out++ = (uint8_t)value;
    return out;
}

/* Bytes being parsed. A read past the end yields zeros and sets `overrun`, so that one check can follow many reads. */
struct lk_cursor {
    const uint8_t *at, *end;
    _Bool overrun;
};

static inline uint64_t lk_varint_take(struct lk_cursor *in)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 64 && in->at < in->end; shift += 7) {
        uint8_t byte = *in->at++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
    in->overrun = 1;
    return 0;
}

/* Steps over `size` bytes and returns the first, or NULL if there are fewer. */
static inline const uint8_t *lk_bytes_take(struct lk_cursor *in, uint64_t size)
{
    if (size > (uint64_t)(in->end - in->at)) {
        in->overrun = 1;
        return NULL;
    }
    in->at += size;
    return in->at - size;
}

#endif

#include "format/hash.h"

#include <endian.h>
#include <string.h>

struct state {
    uint64_t a, b, c;
};

static inline void round_of_mix(struct state *s, unsigned x, unsigned y, unsigned z)
{
    s->a = (s->a - s->b - s->c) ^ (s->c >> x);
    s->b = (s->b - s->c - s->a) ^ (s->a << y);
    s->c = (s->c - s->a - s->b) ^ (s->b >> z);
}

static inline void absorb(struct state *s, uint64_t a, uint64_t b, uint64_t c)
{
    s->a += a;
    s->b += b;
    s->c += c;
    round_of_mix(s, 43, 9, 8);
    round_of_mix(s, 38, 23, 5);
    round_of_mix(s, 35, 49, 11);
    round_of_mix(s, 12, 18, 22);
}

uint64_t lk_hash(const void *bytes, size_t size, uint64_t seed)
{
    struct state s = {seed, seed, 0x9e3779b97f4a7c13};
    const uint8_t *at = bytes;
    uint64_t words[3];
    size_t left = size;
    for (; left >= sizeof words; left -= sizeof words, at += sizeof words) {
        memcpy(words, at, sizeof words);
        absorb(&s, le64toh(words[0]), le64toh(words[1]), le64toh(words[2]));
    }
    memset(words, 0, sizeof words);
    memcpy(words, at, left);
    absorb(&s, le64toh(words[0]), le64toh(words[1]), (le64toh(words[2]) << 8) + size);
    return s.c;
}

uint64_t lk_name_id(const char *name)
{
    return lk_hash(name, strlen(name), 0);
}

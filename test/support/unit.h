/* cmocka with the headers that it needs first, and a seeded source of random numbers. */
#ifndef LK_TEST_UNIT_H
#define LK_TEST_UNIT_H

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>

#include <cmocka.h>

#define TEST(name) static void name(void **state __attribute__((unused)))

/* Like assert_true, but the static analyser knows that a failure does not return. */
#define REQUIRE(condition) ((condition) ? (void)0 : (_assert_true(0, #condition, __FILE__, __LINE__), abort()))

/* SplitMix64. */
static inline uint64_t random_word(uint64_t *seed)
{
    uint64_t word = *seed += 0x9e3779b97f4a7c15;
    word = (word ^ (word >> 30)) * 0xbf58476d1ce4e5b9;
    word = (word ^ (word >> 27)) * 0x94d049bb133111eb;
    return word ^ (word >> 31);
}

static inline uint64_t random_below(uint64_t *seed, uint64_t bound)
{
    return random_word(seed) % bound;
}

#endif

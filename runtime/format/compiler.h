/* Hints to the compiler. */
#ifndef LK_FORMAT_COMPILER_H
#define LK_FORMAT_COMPILER_H

#include <stdint.h>

#define LK_INLINE static inline __attribute__((always_inline))

/* gcc takes a plain hint for nine times in ten, so it would find a path that passes twenty such checks improbable. */
#if __GNUC__ >= 9 && !defined(__clang__)
#define LK_EXPECT(condition, value) __builtin_expect_with_probability(!!(condition), value, 0.995)
#else
#define LK_EXPECT(condition, value) __builtin_expect(!!(condition), value)
#endif
#define LK_LIKELY(condition) LK_EXPECT(condition, 1)
#define LK_UNLIKELY(condition) LK_EXPECT(condition, 0)

/*
 * For a zeroed variable of several KiB. The linker puts these after the small ones, which then share a few pages. Each
 * page that a process touches costs it a fault.
 */
#define LK_LARGE __attribute__((section(".bss.large")))

/* Before a loop of at most 16 rounds whose number is known when compiling. */
#if __GNUC__ >= 8 || defined(__clang__)
#define LK_UNROLL _Pragma("GCC unroll 16")
#else
#define LK_UNROLL
#endif

/* As MAX, but each argument is evaluated once. */
LK_INLINE uint64_t lk_max(uint64_t a, uint64_t b)
{
    return a > b ? a : b;
}

#endif

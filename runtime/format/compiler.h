/* Hints to the compiler. */
#ifndef LK_FORMAT_COMPILER_H
#define LK_FORMAT_COMPILER_H

#define LK_INLINE static inline __attribute__((always_inline))
#define LK_LIKELY(condition) __builtin_expect(!!(condition), 1)
#define LK_UNLIKELY(condition) __builtin_expect(!!(condition), 0)

/* Before a loop of at most 16 rounds whose number is known when compiling. */
#if __GNUC__ >= 8 || defined(__clang__)
#define LK_UNROLL _Pragma("GCC unroll 16")
#else
#define LK_UNROLL
#endif

#endif

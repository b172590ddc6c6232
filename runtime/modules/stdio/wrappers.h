/* The shapes of stream wrappers. */
#ifndef LK_MODULES_STDIO_WRAPPERS_H
#define LK_MODULES_STDIO_WRAPPERS_H

#include "modules/stdio/stream.h"

#include <stdarg.h>

/*
 * Runs `body`, which makes the real call and ends `call`, or else returns `passed_on`. The usual call has a variable of
 * its own, which the compiler can keep in registers.
 */
#define LK_WITH_STREAM(fp, locking, activity, size, passed_on, body)       \
    {                                                                      \
        struct lk_stream_call call;                                        \
        if (LK_LIKELY(lk_stream_begin_usual(&call, fp, activity, size))) { \
            body                                                           \
        }                                                                  \
    }                                                                      \
    struct lk_stream_call call;                                            \
    if (!lk_stream_begin(&call, fp, locking, activity, size))              \
        return passed_on;                                                  \
    body

/* `end` ends the call, and can use `call` and `result`. The body is also inlined_NAME, for LK_VARIADIC. */
#define LK_ON_STREAM(type, name, params, args, fp, locking, activity, size, end)                                 \
    LK_WRAPPER(type, name, params);                                                                              \
    LK_INLINE type inlined_##name params                                                                         \
    {                                                                                                            \
        size_t wanted = size;                                                                                    \
        LK_WITH_STREAM(fp, locking, activity, wanted, LK_REAL(name) args, type result = LK_REAL(name) args; end; \
                       return result;)                                                                           \
    }                                                                                                            \
    type lk_wrap_##name params                                                                                   \
    {                                                                                                            \
        return inlined_##name args;                                                                              \
    }

/* A function with "...", passed on to the v form of its own family, which finds them as `rest`. */
#define LK_VARIADIC(name, params, v_name, args) \
    LK_WRAPPER(int, name, params)               \
    {                                           \
        va_list rest;                           \
        va_start(rest, format);                 \
        int result = inlined_##v_name args;     \
        va_end(rest);                           \
        return result;                          \
    }

/* On POWER, a program with IEEE's long double calls printf as __printfieee128, and likewise the rest of its kin. */
#ifdef __powerpc64__
#define LK_FOR_IEEE128(wrappers) wrappers
#else
#define LK_FOR_IEEE128(wrappers)
#endif

/* For calls that count only if they moved something. */
LK_INLINE void lk_stream_end_reading(struct lk_stream_call *call, int64_t bytes)
{
    lk_stream_end_read(call, bytes > 0, bytes > 0 ? (uint64_t)bytes : 0);
}

LK_INLINE void lk_stream_end_writing(struct lk_stream_call *call, int64_t bytes)
{
    lk_stream_end_write(call, bytes > 0, bytes > 0 ? (uint64_t)bytes : 0);
}

#endif

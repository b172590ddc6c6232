/*
 * The runtime's own arithmetic must not show in the program's floating-point flags, nor spring the traps that it has
 * enabled. These registers are reached directly, since the functions of <fenv.h> are libm's.
 */
#ifndef LK_BASE_FLOAT_STATE_H
#define LK_BASE_FLOAT_STATE_H

#include <stdint.h>

struct lk_float_state {
#if defined(__x86_64__)
    uint32_t mxcsr;
#elif defined(__aarch64__)
    uint64_t control, status;
#else
    double fpscr;
#endif
};

static inline void lk_float_state_restore(const struct lk_float_state *state __attribute__((unused)))
{
#if defined(__x86_64__)
    __asm__ volatile("ldmxcsr %0" : : "m"(state->mxcsr) : "memory");
#elif defined(__aarch64__)
    if (state->control)
        __asm__ volatile("msr fpcr, %0" : : "r"(state->control) : "memory");
    __asm__ volatile("msr fpsr, %0" : : "r"(state->status) : "memory");
#elif defined(__powerpc64__)
    __asm__ volatile("mtfsf 0xff, %0" : : "d"(state->fpscr) : "memory");
#endif
}

/* Returns the thread's state, and switches off all traps. */
static inline struct lk_float_state lk_float_state_hold(void)
{
    struct lk_float_state state = {0};
#if defined(__x86_64__)
    enum { ALL_MASKED = 0x1f80 };
    __asm__ volatile("stmxcsr %0" : "=m"(state.mxcsr) : : "memory");
    if ((state.mxcsr & ALL_MASKED) != ALL_MASKED)
        lk_float_state_restore(&(struct lk_float_state){ALL_MASKED});
#elif defined(__aarch64__)
    __asm__ volatile("mrs %0, fpcr\n mrs %1, fpsr" : "=r"(state.control), "=r"(state.status) : : "memory");
    if (state.control)
        __asm__ volatile("msr fpcr, xzr" : : : "memory");
#elif defined(__powerpc64__)
    __asm__ volatile("mffs %0" : "=d"(state.fpscr) : : "memory");
    lk_float_state_restore(&(struct lk_float_state){0});
#endif
    return state;
}

/* Begins a block that computes with floating-point numbers. The state is put back on every way out of the block. */
#define LK_KEEP_FLOAT_STATE() \
    __attribute__((cleanup(lk_float_state_restore), unused)) struct lk_float_state kept_state = lk_float_state_hold()

#endif

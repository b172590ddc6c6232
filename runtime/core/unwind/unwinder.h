/*
 * Walking the calling thread's stack. It takes no lock, calls no allocator, loads no library and keeps errno. It reads
 * no address that may be unmapped, and needs about half a KiB of stack. docs/architecture.md says why it is our own.
 *
 *     struct lk_unwinding frame;
 *     for (lk_unwind_begin(&frame, unwinder); lk_unwind_step(&frame);)
 *         use frame.address and frame.place->binary;
 */
#ifndef LK_CORE_UNWIND_UNWINDER_H
#define LK_CORE_UNWIND_UNWINDER_H

#include "core/unwind/cfi.h"
#include "format/compiler.h"

/* What is known of a return address. */
struct lk_code_place {
    uintptr_t address;
    struct lk_binary *binary; /* NULL for generated code, and for an address that no call can have left. */
    struct lk_frame_rule rule;
};

/* What has been learnt from earlier stacks. One thread may use it at a time. A zeroed one is empty. */
struct lk_unwinder {
    struct lk_code_place *places; /* A cache. */
    uint32_t place_bits, misses;
    uint64_t unloads;
    uint64_t clearings; /* How often the cache has been emptied. */
    struct lk_binary *binaries;
    struct lk_code_place first_places[32];
};

enum { LK_MAX_WALK_WORDS = 48 };

/* All that the frames of a walk depend on, given the place in the code that began it. */
struct lk_walk {
    uintptr_t stack;
    uint64_t clearings;
    size_t word_count; /* Above LK_MAX_WALK_WORDS if they did not fit. */
    struct lk_stack_word {
        uintptr_t address, value;
    } words[LK_MAX_WALK_WORDS]; /* In the order in which they were read. */
};

struct lk_unwinding {
    uintptr_t address; /* Where the frame goes on. In one that a signal has interrupted, 1 more than that. */
    uintptr_t stack;   /* Its stack pointer. */
    uintptr_t live[LK_SAVED_REGISTERS];  /* The registers as the walk began. */
    uintptr_t saved[LK_SAVED_REGISTERS]; /* Where this frame's values of them are; 0 if that is unknown. */
    uintptr_t return_slot;               /* Where `address` was found. */
    const struct lk_code_place *place;   /* Valid until the next step. */
    struct lk_address_range readable;
    struct lk_unwinder *unwinder;
    struct lk_walk *noted; /* Or NULL. */
};

/* For lk_unwind_begin. */
void lk_unwind_prepare(struct lk_unwinding *frame, struct lk_unwinder *unwinder);

/* Starts at the frame of the calling function, which must not return before the walk ends. */
LK_INLINE void lk_unwind_begin(struct lk_unwinding *frame, struct lk_unwinder *unwinder)
{
#if defined(__x86_64__)
    __asm__ volatile("mov %%rsp, 8(%0)\n mov %%rbp, 16(%0)\n mov %%rbx, 24(%0)\n"
                     "lea 0(%%rip), %%rax\n mov %%rax, (%0)"
                     :
                     : "r"(frame)
                     : "rax", "memory");
#elif defined(__aarch64__)
    __asm__ volatile("mov x30, sp\n stp x30, x29, [%0, 8]\n adr x30, .\n str x30, [%0]"
                     :
                     : "r"(frame)
                     : "x30", "memory");
#elif defined(__powerpc64__)
    __asm__ volatile("std 1, 8(%0)\n std 31, 16(%0)\n bcl 20, 31, .+4\n mflr 0\n std 0, 0(%0)"
                     :
                     : "b"(frame)
                     : "r0", "lr", "memory");
#else
    frame->address = frame->stack = 0;
#endif
    lk_unwind_prepare(frame, unwinder);
}

/* Moves to the caller's frame. False at the end of the stack, or where it cannot be followed. */
bool lk_unwind_step(struct lk_unwinding *frame);

/* Before the first step: has the walk noted in `walk`. */
void lk_unwind_note(struct lk_unwinding *frame, struct lk_walk *walk);

/* Before the first step: whether the steps would give the same frames as in a noted walk. This is far quicker. */
bool lk_unwind_repeats(struct lk_unwinding *frame, const struct lk_walk *walk);

/* Whether the stack ends at this frame by design, as it does in _start. */
static inline bool lk_unwind_is_outermost(const struct lk_unwinding *frame)
{
    return frame->place->rule.bases[LK_RETURN_ADDRESS] == LK_UNDEFINED;
}

/* Call these around a dlclose, since another library may then get the same addresses. */
void lk_unloading_begins(void);
void lk_unloading_ends(void);

#endif

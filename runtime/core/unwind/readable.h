/* Telling which memory can be read, so that a damaged stack or a library that is being unloaded causes no fault. */
#ifndef LK_CORE_UNWIND_READABLE_H
#define LK_CORE_UNWIND_READABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { LK_SMALLEST_PAGE = 4096 };

struct lk_address_range {
    uintptr_t start, end;
};

static inline bool lk_range_holds(struct lk_address_range range, uintptr_t address)
{
    return address - range.start < range.end - range.start;
}

/* It costs a system call for each page. */
bool lk_is_readable(const void *address, size_t size);

/* A readable range around an aligned word of a stack, or an empty one. As a rule it needs no system call. */
struct lk_address_range lk_readable_stack_at(uintptr_t address);

/* Whether an aligned word of a stack can be read. `known` is an address that can, and is likely to be near. */
static inline bool lk_is_on_readable_stack(uintptr_t address, uintptr_t known)
{
    return (address ^ known) < LK_SMALLEST_PAGE || lk_range_holds(lk_readable_stack_at(address), address);
}

/*
 * Whether a word in a wrapper's frame still holds the complement of its own address, as it does until the call ends.
 * The frame may be on the stack of a coroutine that has since been freed.
 */
bool lk_canary_is_intact(const uintptr_t *canary);

#endif

/* Telling which memory can be read, so that a damaged stack or a library that is being unloaded causes no fault. */
#ifndef LK_CORE_UNWIND_READABLE_H
#define LK_CORE_UNWIND_READABLE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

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

#endif

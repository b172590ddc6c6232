/*
 * Reading an interpreter's objects without its lock. A thread's own frames stand still while it is in a call, with two
 * exceptions. A signal handler may find them half changed; and the main thread frees those of the others as it
 * finalises the interpreter. So the main thread checks each page before it reads it, and the others have the kernel
 * copy what they read.
 */
#ifndef LK_MODULES_PYTHON_MEMORY_H
#define LK_MODULES_PYTHON_MEMORY_H

#include "format/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* It serves one walk of the frames. */
struct lk_safe_memory {
    bool copies;
    bool goes_down;  /* Later reads are likely to be just below this one, as those of frames are. */
    bool has_failed; /* Set by a read of a bad address, which gives 0. */

    /* The latest range that can be read, and where. */
    uintptr_t start, size;
    const uint8_t *bytes;

    uintptr_t readable_pages[32];
    uint8_t copy[2048];
};

void lk_safe_memory_begin(struct lk_safe_memory *memory, bool copies, bool goes_down);

/* Makes that range hold `address`. False if it is bad. */
bool lk_safe_memory_seek(struct lk_safe_memory *memory, uintptr_t address);

/* A sanitizer must not judge these reads. They may be of freed memory, which is then told by its contents. */
__attribute__((no_sanitize_thread)) static inline uint8_t lk_safe_byte(struct lk_safe_memory *memory, uintptr_t address)
{
    if (LK_UNLIKELY(address - memory->start >= memory->size) && !lk_safe_memory_seek(memory, address))
        return 0;
    return ((const volatile uint8_t *)memory->bytes)[address - memory->start];
}

/* A little-endian number of `size` bytes. */
uint64_t lk_safe_number(struct lk_safe_memory *memory, uintptr_t address, size_t size);

LK_INLINE uintptr_t lk_safe_word(struct lk_safe_memory *memory, uintptr_t address)
{
    return lk_safe_number(memory, address, sizeof(uintptr_t));
}

#endif

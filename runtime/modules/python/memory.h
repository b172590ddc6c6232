/*
 * Reading an interpreter's objects without its lock. A thread's own frames stand still while it is in a call, with two
 * exceptions. A signal handler may find them half changed; and the main thread frees those of the others as it
 * finalises the interpreter. So the main thread checks each page before it first reads it, and afresh in a handler.
 * The others have the kernel copy whatever may be freed. Only the interpreter's static data need neither, as they stay
 * mapped while it is on the stack.
 */
#ifndef LK_MODULES_PYTHON_MEMORY_H
#define LK_MODULES_PYTHON_MEMORY_H

#include "core/unwind/readable.h"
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

    uint8_t copy[2048];

    /* These are kept from walk to walk. */
    struct lk_address_range static_data; /* It may be empty. */
    uintptr_t readable_pages[128];
};

/* A handler may meet a stale pointer, whose page may have been unmapped since it was checked. */
void lk_safe_memory_begin(struct lk_safe_memory *memory, bool copies, bool goes_down, bool is_in_handler);

/* Makes that range hold `address`. False if it is bad. */
bool lk_safe_memory_seek(struct lk_safe_memory *memory, uintptr_t address);

/* A sanitizer must not judge these reads. They may be of freed memory, which is then told by its contents. */
__attribute__((no_sanitize_thread)) static inline uint8_t lk_safe_byte(struct lk_safe_memory *memory, uintptr_t address)
{
    if (LK_UNLIKELY(address - memory->start >= memory->size) && !lk_safe_memory_seek(memory, address))
        return 0;
    return ((const volatile uint8_t *)memory->bytes)[address - memory->start];
}

/* As lk_safe_number, for a number that may reach past the end of the latest range. */
uint64_t lk_safe_number_by_bytes(struct lk_safe_memory *memory, uintptr_t address, size_t size);

/* A little-endian number of 1 to 8 bytes. */
__attribute__((no_sanitize_thread)) static inline uint64_t lk_safe_number(struct lk_safe_memory *memory,
                                                                          uintptr_t address, size_t size)
{
    uint64_t word;
    if (LK_UNLIKELY(address - memory->start >= memory->size) && !lk_safe_memory_seek(memory, address))
        return 0;
    uintptr_t at = address - memory->start;
    if (LK_UNLIKELY(memory->size - at < sizeof word))
        return lk_safe_number_by_bytes(memory, address, size);
    __builtin_memcpy(&word, memory->bytes + at, sizeof word);
    return word & UINT64_MAX >> 8 * (sizeof word - size);
}

LK_INLINE uintptr_t lk_safe_word(struct lk_safe_memory *memory, uintptr_t address)
{
    return lk_safe_number(memory, address, sizeof(uintptr_t));
}

#endif

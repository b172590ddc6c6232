#ifndef LK_BASE_PAGES_H
#define LK_BASE_PAGES_H

#include <malloc.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { LK_HUGE_PAGE = 2 << 20 };

/*
 * For a block of malloc's with megabytes that will soon be filled: one huge page costs far less than 512 faults. The
 * advice covers all pages that the block touches, since realloc must copy a mapping that is advised only in part.
 */
static inline void lk_prefer_huge_pages(void *block)
{
    size_t lead = (uintptr_t)block % (size_t)getpagesize();
    madvise((char *)block - lead, lead + malloc_usable_size(block), MADV_HUGEPAGE);
}

/* Like malloc, for such a block. */
static inline void *lk_alloc_huge(size_t size)
{
    void *bytes = aligned_alloc(LK_HUGE_PAGE, roundup(size, LK_HUGE_PAGE));
    if (bytes)
        lk_prefer_huge_pages(bytes);
    return bytes;
}

#endif

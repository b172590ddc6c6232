#ifndef LK_BASE_PAGES_H
#define LK_BASE_PAGES_H

#include <stdlib.h>
#include <sys/mman.h>
#include <sys/param.h>

enum { LK_HUGE_PAGE = 2 << 20 };

/* Like malloc, for megabytes that will soon be filled: one huge page costs far less than 512 faults. */
static inline void *lk_alloc_huge(size_t size)
{
    void *bytes = aligned_alloc(LK_HUGE_PAGE, roundup(size, LK_HUGE_PAGE));
    if (bytes)
        madvise(bytes, size, MADV_HUGEPAGE);
    return bytes;
}

#endif

/* Following the offset of a description, and asking the kernel only when something else may have moved it. */
#ifndef LK_CORE_FILES_OFFSETS_H
#define LK_CORE_FILES_OFFSETS_H

#include "core/files/descriptors.h"

LK_INLINE bool lk_offset_is_known(const struct lk_description *description)
{
    return LK_LIKELY(!LK_LOAD_RELAXED(description->is_moved_unseen)) &&
           LK_LIKELY(LK_LOAD_RELAXED(description->lending) == LK_LOAD_RELAXED(lk_descriptors.lending));
}

/* Notes that the program moves the offset itself. Once a stream does too, neither side knows it. */
LK_INLINE struct lk_description *lk_use_raw(struct lk_description *description)
{
    if (LK_UNLIKELY(!LK_LOAD_RELAXED(description->is_used_raw))) {
        LK_STORE_RELAXED(description->is_used_raw, true);
        if (LK_LOAD_RELAXED(description->is_streamed))
            LK_STORE_RELAXED(description->is_moved_unseen, true);
    }
    return description;
}

/* Notes that a stream moves the offset. */
LK_INLINE void lk_use_streamed(struct lk_description *description)
{
    if (LK_UNLIKELY(!LK_LOAD_RELAXED(description->is_streamed))) {
        LK_STORE_RELAXED(description->is_streamed, true);
        if (LK_LOAD_RELAXED(description->is_used_raw))
            LK_STORE_RELAXED(description->is_moved_unseen, true);
    }
}

int64_t lk_offset_from_kernel(struct lk_description *description, int fd, int64_t moved);

/* Where a transfer at the cursor began, given that it has just moved `moved` bytes. */
LK_INLINE int64_t lk_offset_advance(struct lk_description *description, int fd, int64_t moved)
{
    if (LK_UNLIKELY(!lk_offset_is_known(description) || description->appends))
        return lk_offset_from_kernel(description, fd, moved);
#ifdef __x86_64__
    /* One instruction is safe from a signal handler. Only other threads need the lock, which waits for every store. */
    if (LK_LIKELY(!LK_LOAD_RELAXED(lk_process.has_threads))) {
        __asm__("xaddq %0, %1" : "+r"(moved), "+m"(description->offset) : : "cc");
        return moved;
    }
#endif
    return __atomic_fetch_add(&description->offset, moved, __ATOMIC_RELAXED);
}

/* The size of the open file; -1 if it has none. */
int64_t lk_descriptor_size(int fd);

#endif

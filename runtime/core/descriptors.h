/* From a descriptor to its open file description, which owns the offset, and so to the file. */
#ifndef LK_CORE_DESCRIPTORS_H
#define LK_CORE_DESCRIPTORS_H

#include "core/files.h"

/* Never freed, only reused: a call on another thread may still hold one whose descriptor has been closed. */
struct __attribute__((aligned(64))) lk_description {
    struct lk_file *file;
    int64_t offset;
    int64_t last_byte[2]; /* By enum lekha_operation. */
    uint64_t opened;      /* In ticks. */
    struct lk_description *next_free;
    uint32_t references;
    uint32_t lending; /* While this is lk_descriptors.lending, no child can have moved the offset. */
    bool appends;
    bool is_moved_unseen; /* By other processes, or by libc for a stream: the kernel must be asked for the offset. */
    bool is_streamed;     /* A stream has moved data through it. */
    bool is_used_raw;     /* The program has read, written or sought through the descriptor. */
};

struct lk_slot {
    struct lk_description *description, *spare;
    struct lk_stream *streams;
};

enum { LK_LEAF_SLOTS = 256, LK_LEAVES = 16384 };

struct lk_descriptors {
    uint32_t lending; /* Rises whenever a child gets our descriptors. */
    int32_t children; /* Started and not yet waited for. */
    uint32_t leaves_used;
    struct lk_description *free;
    struct lk_slot *leaves[LK_LEAVES];
};

#pragma GCC visibility push(hidden)
extern struct lk_descriptors lk_descriptors;
#pragma GCC visibility pop

/* NULL if the table has no place for `fd` yet. */
LK_INLINE struct lk_slot *lk_slot_of(int fd)
{
    struct lk_slot *leaf =
        (unsigned)fd < LK_LEAVES * LK_LEAF_SLOTS ? lk_descriptors.leaves[(unsigned)fd / LK_LEAF_SLOTS] : NULL;
    return leaf ? &leaf[(unsigned)fd % LK_LEAF_SLOTS] : NULL;
}

/* What the table holds for `fd`, or NULL. Call it only if lk_tracks_descriptors. */
LK_INLINE struct lk_description *lk_description_known(int fd)
{
    struct lk_slot *slot = lk_slot_of(fd);
    return slot ? __atomic_load_n(&slot->description, __ATOMIC_ACQUIRE) : NULL;
}

struct lk_description *lk_description_adopt(int fd);

/* NULL if `fd` is not open or nothing is recorded. One that we did not see being opened is adopted. */
LK_INLINE struct lk_description *lk_description_of(int fd)
{
    struct lk_description *description = lk_is_attached() ? lk_description_known(fd) : NULL;
    return LK_LIKELY(description) ? description : lk_description_adopt(fd);
}

/* Gives `fd` a fresh description at offset 0, and returns it; NULL if it cannot be kept. */
struct lk_description *lk_descriptor_open(int fd, struct lk_file *file, int flags, uint64_t now);

/* Makes `fd` share a description; with NULL, forgets it. Do the latter before a close, while the number is still ours.
 */
void lk_descriptor_bind(int fd, struct lk_description *description);

void lk_descriptors_forget(unsigned first, unsigned last);

/* Call these before a child starts, and after it has been waited for. */
void lk_descriptors_lend(void);
void lk_descriptors_return(void);

LK_INLINE bool lk_offset_is_known(const struct lk_description *description)
{
    return !LK_LOAD_RELAXED(description->is_moved_unseen) &&
           LK_LOAD_RELAXED(description->lending) == LK_LOAD_RELAXED(lk_descriptors.lending);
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

/* And the other way round. */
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
    return __atomic_fetch_add(&description->offset, moved, __ATOMIC_RELAXED);
}

/* The size of the open file; -1 if it has none. */
int64_t lk_descriptor_size(int fd);

void lk_descriptors_reset(void);

#endif

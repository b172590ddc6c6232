/* Extents of the spool, and the objects in them. The caller keeps its threads from taking extents at the same time. */
#ifndef LK_JOB_EXTENT_H
#define LK_JOB_EXTENT_H

#include "job/room.h"

struct lk_extent_request {
    uint64_t image, sequence;
    size_t size, least_size; /* Multiples of the page size. The second is taken when room is short. */
    enum lk_need need;       /* Rises, as far as `last_need`, to the first for which there is room. */
    enum lk_need last_need;
};

/*
 * Maps and publishes a zeroed extent; NULL if there is no room. Its storage is reserved, so a full disk cannot fault a
 * later store. Once it is unmapped, or the process has ended, another process may archive it.
 */
struct lk_spool_extent *lk_extent_take(struct lk_run *run, struct lk_extent_request *request);

/* Fills the head of a zeroed extent, and makes it visible to readers with that magic. */
void lk_extent_publish(struct lk_spool_extent *extent, struct lk_spool_extent head, uint64_t magic);

/* A zeroed object of `size` bytes, header included; NULL if the extent is full. Lock-free. */
void *lk_extent_alloc(struct lk_spool_extent *extent, size_t size);

#endif

/* The archive: packed copies of the extents of ended processes. */
#ifndef LK_JOB_ARCHIVE_H
#define LK_JOB_ARCHIVE_H

#include "job/room.h"

enum lk_archiving { LK_ARCHIVED, LK_ARCHIVE_FULL, LK_NOT_WORTH_PACKING };

/*
 * Appends a packed copy of an extent of `size` bytes, which nothing may write to any more, and then marks the extent
 * vacant and zeroes the rest of it. If the caller is killed in between, readers find both and use one.
 */
enum lk_archiving lk_archive_extent(const struct lk_room *room, struct lk_spool_extent *extent, size_t size);

#endif

/* This process image's share of the spool. */
#ifndef LK_CORE_SPOOL_SPOOL_H
#define LK_CORE_SPOOL_SPOOL_H

#include "job/run.h"

/* How short of room the process is. It only ever rises. */
enum lk_pressure { LK_ROOM_FOR_FILES, LK_ROOM_FOR_FOLDERS, LK_ROOM_FOR_TOTALS };

enum { LK_LARGEST_OBJECT = 32 << 10 };

/*
 * Returns a zeroed object of `size` bytes, header included, valid until exit or exec; never free it. Publish it once it
 * is filled in. Returns NULL when no room is left; the caller counts the loss and carries on.
 */
void *lk_spool_alloc(size_t size);

/* The same for what keeps the totals exact. A little room is kept for it, should the process be able to map no more. */
void *lk_spool_alloc_from_reserve(size_t size);

/*
 * Returns an object that fills a new extent of `size` bytes, or NULL if a trace may not have that much. Releasing it
 * unmaps it: its contents stay in the spool, but its address may be used again.
 */
void *lk_spool_alloc_alone(size_t size);
void lk_spool_release(void *object);

enum lk_pressure lk_spool_pressure(void);

/* Adds a notice to the log. */
void lk_spool_notice(const char *kind, const char *text);

/* In the child of a fork, replaces the parent's extents with private copies, so that stale stores harm nothing. */
void lk_spool_detach(void);

/* Forgets the extents of the parent, if any, and returns the number of the new image. */
uint64_t lk_spool_reset(void);

#endif

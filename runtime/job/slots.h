/*
 * The slots of a spool list its small extents with their owners. Through them, the extents of ended processes are
 * packed away and reused. No process ever waits for another here, and each may be killed at any instruction.
 */
#ifndef LK_JOB_SLOTS_H
#define LK_JOB_SLOTS_H

#include "job/room.h"

/* The inode of this process's pid namespace; 0 if /proc does not tell. */
uint64_t lk_pid_namespace(void);

static inline uint64_t lk_slot_owner(uint64_t pid_namespace, int64_t pid)
{
    return pid_namespace << 32 | ((uint64_t)pid & LK_SLOT_PID_MASK);
}

/* Lists an extent that was just mapped through room->fd, if it is small enough and a slot is free. */
void lk_slots_add(const struct lk_room *room, uint64_t at, size_t size);

/* Each maps an extent that is zero but for its head, or returns NULL. A vacant extent needs storage again. */
struct lk_spool_extent *lk_slots_reuse_ended(const struct lk_room *room, size_t size);
struct lk_spool_extent *lk_slots_reuse_vacant(const struct lk_room *room, size_t size);

/* Whether more extents are in use than are worth keeping for the next processes. */
bool lk_slots_need_sweeping(const struct lk_spool_header *header);

/*
 * Archives the extents of a child that has just ended and of a few other ended processes, and frees their storage.
 * Call it within lk_with_private_descriptors.
 */
void lk_slots_sweep(struct lk_run *run, int64_t child);

/* Sets or clears LK_SLOT_LEFT or LK_SLOT_SHARED in this process's slots. */
void lk_slots_mark(const struct lk_run *run, struct lk_spool_header *header, uint64_t flag, bool is_set);

/* Whether another process that has not left still records in this file. */
enum lk_other_writers { LK_NO_OTHER_WRITER, LK_MAYBE_OTHER_WRITER, LK_OTHER_WRITER };
enum lk_other_writers lk_slots_other_writers(const struct lk_run *run, const struct lk_spool_header *header);

#endif

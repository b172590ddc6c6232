/* Fresh room at the end of the spool, and how much of it the run may have. */
#ifndef LK_JOB_ROOM_H
#define LK_JOB_ROOM_H

#include "job/run.h"

/* What room is wanted for. Each use may take more of the spool's share than those before it. */
enum lk_need { LK_NEED_TRACE, LK_NEED_FILES, LK_NEED_FOLDERS, LK_NEED_TOTALS };

/* The file stays at least this much longer than its extents, for processes that can no longer lengthen it. */
enum { LK_SPOOL_HEADROOM = 256 << 10 };

/* One visit to the spool, within lk_with_private_descriptors. */
struct lk_room {
    struct lk_run *run;
    struct lk_spool_header *header;
    int fd;              /* Negative if this process cannot open the spool. It can then use only the existing length. */
    uint64_t max_length; /* To which this process could lengthen the file. */
};

/* Opens the spool if it can, after restoring it if it was removed. */
struct lk_room lk_room_open(struct lk_run *run);
void lk_room_close(const struct lk_room *room);

/* Whether `size` more bytes may be taken for that need. */
bool lk_room_allows(const struct lk_room *room, size_t size, enum lk_need need);

/* Maps `size` fresh bytes, a multiple of the page size, with their storage reserved. NULL if there is no room. */
void *lk_room_take(const struct lk_room *room, size_t size, enum lk_need need, uint64_t *at);

/* The length that a spool with these limits should have when its extents reach `end`. */
uint64_t lk_room_length_for(const struct lk_spool_header *header, uint64_t end);

/* Lengthens the file, without taking storage, by as much as a process that can no longer open it is likely to need. */
void lk_room_lengthen_ahead(const struct lk_room *room);

#endif

/* Finds the annexes of a spool; runtime/job/annex.h says what they are. */
#ifndef LK_FORMATS_SPOOL_ANNEXES_H
#define LK_FORMATS_SPOOL_ANNEXES_H

#include "base/buffer.h"
#include "format/spool.h"

struct lk_annex {
    char *path;
    bool is_handed_over; /* It lies in the handover folder, and no process writes to it. */
};

/* Appends a struct lk_annex for each file that is an annex of the spool at `path`. False if memory ran out. */
bool lk_annexes_find(const char *path, const struct lk_spool_header *header, struct lk_buffer *annexes);

/* The same for the handover folder alone. */
bool lk_annexes_find_handed_over(const struct lk_spool_header *header, struct lk_buffer *annexes);

/* Opens an annex of that spool and reads its header; -1 if the path leads to anything else. */
int lk_annex_open(const char *path, int flags, const struct lk_spool_header *first, struct lk_spool_header *header);

void lk_annexes_free(struct lk_buffer *annexes);

#endif

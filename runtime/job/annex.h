/*
 * A program that cannot open its run's spool, because it runs as another user or in a container, records in a spool of
 * its own: an annex. The packer of the first spool reads the annexes with it. It finds those of other users in the
 * spool folders, and the rest in the handover folder, a hidden folder beside the log.
 */
#ifndef LK_JOB_ANNEX_H
#define LK_JOB_ANNEX_H

#include "job/run.h"

enum { LK_HANDOVER_PATH_SIZE = LK_SPOOL_PATH_MAX + 64 };

void lk_annex_handover_folder(const struct lk_spool_header *header, char path[LK_HANDOVER_PATH_SIZE]);

/* Gives a new spool its id and family. `inherited_error` is the -errno with which the inherited spool failed, or 0. */
void lk_annex_describe(struct lk_run *run, struct lk_spool_header *header, long inherited_error, bool is_roots);

/* Tells the packer to expect an annex from a program that is about to start. `error` is what opening the spool gave. */
void lk_annex_expect(struct lk_run *run, int error);

/* Whether an annex with these flags must be left where it is. It need not once its ranks are in the log. */
static inline bool lk_annex_is_left_for_root(uint32_t flags)
{
    return (flags & LK_SPOOL_LEFT_FOR_ROOT) && !(flags & LK_SPOOL_DELIVERED);
}

/* For the last member of an annex, open as `fd`. Returns false if the annex must be packed by itself. */
bool lk_annex_hand_over(struct lk_run *run, int fd);

#endif

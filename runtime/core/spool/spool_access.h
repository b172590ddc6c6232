/* What the runtime does so that this process, and the programs that it starts, keep reaching the spool. */
#ifndef LK_CORE_SPOOL_SPOOL_ACCESS_H
#define LK_CORE_SPOOL_SPOOL_ACCESS_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Call it before every exec and spawn, and before the new program's environment is made, since it may change
 * lk_run.variable. It restores a spool that was removed, and prepares for an annex if the spool is out of reach.
 */
void lk_spool_before_start(bool is_exec);

/* Whether the last such call found that the new program cannot join this spool. */
bool lk_spool_start_needs_annex(void);

/* The last step before an exec, and its undoing if that fails. */
void lk_spool_before_exec(void);
void lk_spool_after_failed_exec(void);

/* Call it before this process may lose the right to open or lengthen the spool. */
void lk_spool_expect_restrictions(void);

/* Call it before a clone, which may enter a container or go on sharing this process's memory. */
void lk_spool_before_clone(uint64_t flags);

/* Call it when a child has been reaped. */
void lk_spool_after_child(long pid);

#endif

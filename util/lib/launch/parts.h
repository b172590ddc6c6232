/* What lekha-pack does for an MPI launch. docs/mpi-io.md tells how the pieces fit. */
#ifndef LK_LAUNCH_PARTS_H
#define LK_LAUNCH_PARTS_H

#include "formats/spool/spool.h"
#include "launch/pack.h"

/*
 * Writes a file header and the chunks of the launch's ranks on this node to `path`, and notes in the spool's header
 * what they hold. The first part also describes the job. Fails if no rank here is recorded.
 */
enum lekha_status lk_part_write(const char *spool_path, const struct lk_part_plan *plan, bool is_first,
                                const char *path);

/* Completes the file that holds all nodes' parts, and makes it the log or joins it with that. The file goes. */
enum lekha_status lk_parts_seal(const char *spool_path, const char *path, lk_pack_listener *listener);

/*
 * Leaves a process behind that packs the spool if its members are all killed. It keeps standard error open until
 * shortly after `rank_pid` ends, so that a launcher which waits for that also waits for the log.
 */
enum lekha_status lk_pack_after_ranks(const char *spool_path, int rank_pid, lk_pack_listener *listener);

#endif

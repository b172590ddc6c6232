/* The steps that lekha-pack takes for an MPI launch. docs/mpi-io.md gives their order. */
#ifndef LK_LAUNCH_PARTS_H
#define LK_LAUNCH_PARTS_H

#include "formats/spool/spool.h"
#include "launch/pack.h"

/*
 * Writes a file header and the chunks of the launch's ranks on this node to `path`, and stores a digest of
 * them in the spool's header. The first part also describes the job. Fails if no rank here is recorded.
 */
enum lekha_status lk_part_write(const char *spool_path, const struct lk_part_plan *plan, bool is_first,
                                const char *path);

/* Completes the file that holds all nodes' parts, and delivers it to the log. Removes the file. */
enum lekha_status lk_parts_seal(const char *spool_path, const char *path, lk_pack_listener *listener);

/*
 * Leaves a process behind that packs the spool if its members are all killed. It keeps standard error open until
 * shortly after `rank_pid` ends, so that a launcher which waits for that also waits for the log.
 */
enum lekha_status lk_pack_after_ranks(const char *spool_path, int rank_pid, lk_pack_listener *listener);

#endif

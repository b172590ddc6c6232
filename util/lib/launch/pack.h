/* From a spool to its log. */
#ifndef LK_LAUNCH_PACK_H
#define LK_LAUNCH_PACK_H

#include "base/compress.h"
#include "formats/spool/spool.h"

/* Takes what the user should hear: a failure, or a notice of the log. `kind` is the notice's, or NULL. */
typedef void lk_pack_listener(const char *kind, const char *text);

/*
 * Writes the log that the spool names, joined with what other pieces of the run have written there, and then removes
 * the spool. Does nothing if the run still has members, or another packer was first, or root's will read this spool as
 * an annex. On failure the spool stays.
 */
enum lekha_status lk_pack(const char *spool_path, lk_pack_listener *listener);

/* Writes the log as the run stands, and leaves the spool. The caller must be a member, so no packer can overtake it. */
enum lekha_status lk_pack_snapshot(const char *spool_path, lk_pack_listener *listener);

/*
 * deliver.c: makes a piece of a run its log, or joins it with that. With `is_file`, the piece is a native log in the
 * same folder, which may be renamed. A failure is in piece->error.
 */
enum lekha_status lk_deliver(struct lekha_log *piece, const struct lk_spool_header *header, bool is_file,
                             lk_pack_listener *listener);

/* For a spool without a job: tidies up, and says so if no other node has written the log. */
void lk_deliver_nothing(const struct lk_spool_header *header, lk_pack_listener *listener);

enum lk_codec lk_pack_codec(const struct lk_spool_header *header);

/* parts.c: the steps that lekha-pack takes for an MPI launch. docs/reference/runtime.md gives their order. */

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

/* From a spool to its log. */
#ifndef LK_LAUNCH_PACK_H
#define LK_LAUNCH_PACK_H

#include "model/log.h"

/* Takes what the user should hear: a failure, or a notice of the log. `kind` is the notice's, or NULL. */
typedef void lk_pack_listener(const char *kind, const char *text);

/*
 * Writes the log that the spool names, joined with what other pieces of the run have written there, and then removes
 * the spool. Does nothing if the run still has members, or another packer was first. On failure the spool stays.
 */
enum lekha_status lk_pack(const char *spool_path, lk_pack_listener *listener);

/* Writes the log as the run stands, and leaves the spool. The caller must be a member, so that no packer overtakes it.
 */
enum lekha_status lk_pack_snapshot(const char *spool_path, lk_pack_listener *listener);

#endif

/* Finds the spool of a running job and keeps it open, since it is removed once the log is written. */
#ifndef LK_LAUNCH_WATCH_H
#define LK_LAUNCH_WATCH_H

#include "formats/spool/running.h"
#include "model/log.h"

/*
 * Sets *fd to the spool that `path` is, or holds as a folder, or that is to become the log `path`; to -1 if there is
 * none. Fails if there are several.
 */
enum lekha_status lk_watch_find(const char *path, int *fd, struct lk_error *error);

/* As lekha_open, for the spool as it is now. Messages name `path`. */
enum lekha_status lk_watch_open(int fd, const char *path, struct lekha_log **log);

#endif

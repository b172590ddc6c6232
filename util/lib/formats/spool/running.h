/* Finds the spools of the runs that are going on on this node. */
#ifndef LK_FORMATS_SPOOL_RUNNING_H
#define LK_FORMATS_SPOOL_RUNNING_H

#include "base/buffer.h"

struct lk_running_spool {
    char *path, *log_path;
    uint64_t id;      /* Of the run on this node. */
    int64_t start_ns; /* Since 1970. */
};

/*
 * Appends a struct lk_running_spool for each, the oldest first; false if memory ran out. It looks where this process's
 * own settings would put a spool. Anyone can put files there, so it takes only the user's own unless told otherwise.
 */
bool lk_list_running_spools(struct lk_buffer *spools, bool of_all_users);
void lk_running_spools_free(struct lk_buffer *spools);

/* Whether the run will write its log to `path`. The file need not exist. */
bool lk_will_write_log(const struct lk_running_spool *spool, const char *path);

/*
 * Opens the spool that holds what `path` will, if the file is missing or older than a run that will write it. Returns
 * -1 if the file itself is to be read. It is cheap enough to call for each of many inputs, and safe in any thread.
 */
int lk_open_spool_of_log(const char *path);

/* Opens a file that was listed, without following a link; -1 if it is gone. */
int lk_open_running_spool(const struct lk_running_spool *spool);

/* Whether any process of the spool's run is left on this node. */
bool lk_spool_has_members(int fd);

#endif

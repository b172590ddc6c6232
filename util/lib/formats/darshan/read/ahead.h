/* Unpacks modules on other threads, which touch nothing but the file and their own memory. */
#ifndef LK_FORMATS_DARSHAN_READ_AHEAD_H
#define LK_FORMATS_DARSHAN_READ_AHEAD_H

#include "formats/darshan/read/region.h"

/*
 * A command that will read all tables of this kind calls this first. Darshan logs that it opens then unpack their
 * large modules meanwhile, where threads can be started.
 */
void lk_darshan_read_ahead(enum lk_table_kind kind);

/* Starts those threads, once the log's parts are in place. */
void lk_ahead_start(struct lekha_log *log);

/* Waits for the region's thread, if it has one. Returns true if it proved intact, and is now checked and cached. */
bool lk_ahead_finish(struct lk_region *region);

#endif

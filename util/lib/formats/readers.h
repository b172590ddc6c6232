/* Every format that lekha_open knows. */
#ifndef LK_FORMATS_READERS_H
#define LK_FORMATS_READERS_H

#include "model/log.h"

/* The reader that claims an inspected file or folder, or NULL. */
const struct lk_reader *lk_reader_for(const struct lekha_log *log);

extern const struct lk_reader lk_native_reader;
extern const struct lk_reader lk_spool_reader;
extern const struct lk_reader lk_tau_reader;
extern const struct lk_reader lk_darshan3_reader;
extern const struct lk_reader lk_darshan2_reader; /* Versions 1.x too. */

/*
 * A Darshan log names hosts only in its traces and its APMPI module, which opening it therefore reads. A command that
 * needs no `processes.host` calls this first, and Darshan logs that it opens then leave that column absent.
 */
void lk_darshan_skip_hosts(void);

#endif

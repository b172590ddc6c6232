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
extern const struct lk_reader lk_darshan2_reader; /* Reads versions 1.x too. */

#endif

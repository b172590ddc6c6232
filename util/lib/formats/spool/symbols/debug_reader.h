/*
 * A child process that reads one file's debug information. libdw exits when memory runs out, needs a large stack, and
 * faults if a build cuts the file short. None of that may cost a job its log or its exit status.
 */
#ifndef LK_FORMATS_SPOOL_SYMBOLS_DEBUG_READER_H
#define LK_FORMATS_SPOOL_SYMBOLS_DEBUG_READER_H

#include "base/arena.h"
#include "formats/spool/symbols/symbols.h"

#include <sys/types.h>

/* A zeroed one has no child. */
struct lk_debug_reader {
    pid_t pid;
    int socket;
};

/* Returns NULL, or the reason why there is no child. */
const char *lk_debug_reader_start(struct lk_debug_reader *reader, int fd);

/* As lk_debug_info_find. Returns -1 if the child has failed, which is then stopped. */
int lk_debug_reader_find(struct lk_debug_reader *reader, uint64_t address, const char *symbol, struct lk_arena *texts,
                         struct lk_source_location locations[LK_MAX_INLINED]);

void lk_debug_reader_stop(struct lk_debug_reader *reader);

#endif

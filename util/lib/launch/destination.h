/* Chooses the file that a piece of a run goes into, by what is already there. docs/running.md has the rules. */
#ifndef LK_LAUNCH_DESTINATION_H
#define LK_LAUNCH_DESTINATION_H

#include "launch/provenance.h"

enum { LK_DESTINATION_PATH_SIZE = PATH_MAX + 64 };

struct lk_destination {
    char path[LK_DESTINATION_PATH_SIZE];
    bool exists;               /* The new log replaces a file. */
    struct lekha_log *earlier; /* What the run's other spools have already put there; or NULL. */
    bool has_piece;            /* The log there is final and holds the piece, so it must not be added again. */
    int64_t not_before_ns;     /* To be recorded in a new log, unless it is 0; see struct lk_provenance. */
    int alternative;           /* 0 for the requested name, and else the number of the name that is used instead. */
    const char *reason;        /* Why a new log does not get the requested name; or NULL. */
};

/*
 * Call it with the lock on `requested` held. `piece` describes the piece, and `header` is its spool's. The caller
 * closes destination->earlier. Fails if a log that may be this run's cannot be read just now.
 */
enum lekha_status lk_destination_choose(struct lk_destination *destination, const char *requested,
                                        const struct lk_provenance *piece, const struct lk_spool_header *header,
                                        struct lk_error *error);

/*
 * A log in Darshan's format cannot be added to without loss. So while more pieces may come, a native copy of it lies
 * beside it, at the path that this returns.
 */
char *lk_native_sidecar_path(const char *log_path, char path[LK_DESTINATION_PATH_SIZE + 32]);

#endif

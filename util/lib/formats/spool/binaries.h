/* Opening the program and its libraries, to give names to call sites and instrumented functions. */
#ifndef LK_FORMATS_SPOOL_BINARIES_H
#define LK_FORMATS_SPOOL_BINARIES_H

#include "base/map.h"
#include "formats/spool/spool.h"
#include "formats/spool/symbols/symbols.h"

/* The binaries that have been opened. Start with only the first field set. */
struct lk_binaries {
    const char *kind_of_address; /* For notices, such as "call sites". */
    struct lk_map symbols;       /* struct opened_binary, by path, identity and whether lines are wanted. */
    struct lk_map fingerprints;  /* const char *, by path: for look-ups that give no identity. */
    size_t open_count;
};

/*
 * Returns false if memory ran out, as the functions below do. *symbols is valid until the next call, and is NULL for a
 * binary that cannot be read. That gets a notice if `wants_lines`. `identity` is as for lk_symbols_open, and must last.
 */
bool lk_binaries_open(struct lekha_log *log, struct lk_binaries *binaries, int64_t job, const char *path,
                      const char *identity, bool wants_lines, struct lk_symbols **symbols);

/* The same with lines, given the id of a build id's name. */
bool lk_binaries_find(struct lekha_log *log, struct lk_binaries *binaries, int64_t job, const char *path,
                      uint64_t build_id, struct lk_symbols **symbols);

/* Call it after each look-up. It adds a notice if that found the debug information unreadable. `symbols` may be NULL.
 */
bool lk_binaries_check(struct lekha_log *log, const struct lk_binaries *binaries, int64_t job, const char *path,
                       struct lk_symbols *symbols);
void lk_binaries_close(struct lk_binaries *binaries);

/* Adds `text` to the names and sets *id to its id. If `text` is NULL, *id becomes the absent value. */
bool lk_spool_add_name(struct lk_catalog *catalog, const char *text, uint64_t *id);

/* Replaces the text of a name, and keeps its id. */
bool lk_spool_rename(struct lk_catalog *catalog, uint64_t id, const char *text);

#endif

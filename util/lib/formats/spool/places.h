/* What call sites and instrumented functions share in getting their names from the binaries. */
#ifndef LK_FORMATS_SPOOL_PLACES_H
#define LK_FORMATS_SPOOL_PLACES_H

#include "base/map.h"
#include "formats/spool/spool.h"
#include "formats/spool/symbols/symbols.h"

/* The programs and libraries that have been opened. Starts as {.what = "call sites"}, for the notices. */
struct lk_objects {
    const char *what;
    struct lk_map symbols; /* struct lk_symbols *, by path and build id; NULL for one that cannot be read. */
};

/* These give false if memory ran out. An object that cannot be read gets a notice, and *symbols is NULL. */
bool lk_objects_find(struct lekha_log *log, struct lk_objects *objects, int64_t job, const char *path,
                     uint64_t build_id, struct lk_symbols **symbols);
void lk_objects_close(struct lk_objects *objects);

/* For NULL, *id is absent. */
bool lk_spool_add_name(struct lk_catalog *catalog, const char *text, uint64_t *id);
bool lk_spool_rename(struct lk_catalog *catalog, uint64_t id, const char *text);

#endif

/* The mount that holds a file, found from its name in logarithmic time. */
#ifndef LK_QUERY_CATALOG_MOUNTS_H
#define LK_QUERY_CATALOG_MOUNTS_H

#include "model/catalog.h"

/* A zeroed one has no mounts. */
struct lk_mounts {
    struct lk_buffer entries;
    bool by_plain_prefix; /* Darshan's rule, under which /a holds /ab. Otherwise whole path components must match. */
};

#define LK_MOUNTS_OF_ALL_JOBS INT64_MIN

/* Gathers the mounts of one job; false if memory ran out. They stay the catalog's, which must get no more. */
bool lk_mounts_load(struct lk_mounts *mounts, const struct lk_catalog *catalog, int64_t job);

/* The longest mount point that holds `name`, the first stored among equals; NULL if none does or `name` is NULL. */
const struct lk_mounts_row *lk_mount_of(const struct lk_mounts *mounts, const char *name);

void lk_mounts_free(struct lk_mounts *mounts);

#endif

/* Call sites. The runtime stores object and offset; the rest comes from the binaries, as they are when the spool is
 * read. */
#include "model/rows.h"
#include "read/spool/places.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static bool rename_site(struct lk_catalog *catalog, const struct lk_mpi_sites_row *site, const char *object,
                        struct lk_place place)
{
    char *where, *label = NULL;
    if ((place.file ? asprintf(&where, "%s:%d", basename(place.file), place.line)
                    : asprintf(&where, "%s+0x%" PRIx64, basename(object), (uint64_t)site->offset)) < 0)
        return false;
    if (asprintf(&label, place.function ? "%s (%s)" : "%s%s", place.function ?: "", where) < 0)
        label = NULL;
    bool has_memory = label && lk_spool_rename(catalog, site->site, label);
    free(label);
    free(where);
    return has_memory;
}

static bool resolve(struct lekha_log *log, struct lk_objects *objects, struct lk_mpi_sites_row *site)
{
    struct lk_spool *spool = log->state;
    const char *object = lekha_name(log, site->object);
    struct lk_symbols *symbols;
    if (!object || lk_index_find(&spool->site_ids, site->site) >= 0)
        return true;
    if (!lk_objects_find(log, objects, site->job, object, site->build_id, &symbols))
        return false;
    /* The return address may belong to the next line. */
    struct lk_place place = symbols ? lk_symbols_find(symbols, (uint64_t)site->offset - 1) : (struct lk_place){0};
    site->line = place.file ? place.line : -1;
    return lk_spool_add_name(&log->catalog, place.function, &site->caller) &&
           lk_spool_add_name(&log->catalog, place.file, &site->file) &&
           rename_site(&log->catalog, site, object, place) && lk_buffer_add(&spool->sites, site, sizeof *site) &&
           lk_index_add(&spool->site_ids, site->site) >= 0;
}

bool lk_spool_resolve_sites(struct lekha_log *log)
{
    struct lk_objects objects = {.what = "call sites"};
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(mpi_sites))};
    bool has_memory = true;
    for (struct lk_mpi_sites_row site; has_memory && lk_rows_next(&rows, &site);)
        has_memory = resolve(log, &objects, &site);
    lk_objects_close(&objects);
    return lekha_scan_close(rows.scan) == LEKHA_OK && has_memory;
}

void lk_spool_fill_site(const struct lk_spool *spool, union lk_cell *row)
{
    ssize_t number = lk_index_find(&spool->site_ids, row[LK_COL(mpi_sites, site)].u);
    if (number >= 0)
        memcpy(row, &LK_ITEMS(spool->sites, struct lk_mpi_sites_row)[number], sizeof(struct lk_mpi_sites_row));
}

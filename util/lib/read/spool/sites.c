/* Call sites. The runtime stores object and offset; the rest comes from the binaries, as they are when the spool is
 * read. */
#include "format/hash.h"
#include "model/rows.h"
#include "read/spool/spool.h"
#include "read/symbols/symbols.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct objects {
    struct lk_index keys;
    struct lk_buffer symbols; /* struct lk_symbols *, by the numbers of `keys`; NULL for one that cannot be read. */
};

static bool find_symbols(struct lekha_log *log, struct objects *objects, const struct lk_mpi_sites_row *site,
                         const char *path, struct lk_symbols **symbols)
{
    ssize_t number = lk_index_add(&objects->keys, lk_key_pair(site->object, site->build_id));
    if (number < 0 || (size_t)number < LK_ITEM_COUNT(objects->symbols, void *)) {
        *symbols = number < 0 ? NULL : LK_ITEMS(objects->symbols, void *)[number];
        return number >= 0;
    }
    const char *why;
    void **slot = lk_buffer_add(&objects->symbols, NULL, sizeof *slot);
    *symbols = slot ? *slot = lk_symbols_open(path, lekha_name(log, site->build_id), &why) : NULL;
    return slot && (*symbols || lk_catalog_notice(&log->catalog, site->job, -1, "symbols",
                                                  "call sites in %s are shown as offsets: %s", path, why));
}

static bool add_name(struct lk_catalog *catalog, const char *text, uint64_t *id)
{
    *id = text ? lk_name_id(text) : UINT64_MAX;
    return !text || lk_catalog_add_name(catalog, *id, text);
}

static bool rename_site(struct lk_catalog *catalog, const struct lk_mpi_sites_row *site, const char *object,
                        struct lk_place place)
{
    char *where, *label = NULL;
    if ((place.file ? asprintf(&where, "%s:%d", basename(place.file), place.line)
                    : asprintf(&where, "%s+0x%" PRIx64, basename(object), (uint64_t)site->offset)) < 0)
        return false;
    if (asprintf(&label, place.function ? "%s (%s)" : "%s%s", place.function ?: "", where) < 0)
        label = NULL;
    const char *text = label ? lk_arena_text(&catalog->texts, label, strlen(label)) : NULL;
    ssize_t row = lk_index_find(&catalog->names, site->site);
    if (text && row >= 0)
        LK_CATALOG_ROWS(catalog, names)[row].name = text;
    free(label);
    free(where);
    return text;
}

static bool resolve(struct lekha_log *log, struct objects *objects, struct lk_mpi_sites_row *site)
{
    struct lk_spool *spool = log->state;
    const char *object = lekha_name(log, site->object);
    struct lk_symbols *symbols;
    if (!object || lk_index_find(&spool->site_ids, site->site) >= 0)
        return true;
    if (!find_symbols(log, objects, site, object, &symbols))
        return false;
    /* The return address may belong to the next line. */
    struct lk_place place = symbols ? lk_symbols_find(symbols, (uint64_t)site->offset - 1) : (struct lk_place){0};
    site->line = place.file ? place.line : -1;
    return add_name(&log->catalog, place.function, &site->caller) && add_name(&log->catalog, place.file, &site->file) &&
           rename_site(&log->catalog, site, object, place) && lk_buffer_add(&spool->sites, site, sizeof *site) &&
           lk_index_add(&spool->site_ids, site->site) >= 0;
}

bool lk_spool_resolve_sites(struct lekha_log *log)
{
    struct objects objects = {0};
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(mpi_sites))};
    bool has_memory = true;
    for (struct lk_mpi_sites_row site; has_memory && lk_rows_next(&rows, &site);)
        has_memory = resolve(log, &objects, &site);
    for (size_t i = 0; i < LK_ITEM_COUNT(objects.symbols, void *); i++)
        lk_symbols_close(LK_ITEMS(objects.symbols, void *)[i]);
    lk_buffer_free(&objects.symbols);
    lk_index_free(&objects.keys);
    return lekha_scan_close(rows.scan) == LEKHA_OK && has_memory;
}

void lk_spool_fill_site(const struct lk_spool *spool, union lk_cell *row)
{
    ssize_t number = lk_index_find(&spool->site_ids, row[LK_COL(mpi_sites, site)].u);
    if (number >= 0)
        memcpy(row, &LK_ITEMS(spool->sites, struct lk_mpi_sites_row)[number], sizeof(struct lk_mpi_sites_row));
}

/*
 * Naming the sites of `mpi_calls`. The runtime stores each as a binary and an offset. The function, file and line come
 * from that binary, as it is when the spool is read.
 */
#include "formats/spool/stacks.h"
#include "model/rows.h"

#include <inttypes.h>
#include <string.h>

static bool rename_site(struct lk_catalog *catalog, const struct lk_mpi_sites_row *site, const char *object,
                        struct lk_source_location location)
{
    struct lk_arena texts = {0};
    const char *where = location.file
                            ? lk_arena_format(&texts, "%s:%d", basename(location.file), location.line)
                            : lk_arena_format(&texts, "%s+0x%" PRIx64, basename(object), (uint64_t)site->offset);
    const char *label =
        where && location.function ? lk_arena_format(&texts, "%s (%s)", location.function, where) : where;
    bool has_memory = label && lk_spool_rename(catalog, site->site, label);
    lk_arena_free(&texts);
    return has_memory;
}

static bool resolve(struct lekha_log *log, struct lk_binaries *binaries, struct lk_mpi_sites_row *site)
{
    struct lk_spool *spool = log->state;
    const char *object = lekha_name(log, site->object);
    struct lk_symbols *symbols;
    if (!object || lk_index_find(&spool->sites.keys, site->site) >= 0)
        return true;
    if (!lk_binaries_find(log, binaries, site->job, object, site->build_id, &symbols))
        return false;
    /* The return address may belong to the next line. */
    struct lk_source_location location =
        symbols ? lk_symbols_find(symbols, (uint64_t)site->offset - 1) : (struct lk_source_location){0};
    site->line = location.file ? location.line : -1;
    return lk_binaries_check(log, binaries, site->job, object, symbols) &&
           lk_spool_add_name(&log->catalog, location.function, &site->caller) &&
           lk_spool_add_name(&log->catalog, location.file, &site->file) &&
           rename_site(&log->catalog, site, object, location) &&
           lk_map_entry(&spool->sites, site->site, site, sizeof *site);
}

bool lk_spool_resolve_sites(struct lekha_log *log)
{
    struct lk_binaries *binaries = &((struct lk_spool *)log->state)->stacks->binaries;
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(mpi_sites))};
    bool has_memory = true;
    for (struct lk_mpi_sites_row site; has_memory && lk_rows_next(&rows, &site);)
        has_memory = resolve(log, binaries, &site);
    lk_binaries_close(binaries);
    return lekha_scan_close(rows.scan) == LEKHA_OK && has_memory;
}

void lk_spool_fill_site(const struct lk_spool *spool, union lk_cell *row)
{
    const struct lk_mpi_sites_row *site =
        LK_MAP_FIND(spool->sites, struct lk_mpi_sites_row, row[LK_COL(mpi_sites, site)].u);
    if (site)
        memcpy(row, site, sizeof *site);
}

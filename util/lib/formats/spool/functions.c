/*
 * Instrumented functions. The runtime names each "OBJECT+0xOFFSET", and gives the object's build id as its file.
 * The rest comes from the binaries, as they are when the spool is read.
 */
#include "formats/spool/binaries.h"
#include "model/rows.h"

#include <stdlib.h>
#include <string.h>

struct functions {
    struct lk_binaries binaries;
    struct lk_map resolved; /* struct lk_region_definitions_row, by id. */
};

/* A function's group is its program or library. */
static bool resolve(struct lekha_log *log, struct lk_binaries *binaries, struct lk_region_definitions_row *row)
{
    const char *label = lekha_name(log, row->id) ?: "", *offset = strrchr(label, '+');
    uint64_t build_id = row->file;
    row->file = UINT64_MAX;
    if (!offset)
        return true;
    char *path = strndup(label, (size_t)(offset - label));
    struct lk_symbols *symbols = NULL;
    bool has_memory = path && lk_binaries_find(log, binaries, row->job, path, build_id, &symbols);
    struct lk_source_location location =
        symbols ? lk_symbols_find(symbols, strtoull(offset + 1, NULL, 16)) : (struct lk_source_location){0};
    row->line = location.file ? location.line : -1;
    has_memory = has_memory && lk_binaries_check(log, binaries, row->job, path, symbols) &&
                 lk_spool_add_name(&log->catalog, basename(path), &row->group) &&
                 lk_spool_add_name(&log->catalog, location.file, &row->file) &&
                 lk_spool_rename(&log->catalog, row->id, location.function ?: basename(label));
    free(path);
    return has_memory;
}

static bool resolve_once(struct lekha_log *log, struct functions *functions, struct lk_region_definitions_row *row)
{
    const struct lk_region_definitions_row *known =
        LK_MAP_FIND(functions->resolved, struct lk_region_definitions_row, row->id);
    if (!known)
        return resolve(log, &functions->binaries, row) && lk_map_entry(&functions->resolved, row->id, row, sizeof *row);
    row->group = known->group;
    row->file = known->file;
    row->line = known->line;
    return true;
}

bool lk_spool_resolve_functions(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    struct functions functions = {.binaries.kind_of_address = "functions"};
    struct lk_buffer all = {0};
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(region_definitions))};
    bool has_memory = true;
    for (struct lk_region_definitions_row row; has_memory && lk_rows_next(&rows, &row);)
        has_memory =
            (row.is_function != 1 || resolve_once(log, &functions, &row)) && lk_buffer_add(&all, &row, sizeof row);
    has_memory &= lekha_scan_close(rows.scan) == LEKHA_OK;
    spool->records[LK_TABLE_INDEX_region_definitions].size = 0;
    spool->extra_rows[LK_TABLE_INDEX_region_definitions] = all;
    lk_binaries_close(&functions.binaries);
    lk_map_free(&functions.resolved);
    return has_memory;
}

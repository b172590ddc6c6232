#include "formats/spool/binaries.h"

#include "format/hash.h"

#include <string.h>

bool lk_binaries_find(struct lekha_log *log, struct lk_binaries *binaries, int64_t job, const char *path,
                      uint64_t build_id, struct lk_symbols **symbols)
{
    size_t known = binaries->symbols.keys.count;
    void **slot = lk_map_entry(&binaries->symbols, lk_key_pair(lk_name_id(path), build_id), NULL, sizeof *slot);
    *symbols = slot ? *slot : NULL;
    if (!slot || binaries->symbols.keys.count == known)
        return slot;
    const char *why;
    *symbols = *slot = lk_symbols_open(path, lekha_name(log, build_id), &why);
    return *symbols || lk_catalog_notice(&log->catalog, job, -1, "symbols", "%s in %s are shown as offsets: %s",
                                         binaries->kind_of_address, path, why);
}

void lk_binaries_close(struct lk_binaries *binaries)
{
    LK_EACH(typeof(void *), symbols, binaries->symbols.items)
        lk_symbols_close(*symbols);
    lk_map_free(&binaries->symbols);
}

bool lk_spool_add_name(struct lk_catalog *catalog, const char *text, uint64_t *id)
{
    *id = text ? lk_name_id(text) : UINT64_MAX;
    return !text || lk_catalog_add_name(catalog, *id, text);
}

bool lk_spool_rename(struct lk_catalog *catalog, uint64_t id, const char *text)
{
    const char *copy = lk_arena_text(&catalog->texts, text, strlen(text));
    ssize_t row = lk_index_find(&catalog->names, id);
    if (copy && row >= 0)
        LK_CATALOG_ROWS(catalog, names)[row].name = copy;
    return copy;
}

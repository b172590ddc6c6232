#include "read/spool/places.h"

#include "format/hash.h"

#include <string.h>

bool lk_objects_find(struct lekha_log *log, struct lk_objects *objects, int64_t job, const char *path,
                     uint64_t build_id, struct lk_symbols **symbols)
{
    ssize_t number = lk_index_add(&objects->keys, lk_key_pair(lk_name_id(path), build_id));
    if (number < 0 || (size_t)number < LK_ITEM_COUNT(objects->symbols, void *)) {
        *symbols = number < 0 ? NULL : LK_ITEMS(objects->symbols, void *)[number];
        return number >= 0;
    }
    const char *why;
    void **slot = lk_buffer_add(&objects->symbols, NULL, sizeof *slot);
    *symbols = slot ? *slot = lk_symbols_open(path, lekha_name(log, build_id), &why) : NULL;
    return slot && (*symbols || lk_catalog_notice(&log->catalog, job, -1, "symbols",
                                                  "%s in %s are shown as offsets: %s", objects->what, path, why));
}

void lk_objects_close(struct lk_objects *objects)
{
    for (size_t i = 0; i < LK_ITEM_COUNT(objects->symbols, void *); i++)
        lk_symbols_close(LK_ITEMS(objects->symbols, void *)[i]);
    lk_buffer_free(&objects->symbols);
    lk_index_free(&objects->keys);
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

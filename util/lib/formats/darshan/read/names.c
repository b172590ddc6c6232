/* The name region of a 3.x log. */
#include "format/hash.h"
#include "formats/darshan/read/reader.h"

enum { LONGEST_NAME = 1 << 20, ID_SIZE = sizeof(uint64_t) };

/* Takes one entry. Returns its name, which is not ended by a NUL if `counted`; NULL if what is left is no entry. */
static const char *take_entry(struct lk_region_cursor *cursor, bool swapped, bool counted, uint64_t *id, size_t *length)
{
    size_t start = ID_SIZE + (counted ? sizeof(uint32_t) : 0);
    if (!lk_cursor_need(cursor, start))
        return NULL;
    *id = lk_darshan_word(cursor->next, 0, swapped);
    *length = counted ? lk_darshan_u32(cursor->next + ID_SIZE, swapped) : 0;
    while (!counted && *length <= LONGEST_NAME && lk_cursor_need(cursor, start + *length + 1) &&
           cursor->next[start + *length])
        *length += strnlen((const char *)cursor->next + start + *length, cursor->available - start - *length);
    const uint8_t *entry = *length <= LONGEST_NAME ? lk_cursor_take(cursor, start + *length + !counted) : NULL;
    return entry ? (const char *)entry + start : NULL;
}

static enum lekha_status add_extent(struct lekha_log *log, const struct lk_region *region, size_t extent, bool swapped,
                                    bool counted)
{
    /* After a damaged stream, only a name that hashes to its id shows that an entry begins here. */
    bool is_aligned = lk_extent_at(region, extent)->at == region->at;
    struct lk_buffer copy = {0};
    struct lk_region_cursor cursor;
    const char *name;
    uint64_t id;
    size_t length = 0;
    lk_cursor_open(&cursor, log, region, extent);
    while (cursor.status == LEKHA_OK && (name = take_entry(&cursor, swapped, counted, &id, &length)) &&
           (is_aligned = is_aligned || lk_hash(name, length, 0) == id)) {
        copy.size = 0;
        lk_buffer_add(&copy, name, length);
        lk_buffer_add(&copy, NULL, 1);
        if (copy.failed || !lk_catalog_add_name(&log->catalog, id, (const char *)copy.bytes))
            cursor.status = lk_no_memory(&log->error);
    }
    if (cursor.status == LEKHA_OK && is_aligned && length > LONGEST_NAME)
        lk_log_damage(log, "a name is past the limit of %d MiB; it and the later names are left out",
                      LONGEST_NAME >> 20);
    else if (cursor.status == LEKHA_OK && (cursor.available || !is_aligned))
        lk_log_damage(log, "the %s is damaged: some of its content is no whole names and is left out", region->name);
    lk_buffer_free(&copy);
    return lk_cursor_close(&cursor);
}

enum lekha_status lk_darshan_add_names(struct lekha_log *log, struct lk_region *region, bool swapped, bool counted)
{
    enum lekha_status status = lk_region_check(log, region);
    for (size_t i = 0; i < lk_extent_count(region) && status == LEKHA_OK; i++)
        status = add_extent(log, region, i, swapped, counted);
    lk_region_free(region);
    return status;
}

/* The name region of a 3.x log. */
#include "format/hash.h"
#include "formats/darshan/read/reader.h"

enum { MAX_NAME = 1 << 20, ID_SIZE = sizeof(uint64_t) };

/* Consumes one entry and returns its name, which has no NUL if `has_length`. Returns NULL if no whole entry is left. */
static const char *take_entry(struct lk_darshan_cursor *cursor, bool swapped, bool has_length, uint64_t *id,
                              size_t *length)
{
    size_t start = ID_SIZE + (has_length ? sizeof(uint32_t) : 0);
    if (!lk_darshan_need(cursor, start))
        return NULL;
    *id = lk_darshan_word(cursor->next, 0, swapped);
    *length = has_length ? lk_darshan_u32(cursor->next + ID_SIZE, swapped) : 0;
    while (!has_length && *length <= MAX_NAME && lk_darshan_need(cursor, start + *length + 1) &&
           cursor->next[start + *length])
        *length += strnlen((const char *)cursor->next + start + *length, cursor->available - start - *length);
    const uint8_t *entry = *length <= MAX_NAME ? lk_darshan_take(cursor, start + *length + !has_length) : NULL;
    return entry ? (const char *)entry + start : NULL;
}

static enum lekha_status add_range(struct lekha_log *log, const struct lk_darshan_region *region,
                                   const struct lk_stream_range *range, bool swapped, bool has_length)
{
    /* After a damaged stream, only a name that hashes to its id shows that an entry begins here. */
    bool is_aligned = range->at == region->at;
    struct lk_buffer copy = {0};
    struct lk_darshan_cursor cursor;
    const char *name;
    uint64_t id;
    size_t length = 0;
    lk_region_open(&cursor, log, region, range);
    while (cursor.status == LEKHA_OK && (name = take_entry(&cursor, swapped, has_length, &id, &length)) &&
           (is_aligned = is_aligned || lk_hash(name, length, 0) == id)) {
        copy.size = 0;
        lk_buffer_add(&copy, name, length);
        lk_buffer_add(&copy, NULL, 1);
        if (copy.failed || !lk_catalog_add_name(&log->catalog, id, (const char *)copy.bytes))
            cursor.status = lk_no_memory(&log->error);
    }
    if (cursor.status == LEKHA_OK && is_aligned && length > MAX_NAME)
        lk_log_damage(log, "a name is past the limit of %d MiB; it and the later names are left out", MAX_NAME >> 20);
    else if (cursor.status == LEKHA_OK && (cursor.available || !is_aligned))
        lk_log_damage(log, "the %s is damaged: some of its content is no whole names and is left out", region->name);
    lk_buffer_free(&copy);
    return lk_darshan_cursor_close(&cursor);
}

enum lekha_status lk_darshan_add_names(struct lekha_log *log, struct lk_darshan_region *region, bool swapped,
                                       bool has_length)
{
    enum lekha_status status = lk_region_check(log, region);
    for (size_t i = 0; lk_region_range(region, i) && status == LEKHA_OK; i++)
        status = add_range(log, region, lk_region_range(region, i), swapped, has_length);
    lk_region_free(region);
    return status;
}

/* The first pass over a region: finds which of its streams are intact, and caches a small region. */
#include "formats/darshan/read/reader.h"

#include <inttypes.h>
#include <stdlib.h>
#include <sys/param.h>

/* The search for an intact stream may read this many times the region in vain, plus the allowance. */
enum { SEARCH_FACTOR = 16, SEARCH_ALLOWANCE = 64 << 20 };

void lk_region_begin(struct lk_darshan_cursor *cursor, struct lekha_log *log, const struct lk_darshan_region *region)
{
    lk_darshan_cursor_open(cursor, log, region->codec, (struct lk_stream_range){region->at, region->size, UINT64_MAX});
    cursor->keeps_all = true;
}

/* Moves *at to where the next stream could begin, or to `end`. */
static enum lekha_status find_stream(struct lekha_log *log, enum lk_darshan_codec codec, uint64_t *at, uint64_t end)
{
    uint8_t bytes[4096];
    while (end - *at >= LK_STREAM_MAGIC_SIZE) {
        size_t size = (size_t)MIN(sizeof bytes, end - *at);
        enum lekha_status status = lk_read_at(log, *at, bytes, size);
        if (status != LEKHA_OK)
            return status;
        for (size_t i = 0; i + LK_STREAM_MAGIC_SIZE <= size; i++, ++*at)
            if (lk_stream_may_begin(codec, bytes + i))
                return LEKHA_OK;
    }
    *at = end;
    return LEKHA_OK;
}

/* Sets *found to the intact streams that begin at found->at, if any, and adds the bytes read in vain to *wasted. */
static enum lekha_status try_streams(struct lekha_log *log, const struct lk_darshan_region *region,
                                     struct lk_stream_range *found, uint64_t *wasted)
{
    struct lk_darshan_cursor cursor;
    struct lk_stream_range rest = {found->at, region->at + region->size - found->at, UINT64_MAX};
    lk_darshan_cursor_open(&cursor, log, region->codec, rest);
    cursor.is_streaming = true;
    lk_darshan_skip(&cursor, UINT64_MAX);
    *found = cursor.intact;
    *wasted += cursor.input_at + cursor.input.size - found->at - found->size;
    return lk_darshan_cursor_close(&cursor);
}

/* Looks for intact streams after the damaged one that begins at `bad`, and reports each gap. */
static enum lekha_status salvage(struct lekha_log *log, struct lk_darshan_region *region, uint64_t bad)
{
    uint64_t end = region->at + region->size, wasted = 0;
    enum lekha_status status = LEKHA_OK;
    while (bad < end && status == LEKHA_OK) {
        struct lk_stream_range found = {.at = bad};
        while (!found.size && found.at < end && status == LEKHA_OK) {
            found.at = wasted > SEARCH_FACTOR * region->size + SEARCH_ALLOWANCE ? end : found.at + 1;
            status = find_stream(log, region->codec, &found.at, end);
            if (status == LEKHA_OK && found.at < end)
                status = try_streams(log, region, &found, &wasted);
        }
        if (found.at < end || !region->is_cut)
            lk_log_damage(log, "the %s is damaged: bytes %" PRIu64 " to %" PRIu64 " fail their check and are left out",
                          region->name, bad, found.at - 1);
        if (found.raw_size)
            lk_buffer_add(&region->ranges, &found, sizeof found);
        bad = found.at + found.size;
    }
    return status;
}

enum lekha_status lk_region_finish(struct lk_darshan_cursor *cursor, struct lk_darshan_region *region)
{
    struct lekha_log *log = cursor->log;
    lk_darshan_skip(cursor, UINT64_MAX);
    struct lk_stream_range intact = cursor->intact;
    lk_region_free(region);
    region->is_damaged = intact.size < region->size;
    if (intact.raw_size)
        lk_buffer_add(&region->ranges, &intact, sizeof intact);
    /* The window shrinks to its content, so that many small regions do not use up address space. */
    bool is_cached = cursor->keeps_all && !region->is_damaged && intact.raw_size;
    uint8_t *bytes = is_cached ? realloc(cursor->window.bytes, intact.raw_size) : NULL;
    if (bytes) {
        region->cache = (struct lk_buffer){bytes, intact.raw_size, intact.raw_size, false};
        cursor->window = (struct lk_buffer){0};
    }
    enum lekha_status status = lk_darshan_cursor_close(cursor) ?: salvage(log, region, intact.at + intact.size);
    if (region->ranges.failed)
        status = lk_no_memory(&log->error);
    region->is_checked = status == LEKHA_OK;
    return status;
}

enum lekha_status lk_region_check(struct lekha_log *log, struct lk_darshan_region *region)
{
    struct lk_darshan_cursor cursor;
    lk_region_begin(&cursor, log, region);
    return lk_region_finish(&cursor, region);
}

void lk_region_open(struct lk_darshan_cursor *cursor, struct lekha_log *log, const struct lk_darshan_region *region,
                    const struct lk_stream_range *range)
{
    if (region->cache.size)
        *cursor = (struct lk_darshan_cursor){log, region->cache.bytes, .available = (size_t)range->raw_size};
    else
        lk_darshan_cursor_open(cursor, log, region->codec, *range);
}

void lk_region_free(struct lk_darshan_region *region)
{
    lk_buffer_free(&region->ranges);
    lk_buffer_free(&region->cache);
}

#include "formats/darshan/read/region.h"

#include "base/pages.h"
#include "formats/darshan/read/ahead.h"
#include "formats/darshan/read/unpack.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>

enum {
    LEAST_STEP = 1 << 12,
    STEP = 1 << 17,
    MAX_WHOLE_STREAM = 12 << 20,
    LEAST_FOR_WHOLE_ROOM = 2 << 10, /* Less gets a room that needs no system call. */
    SMALL_ROOM = 32 << 10,
    LEAST_FOR_HUGE_PAGES = 32 << 10,
    /* False starts may cost this many times the region, and this much more. Then the rest counts as damaged. */
    SEARCH_FACTOR = 16,
    SEARCH_ALLOWANCE = 64 << 20,
};

static void start(struct lk_region_cursor *cursor, struct lekha_log *log, enum lk_packing packing,
                  struct lk_extent extent)
{
    *cursor = (struct lk_region_cursor){.log = log, .left = extent.raw_size};
    cursor->unpacker = lk_unpacker_open(log, packing, extent.at, extent.size);
    if (!cursor->unpacker)
        cursor->status = lk_no_memory(&log->error);
}

/* For streams that are likely to be intact. Of the room for a whole one, only what it fills costs anything. */
static void start_quickly(struct lk_region_cursor *cursor, struct lekha_log *log, enum lk_packing packing,
                          struct lk_extent extent)
{
    start(cursor, log, packing, extent);
    if (!cursor->unpacker || (packing != LK_PACKED_ZLIB && packing != LK_PACKED_GZIP))
        return;
    size_t room = extent.size < LEAST_FOR_WHOLE_ROOM ? SMALL_ROOM : LK_REGION_MAX_CACHED + MAX_WHOLE_STREAM;
    cursor->window.bytes = extent.size < LEAST_FOR_HUGE_PAGES ? malloc(room) : lk_alloc_huge(room);
    cursor->window.capacity = cursor->window.bytes ? room : 0;
    cursor->unpacker->is_quick = cursor->window.bytes;
}

static size_t unpack(struct lk_region_cursor *cursor, uint8_t *room, size_t step)
{
    struct lk_buffer *window = &cursor->window;
    size_t most = MIN(MAX_WHOLE_STREAM, window->capacity - window->size);
    size_t added = cursor->unpacker->is_quick ? lk_unpack_whole(cursor->unpacker, room, STEP, most) : 0;
    return added ? (size_t)MIN(added, cursor->left)
                 : lk_unpack(cursor->unpacker, room, (size_t)MIN(step, cursor->left));
}

/* Gives back the room that is unused, so that many small regions do not take up address space. */
static struct lk_buffer trimmed(struct lk_buffer buffer)
{
    uint8_t *bytes = realloc(buffer.bytes, buffer.size + 1);
    return bytes ? (struct lk_buffer){bytes, buffer.size, buffer.size, false} : buffer;
}

void lk_cursor_open(struct lk_region_cursor *cursor, struct lekha_log *log, const struct lk_region *region,
                    size_t extent)
{
    const struct lk_extent *wanted = lk_extent_at(region, extent);
    if (region->cache.size)
        *cursor =
            (struct lk_region_cursor){.log = log, .next = region->cache.bytes, .available = (size_t)wanted->raw_size};
    else
        start_quickly(cursor, log, region->packing, *wanted);
}

/* False if it added nothing. */
static bool refill(struct lk_region_cursor *cursor)
{
    struct lk_buffer *window = &cursor->window;
    if (!cursor->unpacker || !cursor->left || cursor->status != LEKHA_OK || lk_unpacker_is_done(cursor->unpacker))
        return false;
    cursor->keeps_all &= window->size < LK_REGION_MAX_CACHED;
    if (!cursor->keeps_all) {
        if (cursor->available)
            memmove(window->bytes, cursor->next, cursor->available);
        window->size = cursor->available;
    }
    /* Most regions are small, so steps start small. */
    size_t step = (size_t)MIN(STEP, LEAST_STEP + cursor->unpacker->raw_size);
    uint8_t *room = lk_buffer_room(window, step);
    size_t added = room ? unpack(cursor, room, step) : 0;
    cursor->next = room ? room - cursor->available : NULL;
    cursor->available = room ? cursor->available + added : 0;
    cursor->left -= added;
    window->size += added;
    if (!room)
        cursor->status = lk_no_memory(&cursor->log->error);
    else if (cursor->unpacker->status != LEKHA_DAMAGED)
        cursor->status = cursor->unpacker->status;
    return added > 0;
}

bool lk_cursor_need(struct lk_region_cursor *cursor, size_t size)
{
    while (cursor->available < size)
        if (!refill(cursor))
            return false;
    return true;
}

const uint8_t *lk_cursor_take(struct lk_region_cursor *cursor, size_t size)
{
    if (!lk_cursor_need(cursor, size))
        return NULL;
    cursor->next += size;
    cursor->available -= size;
    return cursor->next - size;
}

bool lk_cursor_skip(struct lk_region_cursor *cursor, uint64_t size)
{
    while (size && lk_cursor_need(cursor, 1)) {
        size_t part = (size_t)MIN(size, cursor->available);
        lk_cursor_take(cursor, part);
        size -= part;
    }
    return !size;
}

enum lekha_status lk_cursor_close(struct lk_region_cursor *cursor)
{
    enum lekha_status status = cursor->status;
    lk_unpacker_close(cursor->unpacker);
    lk_buffer_free(&cursor->window);
    *cursor = (struct lk_region_cursor){0};
    return status;
}

void lk_region_begin(struct lk_region_cursor *cursor, struct lekha_log *log, const struct lk_region *region)
{
    start_quickly(cursor, log, region->packing, (struct lk_extent){region->at, region->size, UINT64_MAX});
    cursor->keeps_all = true;
}

/* Moves *at to where the next stream could begin, or to `end`. */
static enum lekha_status find_stream(struct lekha_log *log, enum lk_packing packing, uint64_t *at, uint64_t end)
{
    uint8_t bytes[4096];
    while (end - *at >= LK_STREAM_MARK_SIZE) {
        size_t size = (size_t)MIN(sizeof bytes, end - *at);
        enum lekha_status status = lk_read_at(log, *at, bytes, size);
        if (status != LEKHA_OK)
            return status;
        for (size_t i = 0; i + LK_STREAM_MARK_SIZE <= size; i++, ++*at)
            if (lk_stream_may_begin(packing, bytes + i))
                return LEKHA_OK;
    }
    *at = end;
    return LEKHA_OK;
}

/* Finds the intact streams that begin at `at`, and adds the bytes tried in vain to *wasted. */
static enum lekha_status try_streams(struct lekha_log *log, const struct lk_region *region, uint64_t at,
                                     struct lk_extent *found, uint64_t *wasted)
{
    struct lk_region_cursor cursor;
    start(&cursor, log, region->packing, (struct lk_extent){at, region->at + region->size - at, UINT64_MAX});
    lk_cursor_skip(&cursor, UINT64_MAX);
    if (cursor.unpacker) {
        *found = cursor.unpacker->intact;
        *wasted += cursor.unpacker->at - at - found->size;
    }
    return lk_cursor_close(&cursor);
}

/* The stream at `bad` has failed. */
static enum lekha_status salvage(struct lekha_log *log, struct lk_region *region, uint64_t bad)
{
    uint64_t end = region->at + region->size, wasted = 0;
    enum lekha_status status = LEKHA_OK;
    while (bad < end && status == LEKHA_OK) {
        struct lk_extent found = {.at = bad};
        while (!found.size && found.at < end && status == LEKHA_OK) {
            found.at = wasted > SEARCH_FACTOR * region->size + SEARCH_ALLOWANCE ? end : found.at + 1;
            status = find_stream(log, region->packing, &found.at, end);
            if (status == LEKHA_OK && found.at < end)
                status = try_streams(log, region, found.at, &found, &wasted);
        }
        if (found.at < end || !region->is_cut)
            lk_log_damage(log, "the %s is damaged: bytes %" PRIu64 " to %" PRIu64 " fail their check and are left out",
                          region->name, bad, found.at - 1);
        if (found.raw_size)
            lk_buffer_add(&region->extents, &found, sizeof found);
        bad = found.at + found.size;
    }
    return status;
}

enum lekha_status lk_region_finish(struct lk_region_cursor *cursor, struct lk_region *region)
{
    struct lekha_log *log = cursor->log;
    lk_cursor_skip(cursor, UINT64_MAX);
    if (cursor->status != LEKHA_OK)
        return lk_cursor_close(cursor);

    struct lk_extent intact = cursor->unpacker->intact;
    region->is_damaged = intact.size < region->size;
    region->extents.size = 0;
    if (intact.raw_size)
        lk_buffer_add(&region->extents, &intact, sizeof intact);
    if (cursor->keeps_all && !region->is_damaged) {
        lk_buffer_free(&region->cache);
        region->cache = trimmed(cursor->window);
        cursor->window = (struct lk_buffer){0};
    }
    lk_cursor_close(cursor);
    enum lekha_status status = salvage(log, region, intact.at + intact.size);
    if (region->extents.failed)
        return lk_no_memory(&log->error);
    region->is_checked = status == LEKHA_OK;
    return status;
}

enum lekha_status lk_region_check(struct lekha_log *log, struct lk_region *region)
{
    struct lk_region_cursor cursor;
    lk_region_begin(&cursor, log, region);
    return lk_region_finish(&cursor, region);
}

void lk_region_free(struct lk_region *region)
{
    lk_ahead_finish(region);
    lk_buffer_free(&region->extents);
    lk_buffer_free(&region->cache);
}

#include "formats/darshan/read/ahead.h"

#include "base/pages.h"
#include "formats/darshan/read/reader.h"
#include "formats/darshan/read/unpack.h"

#include <pthread.h>
#include <unistd.h>

/* Less is unpacked in the time that a thread takes to start, and more would hardly fit in the cache. */
enum { LEAST_STORED = 48 << 10, MAX_STORED = 4 << 20 };

struct lk_ahead {
    pthread_t thread;
    int fd;
    uint64_t at;
    size_t size;
    struct lk_buffer raw; /* Stays empty on any failure, which the usual reading then meets and reports. */
};

static enum lk_table_kind wanted_kind = LK_STORAGE;

static void *unpack(void *argument)
{
    struct lk_ahead *ahead = argument;
    uint8_t *stored = malloc(ahead->size), *raw = lk_alloc_huge(LK_REGION_MAX_CACHED);
    size_t size = stored && raw && pread(ahead->fd, stored, ahead->size, (off_t)ahead->at) == (ssize_t)ahead->size
                      ? lk_unpack_all(stored, ahead->size, raw, LK_REGION_MAX_CACHED)
                      : 0;
    ahead->raw = (struct lk_buffer){raw, size, LK_REGION_MAX_CACHED, false};
    free(stored);
    return NULL;
}

static void start(struct lk_region *region, int fd)
{
    if (region->packing != LK_PACKED_ZLIB || region->is_checked || region->is_cut || region->size < LEAST_STORED ||
        region->size > MAX_STORED)
        return;
    struct lk_ahead *ahead = malloc(sizeof *ahead);
    if (!ahead)
        return;
    *ahead = (struct lk_ahead){.fd = fd, .at = region->at, .size = (size_t)region->size};
    if (pthread_create(&ahead->thread, NULL, unpack, ahead) == 0)
        region->ahead = ahead;
    else
        free(ahead);
}

bool lk_ahead_finish(struct lk_region *region)
{
    struct lk_ahead *ahead = region->ahead;
    if (!ahead)
        return false;
    pthread_join(ahead->thread, NULL);
    struct lk_extent whole = {region->at, region->size, ahead->raw.size};
    region->is_checked = whole.raw_size && lk_buffer_add(&region->extents, &whole, sizeof whole);
    if (region->is_checked)
        region->cache = ahead->raw;
    else
        lk_buffer_free(&ahead->raw);
    free(ahead);
    region->ahead = NULL;
    return region->is_checked;
}

void lk_darshan_read_ahead(enum lk_table_kind kind)
{
    wanted_kind = kind;
}

void lk_ahead_start(struct lekha_log *log)
{
    struct lk_darshan *darshan = log->state;
    for (struct lk_part *part = darshan->parts; part < darshan->parts + LK_SLOT_COUNT; part++)
        if (part->module && wanted_kind == (lk_part_is_trace(part) ? LK_EVENTS : LK_RECORDS))
            start(&part->region, log->fd);
}

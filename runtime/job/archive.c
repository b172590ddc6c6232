#include "job/archive.h"

#include "base/system.h"
#include "format/packed_words.h"
#include "job/extent.h"
#include "job/spool_file.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Copies that are larger than LARGEST_SHARED get an archive extent of their own, so that little room is left over. */
enum { ARCHIVE_EXTENT = 32 << 10, LARGEST_SHARED = 6 << 10 };

/* `used` may lag behind the last object. */
static size_t used_bytes(const struct lk_spool_extent *extent, size_t size)
{
    size_t at = MAX(extent->used & -sizeof(uint64_t), sizeof *extent);
    for (uint32_t taken; at < size && (taken = ((const struct lk_spool_object *)((const char *)extent + at))->size);)
        at += roundup((size_t)taken, sizeof(uint64_t));
    return MIN(at, size);
}

struct archived_extent {
    struct lk_spool_extent *archive; /* Mapped by us. */
    size_t archive_size;
    struct lk_spool_packed_extent *packed;
};

static bool alloc_in_current(const struct lk_room *room, uint64_t at, size_t size, struct archived_extent *copy)
{
    copy->archive_size = roundup(ARCHIVE_EXTENT, (size_t)getpagesize());
    copy->archive = at ? lk_spool_file_map(room->header, room->fd, at, copy->archive_size) : NULL;
    if (copy->archive && !(copy->packed = lk_extent_alloc(copy->archive, size)))
        LK_SYS(munmap, copy->archive, copy->archive_size);
    return copy->packed;
}

static bool alloc_copy(const struct lk_room *room, size_t size, struct archived_extent *copy)
{
    uint64_t current = __atomic_load_n(&room->header->archive, __ATOMIC_ACQUIRE), at;
    if (alloc_in_current(room, current, size, copy))
        return true;
    bool is_shared = size <= LARGEST_SHARED;
    copy->archive_size = roundup(is_shared ? ARCHIVE_EXTENT : size + sizeof *copy->archive, (size_t)getpagesize());
    if (!(copy->archive = lk_room_take(room, copy->archive_size, LK_NEED_TOTALS, &at)))
        return false;
    lk_extent_publish(copy->archive, (struct lk_spool_extent){.run = room->header->run, .size = copy->archive_size},
                      LK_ARCHIVE_MAGIC);
    copy->packed = lk_extent_alloc(copy->archive, size);
    if (is_shared)
        __sync_bool_compare_and_swap(&room->header->archive, current, at);
    return true;
}

/* The size stays, so that a reader steps over what is not zeroed yet. */
static void vacate(struct lk_spool_extent *extent, size_t used)
{
    __atomic_store_n(&extent->magic, LK_VACANT_MAGIC, __ATOMIC_SEQ_CST);
    memset(extent + 1, 0, used - sizeof *extent);
}

enum lk_archiving lk_archive_extent(const struct lk_room *room, struct lk_spool_extent *extent, size_t size)
{
    /* Its last owner was killed before it had published the extent, or while it was vacating it. */
    if (extent->magic != LK_EXTENT_MAGIC) {
        memset(extent + 1, 0, size - sizeof *extent);
        return LK_ARCHIVED;
    }
    const uint64_t *words = (const uint64_t *)extent;
    size_t used = used_bytes(extent, size), count = used / sizeof *words;
    size_t packed_size = lk_pack_words_tightly(words, count, NULL, 0);
    struct archived_extent copy = {0};
    if (packed_size > size - size / 4)
        return LK_NOT_WORTH_PACKING;
    if (!alloc_copy(room, sizeof *copy.packed + packed_size, &copy))
        return LK_ARCHIVE_FULL;
    copy.packed->size = used;
    lk_pack_words_tightly(words, count, copy.packed->tight_words, packed_size);
    lk_object_publish(&copy.packed->object, LK_OBJECT_PACKED_EXTENT);
    LK_SYS(munmap, copy.archive, copy.archive_size);
    vacate(extent, used);
    return LK_ARCHIVED;
}

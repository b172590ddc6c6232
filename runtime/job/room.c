#include "job/room.h"

#include "base/system.h"
#include "job/restore.h"
#include "job/spool_file.h"

#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { LENGTH_AHEAD = 1 << 30, STAT_BLOCK = 512, ENOUGH_FREE = 64 << 20 };

/* What each need must leave to the later ones: one part in `parts` of the capacity, and at least `bytes`. */
static const struct {
    uint64_t parts, bytes;
} kept_back[] = {
    [LK_NEED_TRACE] = {4, 128 << 10},
    [LK_NEED_FILES] = {8, 64 << 10},
    [LK_NEED_FOLDERS] = {16, 16 << 10},
    [LK_NEED_TOTALS] = {UINT64_MAX, 0},
};

static uint64_t load(const uint64_t *word)
{
    return __atomic_load_n(word, __ATOMIC_SEQ_CST);
}

/* The spool leaves free as much as it takes, or ENOUGH_FREE if that is less. */
static void update_capacity(struct lk_spool_header *header, int fd)
{
    struct stat file;
    struct statfs system;
    if (LK_SYS(fstat, fd, &file) || LK_SYS(fstatfs, fd, &system))
        return;
    uint64_t end = load(&header->end), used = MIN((uint64_t)file.st_blocks * STAT_BLOCK, end);
    uint64_t available = system.f_bavail * (uint64_t)system.f_bsize + used;
    uint64_t share = available - MIN(available / 2, ENOUGH_FREE);
    __atomic_store_n(&header->capacity, system.f_blocks ? end - used + share : INT64_MAX, __ATOMIC_RELAXED);
}

struct lk_room lk_room_open(struct lk_run *run)
{
    int fd = lk_restore_open(run);
    struct lk_room room = {run, run->header, fd, load(&run->header->length)};
    struct rlimit limit;
    if (fd < 0)
        return room;
    update_capacity(room.header, fd);
    if (LK_SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0)
        room.max_length = MAX(room.max_length, MIN(limit.rlim_cur, INT64_MAX));
    return room;
}

void lk_room_close(const struct lk_room *room)
{
    if (room->fd >= 0)
        LK_SYS(close, room->fd);
}

/* A file system also charges a file for the blocks that index it. */
static uint64_t usable_limit(const struct lk_spool_header *header)
{
    return header->limit ? header->limit - header->limit / 128 : INT64_MAX;
}

static uint64_t max_length(const struct lk_room *room)
{
    return MIN(room->max_length, load(&room->header->final_length) ?: UINT64_MAX);
}

static bool allows_end(const struct lk_room *room, uint64_t end, enum lk_need need)
{
    uint64_t capacity = MIN(load(&room->header->capacity), usable_limit(room->header));
    return end + MAX(capacity / kept_back[need].parts, kept_back[need].bytes) <= capacity &&
           end + kept_back[need].bytes <= max_length(room);
}

bool lk_room_allows(const struct lk_room *room, size_t size, enum lk_need need)
{
    return allows_end(room, load(&room->header->end) + size, need);
}

uint64_t lk_room_length_for(const struct lk_spool_header *header, uint64_t end)
{
    return MAX(MIN(end + LK_SPOOL_HEADROOM + end / 32, usable_limit(header)), end);
}

/* By fallocate of the last byte, since ftruncate would shorten the file if another process had been faster. */
static void lengthen(const struct lk_room *room, uint64_t wanted)
{
    uint64_t *length = &room->header->length;
    wanted = MIN(wanted, max_length(room));
    if (room->fd < 0 || wanted <= load(length) || lk_reserve(room->fd, wanted - 1, 1))
        return;
    for (uint64_t known; (known = load(length)) < wanted;)
        __sync_bool_compare_and_swap(length, known, wanted);
}

void lk_room_lengthen_ahead(const struct lk_room *room)
{
    uint64_t end = load(&room->header->end);
    if (load(&room->header->length) < end + LENGTH_AHEAD / 2)
        lengthen(room, MIN(end + LENGTH_AHEAD, MIN(load(&room->header->capacity), usable_limit(room->header))));
}

static void *map_reserved(const struct lk_room *room, uint64_t at, size_t size)
{
    /* The spool may have been superseded since the room was granted. */
    void *mapping = at + size <= max_length(room) ? lk_spool_file_map(room->header, room->fd, at, size) : NULL;
    if (!mapping || (room->fd >= 0 && lk_reserve(room->fd, at, size) == 0) || lk_reserve_mapped(mapping, size))
        return mapping;
    LK_SYS(munmap, mapping, size);
    return NULL;
}

void *lk_room_take(const struct lk_room *room, size_t size, enum lk_need need, uint64_t *at)
{
    struct lk_spool_header *header = room->header;
    do {
        *at = load(&header->end);
        if (!allows_end(room, *at + size, need))
            return NULL;
        if (*at + size + LK_SPOOL_HEADROOM * 3 / 4 > load(&header->length))
            lengthen(room, lk_room_length_for(header, *at + size));
        if (*at + size > load(&header->length))
            return NULL;
    } while (!__sync_bool_compare_and_swap(&header->end, *at, *at + size));
    void *mapping = map_reserved(room, *at, size);
    if (!mapping)
        __sync_bool_compare_and_swap(&header->end, *at + size, *at);
    return mapping;
}

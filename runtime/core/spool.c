#include "core/spool.h"

#include "base/system.h"
#include "core/process.h"
#include "format/hash.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    FIRST_EXTENT = 16 << 10,
    LARGEST_EXTENT = 2 << 20,
    SMALL_EXTENT = 64 << 10,
    RESIDENT_EXTENTS = 3,
    /* What a process may take in shared memory, or beyond its fair share of the disk, before each pressure. */
    BUDGET_FOR_FILES = 8 << 20,
    BUDGET_FOR_FOLDERS = 12 << 20,
    BUDGET_FOR_TOTALS = 20 << 20,
};

static struct {
    struct lk_spool_extent *recent[RESIDENT_EXTENTS]; /* The newest, from which objects come, is first. */
    uint64_t image, sequence;
    size_t total, borrowed;
    enum lk_pressure pressure;
} spool;

void lk_spool_reset(void)
{
    uint64_t unique[] = {(uint64_t)LK_SYS(getpid, 0), lk_now()};
    spool = (typeof(spool)){.image = lk_hash(unique, sizeof unique, 0)};
}

enum lk_pressure lk_spool_pressure(void)
{
    return LK_LOAD_RELAXED(spool.pressure);
}

static size_t whole_pages(size_t size)
{
    return roundup(size, (size_t)getpagesize());
}

/* Once the file may not grow as it likes: shared memory first, and last the room that was left to the program. */
static struct lk_spool_extent *borrow(size_t size, size_t least)
{
    if (spool.borrowed >= BUDGET_FOR_TOTALS)
        return NULL;
    struct lk_spool_extent *extent = lk_extent_in_memory(&lk_run, size);
    enum lk_pressure pressure = !extent || spool.borrowed >= BUDGET_FOR_FOLDERS ? LK_ROOM_FOR_TOTALS
                                : spool.borrowed >= BUDGET_FOR_FILES            ? LK_ROOM_FOR_FOLDERS
                                                                                : LK_ROOM_FOR_FILES;
    LK_STORE_RELAXED(spool.pressure, MAX(spool.pressure, pressure));
    extent = extent ?: lk_extent_in_file(&lk_run, &lk_settings, least, LK_NEED_TOTALS);
    spool.borrowed += extent ? extent->size : 0;
    return extent;
}

static bool grow(size_t object_size)
{
    size_t least = whole_pages(MAX(object_size + sizeof(struct lk_spool_extent), FIRST_EXTENT));
    size_t size = MAX(least, MIN(2 * spool.total, LARGEST_EXTENT));
    struct lk_spool_extent *extent = lk_extent_in_file(&lk_run, &lk_settings, size, LK_NEED_DETAIL);
    if (!extent && size > SMALL_EXTENT)
        extent = lk_extent_in_file(&lk_run, &lk_settings, whole_pages(SMALL_EXTENT), LK_NEED_DETAIL);
    if (!extent && !(extent = borrow(size, least)))
        return false;
    lk_extent_publish(&lk_run, extent, spool.image, spool.sequence++);
    spool.total += extent->size;

    /* The pages stay in the spool, and come back when touched. Meanwhile they are not the program's to account for. */
    struct lk_spool_extent *oldest = spool.recent[RESIDENT_EXTENTS - 1];
    if (oldest && oldest->size == LARGEST_EXTENT)
        LK_SYS(madvise, oldest, LARGEST_EXTENT, MADV_DONTNEED);
    for (int i = RESIDENT_EXTENTS - 1; i > 0; i--)
        spool.recent[i] = spool.recent[i - 1];
    __atomic_store_n(&spool.recent[0], extent, __ATOMIC_RELEASE);
    return true;
}

void *lk_spool_alloc(size_t size)
{
    for (bool has_room = size <= LK_LARGEST_OBJECT; has_room;) {
        struct lk_spool_extent *extent = __atomic_load_n(&spool.recent[0], __ATOMIC_ACQUIRE);
        void *object = extent ? lk_extent_alloc(extent, size) : NULL;
        if (object)
            return object;
        lk_lock();
        has_room = spool.recent[0] != extent || grow(size);
        lk_unlock();
    }
    return NULL;
}

void *lk_spool_alloc_alone(size_t size)
{
    lk_lock();
    struct lk_spool_extent *extent = lk_extent_in_file(&lk_run, &lk_settings, whole_pages(size), LK_NEED_TRACE);
    if (extent)
        lk_extent_publish(&lk_run, extent, spool.image, spool.sequence++);
    lk_unlock();
    return extent ? lk_extent_alloc(extent, extent->size - sizeof *extent) : NULL;
}

void lk_spool_release(void *object)
{
    struct lk_spool_extent *extent = (struct lk_spool_extent *)object - 1;
    LK_SYS(munmap, extent, extent->size);
}

void lk_spool_notice(const char *kind, const char *text)
{
    struct lk_spool_notice *notice = lk_spool_alloc(sizeof *notice + strlen(kind) + strlen(text) + 2);
    if (notice) {
        stpcpy(stpcpy(notice->texts, kind) + 1, text);
        lk_object_publish(&notice->object, LK_OBJECT_NOTICE);
    }
}

#include "core/spool/spool.h"

#include "base/system.h"
#include "core/process.h"
#include "core/system/sandbox.h"
#include "format/hash.h"
#include "job/extent.h"

#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

enum {
    FIRST_EXTENT = 16 << 10,
    LARGEST_EXTENT = 1 << 20,
    RESIDENT_EXTENTS = 3,
    RESERVE = 2 << 10,            /* The end of each extent, which is used only if no other extent can be had. */
    TICKS_BEFORE_RETRY = 1 << 23, /* A few milliseconds. */
};

/* In private memory, so that the child of a fork knows exactly what it has inherited. */
struct mapping {
    struct lk_spool_extent *extent; /* NULL once it is released. */
    size_t size;
    struct mapping *next;
};

static struct {
    struct mapping *mappings, *inherited;
    struct lk_spool_extent *recent[RESIDENT_EXTENTS]; /* The newest, from which objects come, is first. */
    uint64_t image, sequence;
    size_t mapped;
    uint64_t refused_at; /* When the spool last had no room at all, or 0. */
    enum lk_pressure pressure;
    bool is_detached; /* The mappings are private copies of a parent's, in whose name no extent may be taken. */
} spool;

uint64_t lk_spool_reset(void)
{
    uint64_t unique[] = {lk_run.owner, lk_now()};
    spool = (typeof(spool)){.inherited = spool.mappings, .image = lk_hash(unique, sizeof unique, 0) | 1};
    return spool.image;
}

enum lk_pressure lk_spool_pressure(void)
{
    return LK_LOAD_RELAXED(spool.pressure);
}

static size_t whole_pages(size_t size)
{
    return roundup(size, (size_t)getpagesize());
}

/* Under RLIMIT_AS, files may take a sixth of the address space, folders a little more, and totals up to a fifth. */
static bool fit_address_space(struct lk_extent_request *request)
{
    struct rlimit limit;
    if (spool.mapped < LARGEST_EXTENT / 2 || LK_SYS(prlimit64, 0, RLIMIT_AS, NULL, &limit) ||
        spool.mapped + request->size <= limit.rlim_cur / 6)
        return true;
    request->size = request->least_size;
    request->need = spool.mapped <= limit.rlim_cur / 6 + limit.rlim_cur / 60 ? LK_NEED_FOLDERS : LK_NEED_TOTALS;
    return spool.mapped <= limit.rlim_cur / 5;
}

static struct mapping *find_mapping(const struct lk_spool_extent *extent)
{
    struct mapping *mapping = spool.mappings;
    while (mapping && mapping->extent != extent)
        mapping = mapping->next;
    return mapping;
}

static struct lk_spool_extent *take_extent(struct lk_extent_request *request)
{
    if (spool.is_detached)
        return NULL;
    struct mapping *mapping = find_mapping(NULL);
    if (!mapping && (mapping = lk_heap_alloc(sizeof *mapping))) {
        mapping->next = spool.mappings;
        spool.mappings = mapping;
    }
    if (!mapping)
        return NULL;
    /* Most calls that a seccomp filter may refuse have a substitute. A second try notes which one did not. */
    bool were_optional = lk_sandbox_set_calls_optional(true);
    struct lk_spool_extent *extent = lk_extent_take(&lk_run, request);
    lk_sandbox_set_calls_optional(were_optional);
    if (!extent && lk_sandbox_has_filters())
        extent = lk_extent_take(&lk_run, request);
    mapping->size = extent ? extent->size : 0;
    mapping->extent = extent;
    spool.sequence += extent != NULL;
    return extent;
}

/* Sizes are powers of two, so that the extents of one process fit the next. */
static bool grow(size_t object_size)
{
    size_t least = whole_pages(FIRST_EXTENT);
    while (least < object_size + sizeof(struct lk_spool_extent) + RESERVE)
        least *= 2;
    size_t doubled = spool.recent[0] ? MIN(2 * spool.recent[0]->size, LARGEST_EXTENT) : 0;
    struct lk_extent_request request = {spool.image, spool.sequence, MAX(least, doubled),
                                        least,       LK_NEED_FILES,  LK_NEED_TOTALS};
    if (spool.refused_at && lk_now() - spool.refused_at < TICKS_BEFORE_RETRY)
        return false;
    struct lk_spool_extent *extent = fit_address_space(&request) ? take_extent(&request) : NULL;
    enum lk_pressure pressure = request.need == LK_NEED_TOTALS    ? LK_ROOM_FOR_TOTALS
                                : request.need == LK_NEED_FOLDERS ? LK_ROOM_FOR_FOLDERS
                                                                  : LK_ROOM_FOR_FILES;
    LK_STORE_RELAXED(spool.pressure, MAX(spool.pressure, pressure));
    spool.refused_at = extent ? 0 : lk_now();
    if (!extent)
        return false;
    spool.mapped += extent->size;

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
        bool fits = extent && LK_LOAD_RELAXED(extent->used) + size + RESERVE <= extent->size;
        void *object = fits ? lk_extent_alloc(extent, size) : NULL;
        if (object)
            return object;
        lk_lock();
        has_room = spool.recent[0] != extent || grow(size);
        lk_unlock();
    }
    return NULL;
}

void *lk_spool_alloc_from_reserve(size_t size)
{
    void *object = lk_spool_alloc(size);
    struct lk_spool_extent *extent = __atomic_load_n(&spool.recent[0], __ATOMIC_ACQUIRE);
    return object || !extent ? object : lk_extent_alloc(extent, size);
}

void *lk_spool_alloc_alone(size_t size)
{
    lk_lock();
    size = whole_pages(size);
    struct lk_extent_request request = {spool.image, spool.sequence, size, size, LK_NEED_TRACE, LK_NEED_TRACE};
    struct lk_spool_extent *extent = take_extent(&request);
    lk_unlock();
    return extent ? lk_extent_alloc(extent, extent->size - sizeof *extent) : NULL;
}

void lk_spool_release(void *object)
{
    struct lk_spool_extent *extent = (struct lk_spool_extent *)object - 1;
    lk_lock();
    struct mapping *mapping = find_mapping(extent);
    if (mapping)
        mapping->extent = NULL;
    LK_SYS(munmap, extent, extent->size);
    lk_unlock();
}

void lk_spool_detach(void)
{
    lk_lock();
    bool has_image = lk_process.unforked->epoch;
    struct mapping *first = has_image ? spool.inherited : spool.is_detached ? NULL : spool.mappings;
    spool.is_detached = !has_image;
    for (struct mapping *old = first; old; old = old->next) {
        void *copy = old->extent ? lk_sys_map(NULL, old->size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) : NULL;
        if (copy)
            LK_SYS(mremap, memcpy(copy, old->extent, old->size), old->size, old->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                   old->extent);
    }
    lk_unlock();
}

void lk_spool_notice(const char *kind, const char *text)
{
    struct lk_spool_notice *notice = lk_spool_alloc(sizeof *notice + strlen(kind) + strlen(text) + 2);
    if (notice) {
        stpcpy(stpcpy(notice->texts, kind) + 1, text);
        lk_object_publish(&notice->object, LK_OBJECT_NOTICE);
    }
}

/* Room in the spool. */
#include "base/system.h"
#include "job/run.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/statfs.h>

bool lk_may_grow_to(uint64_t size)
{
    struct rlimit limit;
    return LK_SYS(prlimit64, 0, RLIMIT_FSIZE, NULL, &limit) == 0 && size <= limit.rlim_cur;
}

long lk_reserve(int fd, uint64_t at, size_t size)
{
    if (!lk_may_grow_to(at + size))
        return -EFBIG;
    long result;
    while ((result = LK_SYS(fallocate, fd, 0, at, size)) == -EINTR)
        continue;
    return result;
}

/* The program may need this file system too, so a trace leaves it a quarter or 256 MiB, and detail a quarter of that.
 */
static bool leaves_enough(int fd, size_t size, enum lk_need need)
{
    struct statfs system;
    if (need == LK_NEED_TOTALS || LK_SYS(fstatfs, fd, &system) || !system.f_blocks)
        return true;
    uint64_t block = (uint64_t)system.f_bsize, spare = MIN(system.f_blocks * block / 4, 256 << 20);
    return system.f_bavail * block >= size + (need == LK_NEED_TRACE ? spare : spare / 4);
}

static bool is_within_limit(const struct lk_settings *settings, uint64_t end, enum lk_need need)
{
    uint64_t limit = (uint64_t)settings->spool_limit_mib << 20;
    return !limit || need == LK_NEED_TOTALS || end <= (need == LK_NEED_TRACE ? limit - limit / 4 : limit);
}

static struct lk_spool_extent *begin_extent(void *mapping, size_t size)
{
    struct lk_spool_extent *extent = mapping;
    if (extent)
        *extent = (struct lk_spool_extent){.address = (uintptr_t)extent, .size = size, .used = sizeof *extent};
    return extent;
}

struct lk_spool_extent *lk_extent_in_file(struct lk_run *run, const struct lk_settings *settings, size_t size,
                                          enum lk_need need)
{
    struct stat status;
    uint64_t *end = &run->header->end;
    if (run->header->run != run->id || !is_within_limit(settings, __atomic_load_n(end, __ATOMIC_RELAXED) + size, need))
        return NULL;
    int fd = lk_sys_open(run->spool_path, O_RDWR | O_NOFOLLOW | O_NONBLOCK);
    if (fd < 0)
        return NULL;
    void *mapping = NULL;
    /* If the spool was removed, its name may be another file's by now. */
    if (LK_SYS(fstat, fd, &status) == 0 && status.st_ino == run->spool_inode && leaves_enough(fd, size, need)) {
        uint64_t at = __atomic_fetch_add(end, size, __ATOMIC_RELAXED);
        if (lk_reserve(fd, at, size) == 0)
            mapping = lk_sys_map(NULL, size, MAP_SHARED, fd, at);
        if (!mapping)
            __sync_bool_compare_and_swap(end, at + size, at);
    }
    LK_SYS(close, fd);
    return begin_extent(mapping, size);
}

struct lk_spool_extent *lk_extent_in_memory(struct lk_run *run, size_t size)
{
    struct lk_spool_header *header = run->header;
    if (header->run != run->id || header->segment_count >= LK_SPOOL_SEGMENTS)
        return NULL;
    long id = LK_SYS(shmget, IPC_PRIVATE, size, IPC_CREAT | 0600);
    if (id < 0)
        return NULL;
    uint32_t slot = __atomic_fetch_add(&header->segment_count, 1, __ATOMIC_RELAXED);
    long address = slot < LK_SPOOL_SEGMENTS ? LK_SYS(shmat, id, NULL, 0) : -ENOSPC;
    if (address < 0) {
        LK_SYS(shmctl, id, IPC_RMID, NULL);
        return NULL;
    }
    struct lk_spool_extent *extent = begin_extent((void *)address, size);
    extent->run = run->id;
    __atomic_store_n(&header->segments[slot], (int32_t)id + 1, __ATOMIC_RELEASE);
    return extent;
}

void lk_extent_publish(const struct lk_run *run, struct lk_spool_extent *extent, uint64_t image, uint64_t sequence)
{
    extent->run = run->id;
    extent->image = image;
    extent->sequence = sequence;
    __atomic_store_n(&extent->magic, LK_EXTENT_MAGIC, __ATOMIC_RELEASE);
}

/* Setting an object's size is what claims it, so a reader can step over objects whose makers were killed. */
void *lk_extent_alloc(struct lk_spool_extent *extent, size_t size)
{
    size = roundup(size, sizeof(uint64_t));
    for (uint64_t at = __atomic_load_n(&extent->used, __ATOMIC_RELAXED); at + size <= extent->size;) {
        struct lk_spool_object *object = (void *)((char *)extent + at);
        uint32_t taken = __sync_val_compare_and_swap(&object->size, 0, (uint32_t)size);
        if (!taken) {
            __atomic_store_n(&extent->used, at + size, __ATOMIC_RELAXED);
            return object;
        }
        at += taken;
    }
    return NULL;
}

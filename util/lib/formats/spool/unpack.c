/* Unpacks the archived extents of ended processes. */
#include "base/scratch.h"
#include "format/packed_words.h"
#include "formats/spool/spool.h"
#include "job/run.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/statfs.h>
#include <unistd.h>

enum { LARGEST_IN_MEMORY = 32 << 20, ALIGNMENT = 64, WRITE_SIZE = 128 << 10 };

struct copy {
    const struct lk_spool_packed_extent *packed;
    uint32_t packed_size, size;
    bool may_grow;
};

/* Adds the unpacked sizes to *total. */
static bool list_copies(struct lekha_log *log, const struct lk_held_extent *archive, struct lk_buffer *copies,
                        size_t *total)
{
    struct lk_found found;
    for (uint64_t at = sizeof(struct lk_spool_extent);
         (found = lk_spool_object_in(archive, 0, at, sizeof(struct lk_spool_packed_extent))).object; at += found.size) {
        const struct lk_spool_packed_extent *packed = found.object;
        uint32_t kind = __atomic_load_n(&packed->object.kind, __ATOMIC_ACQUIRE);
        uint64_t size = packed->size;
        if (kind == LK_OBJECT_UNFINISHED)
            continue;
        if (kind != LK_OBJECT_PACKED_EXTENT || size < sizeof(struct lk_spool_extent) ||
            size > LK_LARGEST_REUSED_EXTENT || size % sizeof(uint64_t))
            break;
        struct copy copy = {packed, found.size - (uint32_t)sizeof *packed, (uint32_t)size, archive->may_grow};
        if (!lk_buffer_add(copies, &copy, sizeof copy))
            return false;
        *total += roundup(size, ALIGNMENT);
    }
    if (found.size)
        lk_log_damage(log, "the records of some ended processes are damaged");
    lk_spool_touch(log->state, archive->size);
    return true;
}

/* Unpacks a copy to the zeroed `words`, and adds the extent that will be at spool->unpacked + at. */
static bool add_extent(struct lekha_log *log, const struct copy *copy, uint64_t *words, size_t at)
{
    struct lk_spool *spool = log->state;
    const struct lk_spool_extent *head = (const void *)words;
    if (!lk_unpack_tight_words(copy->packed->tight_words, copy->packed_size, words, copy->size / sizeof *words) ||
        head->magic != LK_EXTENT_MAGIC || head->run != spool->header.run) {
        lk_log_damage(log, "the records of some ended processes are damaged");
        return true;
    }
    struct lk_held_extent extent = {
        spool->unpacked + at,      copy->size, head->address, head->image, head->sequence, LK_EXTENT_UNPACKED,
        .may_grow = copy->may_grow};
    lk_spool_touch(spool, copy->packed_size);
    return lk_buffer_add(&spool->extents, &extent, sizeof extent);
}

static bool unpack_into_memory(struct lekha_log *log, const struct lk_buffer *copies)
{
    const struct lk_spool *spool = log->state;
    size_t at = 0;
    LK_EACH(const struct copy, copy, *copies) {
        if (!add_extent(log, copy, (uint64_t *)(spool->unpacked + at), at))
            return false;
        at += roundup(copy->size, ALIGNMENT);
    }
    return true;
}

static bool unpack_into_file(struct lekha_log *log, const struct lk_buffer *copies, int fd)
{
    struct lk_buffer pending = {0};
    size_t written = 0;
    bool is_done = true;
    LK_EACH(const struct copy, copy, *copies) {
        size_t at = written + pending.size;
        uint64_t *words = is_done ? lk_buffer_add(&pending, NULL, roundup(copy->size, ALIGNMENT)) : NULL;
        is_done = words && add_extent(log, copy, words, at);
        if (is_done && (pending.size >= WRITE_SIZE || copy + 1 == copy_end)) {
            is_done = write(fd, pending.bytes, pending.size) == (ssize_t)pending.size;
            written += pending.size;
            pending.size = 0;
        }
    }
    lk_buffer_free(&pending);
    return is_done;
}

/* The job may be using the same file system, so half of its room is left. Returns -1 if that is too little. */
static int open_scratch(size_t size)
{
    struct lk_error ignored = {0};
    struct statfs system;
    int fd = size > LARGEST_IN_MEMORY && lk_may_grow_to(size) ? lk_scratch_file(&ignored) : -1;
    if (fd < 0 || (fstatfs(fd, &system) == 0 && system.f_bavail * (uint64_t)system.f_bsize / 2 >= size))
        return fd;
    close(fd);
    return -1;
}

/* With a descriptor of -1, the extents go to memory. If it fails, it leaves the spool as it was. */
static bool unpack_all(struct lekha_log *log, const struct lk_buffer *copies, size_t size, int fd)
{
    struct lk_spool *spool = log->state;
    size_t extents_size = spool->extents.size;
    int flags = fd < 0 ? MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE : MAP_SHARED;
    void *mapping = mmap(NULL, size, PROT_READ | PROT_WRITE, flags, fd, 0);
    if (mapping == MAP_FAILED)
        return false;
    spool->unpacked = mapping;
    spool->unpacked_size = size;
    if (fd < 0 ? unpack_into_memory(log, copies) : (spool->is_unpacked_in_file = unpack_into_file(log, copies, fd)))
        return true;
    munmap(mapping, size);
    spool->unpacked = NULL;
    spool->extents.size = extents_size;
    return false;
}

bool lk_spool_unpack(struct lekha_log *log, const struct lk_buffer *archives)
{
    struct lk_buffer copies = {0};
    size_t size = 0;
    bool has_memory = true;
    LK_EACH(const struct lk_held_extent, archive, *archives)
        has_memory = has_memory && list_copies(log, archive, &copies, &size);
    int fd = has_memory ? open_scratch(size) : -1;
    has_memory =
        has_memory && (!size || (fd >= 0 && unpack_all(log, &copies, size, fd)) || unpack_all(log, &copies, size, -1));
    if (fd >= 0)
        close(fd);
    lk_buffer_free(&copies);
    return has_memory;
}

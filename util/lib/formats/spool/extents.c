/* The extents of a spool, in its file and in shared memory, and the objects in them. */
#include "base/order.h"
#include "formats/spool/spool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/shm.h>
#include <unistd.h>

enum { MAX_RESIDENT = 2 << 20 };

static bool is_extent(const struct lk_spool *spool, const struct lk_spool_extent *head, uint64_t room)
{
    return head->magic == LK_EXTENT_MAGIC && head->run == spool->header.run && head->size >= LK_SPOOL_GRANULE &&
           head->size % LK_SPOOL_GRANULE == 0 && room >= sizeof *head;
}

static bool add_extent(struct lk_spool *spool, const struct lk_spool_extent *head, uint8_t *bytes, uint64_t room,
                       bool is_copy)
{
    struct lk_held_extent extent = {bytes, MIN(head->size, room), head->address, head->image, head->sequence, is_copy};
    return lk_buffer_add(&spool->extents, &extent, sizeof extent);
}

/* A process killed while making an extent leaves zeros, which are stepped over. */
static bool find_in_file(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    uint64_t at = roundup(spool->header.mounts_at + spool->header.mounts_size, LK_SPOOL_GRANULE);
    for (struct lk_spool_extent head;
         at < spool->mapping_size && lk_read_at(log, at, &head, sizeof head) == LEKHA_OK;) {
        uint64_t room = spool->mapping_size - at;
        if (!is_extent(spool, &head, room)) {
            if (head.magic)
                lk_log_damage(log, "the spool has stretches that belong to no process");
            at += LK_SPOOL_GRANULE;
            continue;
        }
        if (head.size > room)
            lk_log_damage(log, "the spool is cut short at byte %zu", spool->mapping_size);
        if (!add_extent(spool, &head, spool->mapping + at, room, false))
            return false;
        at += MIN(head.size, room);
    }
    return true;
}

static bool find_in_memory(struct lekha_log *log, int id)
{
    struct lk_spool *spool = log->state;
    struct shmid_ds status;
    const struct lk_spool_extent *head = shmctl(id, IPC_STAT, &status) == 0 ? shmat(id, NULL, SHM_RDONLY) : MAP_FAILED;
    bool has_memory = true,
         is_there = head != MAP_FAILED && status.shm_segsz >= sizeof *head && head->run == spool->header.run;
    if (is_there && is_extent(spool, head, status.shm_segsz)) {
        uint8_t *copy = malloc(status.shm_segsz);
        has_memory = copy && add_extent(spool, head, memcpy(copy, head, status.shm_segsz), status.shm_segsz, true);
        if (!has_memory)
            free(copy);
    }
    if (head != MAP_FAILED)
        shmdt(head);
    if (!is_there)
        lk_log_damage(log, "part of the spool was kept in the shared memory of %s, and cannot be had",
                      spool->header.host);
    return has_memory;
}

static int by_image_and_sequence(const void *left, const void *right)
{
    const struct lk_held_extent *a = left, *b = right;
    return LK_COMPARE(a->image, b->image) ?: LK_COMPARE(a->sequence, b->sequence);
}

bool lk_spool_find_extents(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    bool has_memory = find_in_file(log);
    for (uint32_t i = 0; has_memory && i < MIN(spool->header.segment_count, LK_SPOOL_SEGMENTS); i++)
        if (spool->header.segments[i] > 0)
            has_memory = find_in_memory(log, spool->header.segments[i] - 1);
    LK_SORT(spool->extents, struct lk_held_extent, by_image_and_sequence);
    return has_memory;
}

void lk_spool_touch(struct lk_spool *spool, size_t bytes)
{
    /* The more changed pages there are to step around, the less often. */
    size_t changed_count = spool->changed_pages.count;
    if ((spool->touched += bytes) < MAX_RESIDENT + changed_count * 16 * LK_SPOOL_GRANULE)
        return;
    spool->touched = 0;
    uint64_t *changed = calloc(changed_count + 1, sizeof *changed), from = 0, page = (uint64_t)getpagesize();
    if (!changed || spool->has_unlisted_changes) {
        free(changed);
        return;
    }
    for (size_t i = 0; i < changed_count; i++)
        changed[i] = spool->changed_pages.keys[i];
    qsort(changed, changed_count, sizeof *changed, lk_by_u64);
    changed[changed_count] = howmany(spool->mapping_size, page);
    for (size_t i = 0; i <= changed_count; from = changed[i++] + 1)
        if (changed[i] > from)
            madvise(spool->mapping + from * page, (changed[i] - from) * page, MADV_DONTNEED);
    free(changed);
}

/* Its `object` is NULL if no object of at least `least` bytes stands at `at`. */
static struct lk_found object_in(const struct lk_held_extent *extent, uint32_t image, uint64_t at, size_t least)
{
    struct lk_found found = {NULL, 0, image};
    if (at % sizeof(uint64_t) || at >= extent->size || extent->size - at < least)
        return found;
    found.size = __atomic_load_n(&((struct lk_spool_object *)(extent->bytes + at))->size, __ATOMIC_RELAXED);
    if (found.size >= least && found.size <= extent->size - at)
        found.object = extent->bytes + at;
    return found;
}

bool lk_spool_walk(struct lekha_log *log, uint32_t index, bool (*visit)(struct lekha_log *, const struct lk_found *))
{
    struct lk_spool *spool = log->state;
    const struct lk_image *image = lk_image_at(spool, index);
    for (uint32_t i = 0; i < image->extent_count; i++) {
        const struct lk_held_extent *extent = &LK_ITEMS(spool->extents, struct lk_held_extent)[image->first_extent + i];
        struct lk_found found;
        uint64_t at = sizeof(struct lk_spool_extent);
        for (; (found = object_in(extent, index, at, sizeof(struct lk_spool_object))).object; at += found.size) {
            if (!visit(log, &found))
                return false;
            /* The kernel maps 16 pages at a fault. */
            lk_spool_touch(spool, MIN(found.size, 16 * LK_SPOOL_GRANULE));
        }
        if (found.size)
            lk_log_damage(log, "part of what process %" PRId64 " recorded is damaged", image->head.pid);
    }
    return true;
}

static struct lk_held_extent *extent_at(const struct lk_spool *spool, uint32_t index, uint64_t address)
{
    const struct lk_image *image = lk_image_at(spool, index);
    for (uint32_t i = image->extent_count; i-- > 0;) {
        struct lk_held_extent *extent = &LK_ITEMS(spool->extents, struct lk_held_extent)[image->first_extent + i];
        if (address - extent->address < extent->size)
            return extent;
    }
    return NULL;
}

struct lk_found lk_spool_object_at(const struct lk_spool *spool, uint32_t image, uint64_t address, size_t size)
{
    const struct lk_held_extent *extent = address ? extent_at(spool, image, address) : NULL;
    return extent ? object_in(extent, image, address - extent->address, size) : (struct lk_found){0};
}

static void note_change(struct lk_spool *spool, const struct lk_held_extent *extent, uint64_t at, size_t size)
{
    uint64_t page_size = (uint64_t)getpagesize(),
             first = extent->is_copy ? 0 : (uint64_t)(extent->bytes + at - spool->mapping);
    for (uint64_t page = first / page_size; !extent->is_copy && page * page_size < first + size; page++)
        spool->has_unlisted_changes |= lk_index_add(&spool->changed_pages, page) < 0;
}

void *lk_spool_alter(struct lk_spool *spool, uint32_t image, uint64_t address, size_t size)
{
    void *object = lk_spool_object_at(spool, image, address, size).object;
    const struct lk_held_extent *extent = object ? extent_at(spool, image, address) : NULL;
    if (extent)
        note_change(spool, extent, address - extent->address, size);
    return object;
}

uint64_t *lk_spool_cell_at(struct lk_spool *spool, uint32_t image, uint64_t address)
{
    struct lk_held_extent *extent = extent_at(spool, image, address);
    uint64_t at = extent ? address - extent->address : 0;
    if (!extent || at % sizeof(uint64_t) || extent->size - at < sizeof(uint64_t))
        return NULL;
    note_change(spool, extent, at, sizeof(uint64_t));
    return (uint64_t *)(extent->bytes + at);
}

const char *lk_spool_text(const struct lk_found *found, const char *text)
{
    const char *end = (const char *)found->object + found->size;
    return text && text < end && memchr(text, '\0', (size_t)(end - text)) ? text : NULL;
}

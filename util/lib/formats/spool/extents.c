/* The objects in a spool's extents, by their order and by their address. */
#include "base/order.h"
#include "formats/spool/spool.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum { MAX_RESIDENT = 2 << 20 };

/* `changed` are sorted addresses of pages. */
static void drop_unchanged_pages(const struct lk_mapped_file *file, const uint64_t *changed, size_t count)
{
    uintptr_t from = (uintptr_t)file->bytes, end = from + file->size;
    for (size_t i = 0; i < count && changed[i] < end; i++) {
        if (changed[i] > from)
            madvise((void *)from, changed[i] - from, MADV_DONTNEED);
        from = MAX(from, changed[i] + (uintptr_t)getpagesize());
    }
    if (from < end)
        madvise((void *)from, end - from, MADV_DONTNEED);
}

void lk_spool_touch(struct lk_spool *spool, size_t bytes)
{
    /* The more changed pages there are to step around, the less often. */
    size_t changed_count = spool->changed_pages.count;
    if ((spool->touched += bytes) < MAX_RESIDENT + changed_count * 16 * LK_SPOOL_GRANULE)
        return;
    spool->touched = 0;
    if (spool->is_unpacked_in_file)
        madvise(spool->unpacked, spool->unpacked_size, MADV_DONTNEED);
    uint64_t *changed = spool->has_unlisted_changes ? NULL : calloc(changed_count + 1, sizeof *changed);
    if (!changed)
        return;
    for (size_t i = 0; i < changed_count; i++)
        changed[i] = spool->changed_pages.keys[i];
    qsort(changed, changed_count, sizeof *changed, lk_by_u64);
    LK_EACH(struct lk_mapped_file, file, spool->files)
        if (file->size > MAX_RESIDENT / 8)
            drop_unchanged_pages(file, changed, changed_count);
    free(changed);
}

void lk_spool_touch_image(struct lk_spool *spool, uint32_t image)
{
    if (image != spool->touched_image)
        lk_spool_touch(spool, 4 * (size_t)LK_SPOOL_GRANULE);
    spool->touched_image = image;
}

struct lk_found lk_spool_object_in(const struct lk_held_extent *extent, uint32_t image, uint64_t at, size_t least)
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
    lk_spool_touch_image(spool, index);
    for (uint32_t i = 0; i < image->extent_count; i++) {
        const struct lk_held_extent *extent = &LK_ITEMS(spool->extents, struct lk_held_extent)[image->first_extent + i];
        struct lk_found found;
        uint64_t at = sizeof(struct lk_spool_extent);
        for (; (found = lk_spool_object_in(extent, index, at, sizeof(struct lk_spool_object))).object;
             at += found.size) {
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

static struct lk_held_extent *extent_of(const struct lk_spool *spool, uint32_t index)
{
    return &LK_ITEMS(spool->extents, struct lk_held_extent)[index];
}

static int by_address(const void *left, const void *right, void *spool)
{
    return LK_COMPARE(extent_of(spool, *(const uint32_t *)left)->address,
                      extent_of(spool, *(const uint32_t *)right)->address);
}

/* Where two extents overlap, the earlier had been released, and nothing refers to it any more. */
static void index_image(struct lk_spool *spool, struct lk_image *image)
{
    uint32_t *list = spool->by_address + image->first_extent, count = 0;
    for (uint32_t i = 0; i < image->extent_count; i++)
        list[i] = image->first_extent + i;
    qsort_r(list, image->extent_count, sizeof *list, by_address, spool);
    for (uint32_t i = 0; i < image->extent_count; i++) {
        const struct lk_held_extent *next = extent_of(spool, list[i]);
        const struct lk_held_extent *last = count ? extent_of(spool, list[count - 1]) : NULL;
        if (!last || next->address - last->address >= last->size)
            list[count++] = list[i];
        else if (next->sequence > last->sequence)
            list[count - 1] = list[i];
    }
    image->addressed_count = count;
}

bool lk_spool_index_addresses(struct lk_spool *spool)
{
    if (!(spool->by_address = calloc(LK_ITEM_COUNT(spool->extents, struct lk_held_extent) + 1, sizeof(uint32_t))))
        return false;
    LK_EACH(struct lk_image, image, spool->images)
        index_image(spool, image);
    return true;
}

static struct lk_held_extent *extent_at(const struct lk_spool *spool, uint32_t index, uint64_t address)
{
    const struct lk_image *image = lk_image_at(spool, index);
    const uint32_t *list = spool->by_address + image->first_extent;
    for (uint32_t count = image->addressed_count; count > 1; count -= count / 2)
        if (extent_of(spool, list[count / 2])->address <= address)
            list += count / 2;
    struct lk_held_extent *extent = extent_of(spool, *list);
    return address - extent->address < extent->size ? extent : NULL;
}

struct lk_found lk_spool_object_at(const struct lk_spool *spool, uint32_t image, uint64_t address, size_t size)
{
    const struct lk_held_extent *extent = address ? extent_at(spool, image, address) : NULL;
    return extent ? lk_spool_object_in(extent, image, address - extent->address, size) : (struct lk_found){0};
}

static void note_change(struct lk_spool *spool, const struct lk_held_extent *extent, uint64_t at, size_t size)
{
    uintptr_t page_size = (uintptr_t)getpagesize(), first = (uintptr_t)extent->bytes + at;
    for (uintptr_t page = first & -page_size; extent->storage == LK_EXTENT_MAPPED && page < first + size;
         page += page_size)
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

const char *lk_spool_next_text(const struct lk_found *found, const char *text)
{
    return text ? lk_spool_text(found, text + strlen(text) + 1) : NULL;
}

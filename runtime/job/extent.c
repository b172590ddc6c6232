#include "job/extent.h"

#include "base/system.h"
#include "job/slots.h"

#include <errno.h>
#include <sys/param.h>

struct taking {
    struct lk_run *run;
    struct lk_extent_request *request;
    struct lk_spool_extent *extent;
    int tries;
};

void lk_extent_publish(struct lk_spool_extent *extent, struct lk_spool_extent head, uint64_t magic)
{
    head.magic = extent->magic;
    head.address = (uintptr_t)extent;
    head.used = sizeof head;
    *extent = head;
    __atomic_store_n(&extent->magic, magic, __ATOMIC_RELEASE);
}

/* An ended process's extent needs no new storage, so it may be had even when the spool is full. */
static struct lk_spool_extent *find_room(const struct lk_room *room, size_t size, enum lk_need need)
{
    struct lk_spool_extent *extent = lk_slots_reuse_ended(room, size);
    if (extent || !lk_room_allows(room, size, need) || (extent = lk_slots_reuse_vacant(room, size)))
        return extent;
    uint64_t at;
    if ((extent = lk_room_take(room, size, need, &at)))
        lk_slots_add(room, at, size);
    return extent;
}

static long take(void *argument)
{
    struct taking *taking = argument;
    struct lk_extent_request *request = taking->request;
    struct lk_room room = lk_room_open(taking->run);
    /* The program has no descriptor to spare, but a helper thread will. */
    if (room.fd == -EMFILE && !taking->tries++)
        return -EMFILE;
    size_t size = lk_room_allows(&room, request->size, request->need) ? request->size : request->least_size;
    while (request->need < request->last_need && !lk_room_allows(&room, size, request->need))
        request->need++;
    if ((taking->extent = find_room(&room, size, request->need))) {
        struct lk_spool_extent head = {
            .run = room.header->run, .image = request->image, .sequence = request->sequence, .size = size};
        lk_extent_publish(taking->extent, head, LK_EXTENT_MAGIC);
        taking->run->has_extents = true;
    }
    lk_room_close(&room);
    return 0;
}

struct lk_spool_extent *lk_extent_take(struct lk_run *run, struct lk_extent_request *request)
{
    struct taking taking = {.run = run, .request = request};
    if (run->membership)
        lk_with_private_descriptors(take, &taking);
    return taking.extent;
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

#include "core/descriptors.h"

#include "base/system.h"
#include "core/paths.h"
#include "modules/stdio/stream.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

struct lk_descriptors lk_descriptors;

void lk_descriptors_reset(void)
{
    memset(lk_descriptors.leaves, 0, lk_descriptors.leaves_used * sizeof(struct lk_slot *));
    lk_descriptors.leaves_used = 0;
    lk_descriptors.children = 0;
    lk_descriptors.free = NULL;
}

static struct lk_slot *make_slot(int fd)
{
    if (lk_slot_of(fd) || (unsigned)fd >= LK_LEAVES * LK_LEAF_SLOTS)
        return lk_slot_of(fd);
    unsigned leaf = (unsigned)fd / LK_LEAF_SLOTS;
    lk_lock();
    lk_descriptors.leaves_used = MAX(lk_descriptors.leaves_used, leaf + 1);
    if (!lk_descriptors.leaves[leaf])
        __atomic_store_n(&lk_descriptors.leaves[leaf], lk_heap_alloc(LK_LEAF_SLOTS * sizeof(struct lk_slot)),
                         __ATOMIC_RELEASE);
    lk_unlock();
    return lk_slot_of(fd);
}

/* A slot keeps its last description for the next open, which therefore needs no lock. */
static struct lk_description *take_description(struct lk_slot *slot)
{
    struct lk_description *description = __atomic_exchange_n(&slot->spare, NULL, __ATOMIC_ACQUIRE);
    if (description)
        return description;
    lk_lock();
    description = lk_descriptors.free ?: lk_heap_alloc(sizeof *description);
    lk_descriptors.free = description ? description->next_free : NULL;
    lk_unlock();
    return description;
}

static void install(int fd, struct lk_slot *slot, struct lk_description *description)
{
    /* The kernel has ordered us after the number's last user. This load says so to the compiler too. */
    (void)__atomic_load_n(&slot->description, __ATOMIC_ACQUIRE);
    if (slot->streams)
        lk_streams_forget(fd, slot->streams);
    struct lk_description *old = __atomic_exchange_n(&slot->description, description, __ATOMIC_ACQ_REL);
    if (!old || __atomic_sub_fetch(&old->references, 1, __ATOMIC_ACQ_REL) ||
        __sync_bool_compare_and_swap(&slot->spare, NULL, old))
        return;
    lk_lock();
    old->next_free = lk_descriptors.free;
    lk_descriptors.free = old;
    lk_unlock();
}

static struct lk_description describe(struct lk_file *file, int flags, uint64_t now)
{
    return (struct lk_description){
        .file = file,
        .opened = now,
        .references = 1,
        .lending = LK_LOAD_RELAXED(lk_descriptors.lending),
        .appends = flags & O_APPEND,
    };
}

static struct lk_description *keep(int fd, const struct lk_description *content)
{
    struct lk_slot *slot = lk_is_attached() ? make_slot(fd) : NULL;
    struct lk_description *description = slot ? take_description(slot) : NULL;
    if (description)
        *description = *content;
    if (slot)
        install(fd, slot, description);
    return description;
}

struct lk_description *lk_descriptor_open(int fd, struct lk_file *file, int flags, uint64_t now)
{
    struct lk_description content = describe(file, flags, now);
    return keep(fd, &content);
}

struct lk_description *lk_description_adopt(int fd)
{
    if (fd < 0 || !lk_is_recording())
        return NULL;
    struct lk_description *description = lk_is_attached() ? lk_description_known(fd) : NULL;
    struct lk_recorder *recorder = description ? NULL : lk_enter();
    if (!recorder)
        return description;
    struct lk_file *file = lk_file_of_descriptor(recorder, fd);
    if (file) {
        struct lk_description content =
            describe(file, file->modules ? (int)MAX(LK_SYS(fcntl, fd, F_GETFL), 0) : 0, lk_now());
        content.is_moved_unseen = true;
        /* Two threads may meet the descriptor at once, and the second must not undo what the first has begun. */
        lk_lock();
        description = (lk_is_attached() ? lk_description_known(fd) : NULL) ?: keep(fd, &content);
        if (!description && (description = recorder->passing = recorder->passing ?: lk_heap_alloc(sizeof content)))
            *description = content;
        lk_unlock();
    }
    lk_leave(recorder);
    return description;
}

void lk_descriptor_bind(int fd, struct lk_description *description)
{
    struct lk_slot *slot = description ? make_slot(fd) : lk_slot_of(fd);
    if (!slot || (!description && !lk_description_known(fd)))
        return;
    if (description)
        __atomic_fetch_add(&description->references, 1, __ATOMIC_RELAXED);
    install(fd, slot, description);
}

void lk_descriptors_forget(unsigned first, unsigned last)
{
    for (unsigned fd = first; fd <= last && fd < lk_descriptors.leaves_used * LK_LEAF_SLOTS; fd++)
        lk_descriptor_bind((int)fd, NULL);
}

void lk_descriptors_lend(void)
{
    __atomic_fetch_add(&lk_descriptors.children, 1, __ATOMIC_RELAXED);
    __atomic_fetch_add(&lk_descriptors.lending, 1, __ATOMIC_RELAXED);
}

void lk_descriptors_return(void)
{
    if (__atomic_sub_fetch(&lk_descriptors.children, 1, __ATOMIC_RELAXED) < 0)
        __atomic_fetch_add(&lk_descriptors.children, 1, __ATOMIC_RELAXED);
    lk_paths_forget();
}

int64_t lk_offset_from_kernel(struct lk_description *description, int fd, int64_t moved)
{
    uint32_t lending = LK_LOAD_RELAXED(lk_descriptors.lending);
    bool has_children = LK_LOAD_RELAXED(lk_descriptors.children);
    int64_t end = LK_LOAD_RELAXED(description->file->is_regular) ? LK_SYS(lseek, fd, 0, SEEK_CUR) : -1;
    if (end < moved)
        return __atomic_fetch_add(&description->offset, moved, __ATOMIC_RELAXED);
    LK_STORE_RELAXED(description->offset, end);
    if (!has_children)
        LK_STORE_RELAXED(description->lending, lending);
    return end - moved;
}

int64_t lk_descriptor_size(int fd)
{
    struct stat status;
    return LK_SYS(fstat, fd, &status) == 0 && S_ISREG(status.st_mode) ? status.st_size : -1;
}

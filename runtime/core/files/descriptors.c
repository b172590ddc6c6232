/* The table of descriptors. identify.c finds out which file a descriptor is open on. */
#include "core/files/descriptors.h"

#include "base/system.h"
#include "core/hooks.h"

#include <string.h>
#include <sys/param.h>

struct lk_descriptors lk_descriptors LK_LARGE;

/* The child of a fork cannot ask the kernel about these, so it keeps what its parent knew. */
static void keep_only_foreign(void)
{
    for (int fd = 0; (unsigned)fd < lk_descriptors.leaves_used * LK_LEAF_SLOTS; fd++) {
        struct lk_slot *slot = lk_slot_of(fd);
        if (!slot)
            continue;
        bool is_foreign = slot->description && slot->description->certainty == LK_FOREIGN;
        *slot = (struct lk_slot){.description = is_foreign ? slot->description : NULL};
        if (is_foreign)
            slot->description->counted_in = NULL;
        lk_descriptors.open += is_foreign;
    }
}

void lk_descriptors_reset(void)
{
    lk_descriptors.open = 0;
    if (lk_descriptors.has_foreign) {
        keep_only_foreign();
    } else if (lk_descriptors.leaves_used) {
        memset(lk_descriptors.first_leaf, 0, sizeof lk_descriptors.first_leaf);
        memset(lk_descriptors.leaves, 0, lk_descriptors.leaves_used * sizeof(struct lk_slot *));
    }
    if (!lk_descriptors.has_foreign)
        lk_descriptors.leaves_used = 1;
    if (lk_descriptors.rested)
        memset(lk_descriptors.resting, 0, sizeof lk_descriptors.resting);
    lk_descriptors.children = 0;
    lk_descriptors.is_distrusted = lk_descriptors.has_been_replaced = false;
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
    if (description || !LK_LOAD_RELAXED(lk_descriptors.free))
        return description ?: lk_heap_alloc(sizeof *description);
    lk_lock();
    description = lk_descriptors.free ?: lk_heap_alloc(sizeof *description);
    LK_STORE_RELAXED(lk_descriptors.free, description ? description->next_free : NULL);
    lk_unlock();
    return description;
}

/*
 * Another thread may still be blocked in a call on a closed FIFO, and moves the description's offset when it returns.
 * So such a description waits its turn in a ring. Returns the one that may be reused now, or NULL.
 */
static struct lk_description *to_reuse(struct lk_description *closed)
{
    if (LK_LIKELY(!LK_LOAD_RELAXED(LK_LOAD_RELAXED(closed->file)->may_block)))
        return closed;
    unsigned turn = __atomic_fetch_add(&lk_descriptors.rested, 1, __ATOMIC_RELAXED) % LK_RESTING_DESCRIPTIONS;
    return __atomic_exchange_n(&lk_descriptors.resting[turn], closed, __ATOMIC_ACQ_REL);
}

static void install(int fd, struct lk_slot *slot, struct lk_description *description)
{
    /* The kernel has ordered us after the number's last user. This load says so to the compiler too. */
    (void)__atomic_load_n(&slot->description, __ATOMIC_ACQUIRE);
    if (slot->attached)
        LK_EACH_HOOK(module, descriptor_closes)
            module->descriptor_closes(fd, slot->attached);
    struct lk_description *old = __atomic_exchange_n(&slot->description, description, __ATOMIC_ACQ_REL);
    if (!old != !description)
        __atomic_fetch_add(&lk_descriptors.open, description ? 1 : UINT32_MAX, __ATOMIC_RELAXED);
    if (!old || __atomic_sub_fetch(&old->references, 1, __ATOMIC_ACQ_REL) || !(old = to_reuse(old)) ||
        __sync_bool_compare_and_swap(&slot->spare, NULL, old))
        return;
    lk_lock();
    old->next_free = lk_descriptors.free;
    LK_STORE_RELAXED(lk_descriptors.free, old);
    lk_unlock();
}

struct lk_description lk_describe(struct lk_file *file, int flags, uint64_t now)
{
    return (struct lk_description){
        .file = file,
        .last_used = now,
        .opened = now,
        .references = 1,
        .lending = LK_LOAD_RELAXED(lk_descriptors.lending),
        .appends = flags & O_APPEND,
    };
}

struct lk_description *lk_descriptor_keep(int fd, const struct lk_description *content)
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
    struct lk_description content = lk_describe(file, flags, now);
    return lk_descriptor_keep(fd, &content);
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

/* Modules no longer set `counted_in`, so each call goes through lk_description_of. */
void lk_descriptors_distrust(void)
{
    __atomic_store_n(&lk_descriptors.is_distrusted, true, __ATOMIC_SEQ_CST);
    for (int fd = 0; (unsigned)fd < lk_descriptors.leaves_used * LK_LEAF_SLOTS; fd++) {
        struct lk_description *description = lk_description_known(fd);
        if (description)
            LK_STORE_RELAXED(description->counted_in, NULL);
    }
}

/* The folder of a process's threads has two links, and one more for each of them. */
void lk_descriptors_unshared(void)
{
    struct stat threads;
    if (lk_is_recording() && (LK_SYS(newfstatat, AT_FDCWD, "/proc/self/task", &threads, 0) || threads.st_nlink != 3))
        lk_descriptors_distrust();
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

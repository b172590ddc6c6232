#include "modules/posix/async.h"

#include "core/hooks.h"

/* An open-addressed table in which a key lies somewhere in a window of slots. Its pages are touched as needed. */
enum { SLOTS = 1 << 15, WINDOW = 32, FREE = 0, CLAIMED = 1 };

struct table {
    uintptr_t keys[SLOTS + WINDOW];
    struct lk_pending pending[SLOTS + WINDOW];
};

static struct table *table;

static void forget_table(void)
{
    table = NULL;
}

LK_HOOKS = {.image_begins = forget_table};

bool lk_pending_begin(struct lk_pending *pending, int fd, enum lk_async_kind kind, int64_t offset, uintptr_t addresses)
{
    struct lk_call call;
    pending->kind = LK_ASYNC_OTHER;
    if (kind == LK_ASYNC_OTHER || !lk_call_begin(&call, fd, kind == LK_ASYNC_READ ? LK_READING : LK_WRITING))
        return false;
    *pending = (struct lk_pending){call.counted_in ? call.counted_in->file : call.file,
                                   call.span,
                                   call.description->opened,
                                   offset,
                                   addresses,
                                   fd,
                                   kind};
    if (call.counted_in)
        __atomic_fetch_add(&lk_process.image->async_started, 1, __ATOMIC_RELAXED);
    return true;
}

void lk_pending_end(struct lk_pending *pending, int64_t result)
{
    if (pending->kind == LK_ASYNC_OTHER)
        return;
    struct lk_call call = {
        lk_description_known(pending->fd), lk_posix_layer(pending->file), pending->file, pending->span, pending->fd,
        .spare.file = pending->file};
    /* The descriptor may have been closed meanwhile, and its description may be another file's. */
    if (!call.description || call.description->opened != pending->opened) {
        call.description = &call.spare;
        call.fd = -1;
    }
    if (call.counted_in)
        __atomic_fetch_add(&lk_process.image->async_finished, 1, __ATOMIC_RELAXED);
    if (pending->kind <= LK_ASYNC_WRITE)
        lk_posix_transfer(&call, (enum lekha_operation)pending->kind, pending->offset, result, pending->addresses);
    else
        lk_posix_synced(&call, pending->kind == LK_ASYNC_FSYNC ? LK_COL(posix, fsyncs) : LK_COL(posix, fdsyncs),
                        result < 0);
}

/* NULL also in the child of a fork that has not started to record. */
static struct table *current_table(void)
{
    return lk_process.unforked->epoch ? __atomic_load_n(&table, __ATOMIC_ACQUIRE) : NULL;
}

static struct table *make_table(void)
{
    lk_lock();
    struct table *current = current_table();
    if (!current && (current = lk_heap_alloc(sizeof *current)))
        __atomic_store_n(&table, current, __ATOMIC_RELEASE);
    lk_unlock();
    return current;
}

/* Changes the first slot of the key's window that holds `from` to CLAIMED, and returns it; -1 if there is none. */
static long claim(struct table *current, const void *key, uintptr_t from)
{
    long first = (long)((uintptr_t)key * 0x9e3779b97f4a7c15 >> 32) % SLOTS;
    for (long slot = first; slot < first + WINDOW; slot++)
        if (LK_LOAD_RELAXED(current->keys[slot]) == from &&
            __sync_bool_compare_and_swap(&current->keys[slot], from, CLAIMED))
            return slot;
    return -1;
}

/* One that finds no slot, or whose control block is used again first, stays started and unfinished; the log says so. */
void lk_async_begin(const void *key, int fd, enum lk_async_kind kind, int64_t offset, uintptr_t addresses)
{
    struct lk_pending pending;
    struct table *current =
        lk_pending_begin(&pending, fd, kind, offset, addresses) ? current_table() ?: make_table() : NULL;
    long slot = current ? claim(current, key, (uintptr_t)key) : -1;
    if (current && slot < 0)
        slot = claim(current, key, FREE);
    if (slot >= 0) {
        current->pending[slot] = pending;
        __atomic_store_n(&current->keys[slot], (uintptr_t)key, __ATOMIC_RELEASE);
    }
}

void lk_async_end(const void *key, int64_t result)
{
    struct table *current = key ? current_table() : NULL;
    long slot = current ? claim(current, key, (uintptr_t)key) : -1;
    if (slot < 0)
        return;
    struct lk_pending pending = current->pending[slot];
    __atomic_store_n(&current->keys[slot], FREE, __ATOMIC_RELEASE);
    lk_pending_end(&pending, result);
}

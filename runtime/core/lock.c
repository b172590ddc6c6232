#include "base/system.h"
#include "core/process.h"

#include <linux/futex.h>
#include <signal.h>

enum { FREE, HELD, AWAITED };

/* The address of its thread-local data tells a thread from the others, unless children of clone share that data. */
static uintptr_t caller(void)
{
    return lk_thread.epoch == LK_EPOCH_CLONED ? (uintptr_t)LK_SYS(gettid, 0) : (uintptr_t)&lk_thread;
}

bool lk_holds_lock(void)
{
    uintptr_t owner = LK_LOAD_RELAXED(lk_process.unforked->lock.owner);
    return owner && owner == caller();
}

void lk_lock(void)
{
    struct lk_lock *lock = &lk_process.unforked->lock;
    if (lk_holds_lock()) {
        lock->depth++;
        return;
    }
    uint64_t all = UINT64_MAX, before = 0;
    LK_SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    if (!__sync_bool_compare_and_swap(&lock->state, FREE, HELD))
        while (__atomic_exchange_n(&lock->state, AWAITED, __ATOMIC_ACQUIRE) != FREE)
            LK_SYS(futex, &lock->state, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
    LK_STORE_RELAXED(lock->owner, caller());
    lock->depth = 1;
    lock->signal_mask = before;
}

void lk_unlock(void)
{
    struct lk_lock *lock = &lk_process.unforked->lock;
    if (--lock->depth)
        return;
    uint64_t mask = lock->signal_mask;
    LK_STORE_RELAXED(lock->owner, 0);
    if (__atomic_exchange_n(&lock->state, FREE, __ATOMIC_RELEASE) == AWAITED)
        LK_SYS(futex, &lock->state, FUTEX_WAKE_PRIVATE, 1);
    LK_SYS(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof mask);
}

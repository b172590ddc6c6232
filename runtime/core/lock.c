#include "base/system.h"
#include "core/process.h"

#include <linux/futex.h>
#include <signal.h>

enum { FREE, HELD, AWAITED };

void lk_lock(void)
{
    if (lk_thread.lock_depth) {
        lk_thread.lock_depth++;
        return;
    }
    uint64_t all = UINT64_MAX, before;
    LK_SYS(rt_sigprocmask, SIG_BLOCK, &all, &before, sizeof all);
    lk_thread.mask_before_lock = before;
    lk_thread.lock_depth = 1;
    int *lock = &lk_process.unforked->lock;
    if (!__sync_bool_compare_and_swap(lock, FREE, HELD))
        while (__atomic_exchange_n(lock, AWAITED, __ATOMIC_ACQUIRE) != FREE)
            LK_SYS(futex, lock, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
}

void lk_unlock(void)
{
    if (--lk_thread.lock_depth)
        return;
    int *lock = &lk_process.unforked->lock;
    if (__atomic_exchange_n(lock, FREE, __ATOMIC_RELEASE) == AWAITED)
        LK_SYS(futex, lock, FUTEX_WAKE_PRIVATE, 1);
    LK_SYS(rt_sigprocmask, SIG_SETMASK, &lk_thread.mask_before_lock, NULL, sizeof(uint64_t));
}

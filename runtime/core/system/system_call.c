#include "core/system/system_call.h"

#include "base/relaxed.h"
#include "base/symbols.h"
#include "base/system.h"
#include "core/system/own_io.h"
#include "core/system/sandbox.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

/* ThreadSanitizer does not know the helper threads, so it would take the reuse of one's stack for a race. */
LK_CHECKS_FOR_RACES long lk_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    /* A call that may not return is not left counted, since the child of a vfork would leave it so for its parent. */
    bool may_return = number != SYS_execve && number != SYS_exit_group;
    bool is_allowed = lk_sandbox_begin_call(number, (const long[]){a, b, c, d, e, f});
    if (!may_return)
        lk_sandbox_end_call();
    long result = -EPERM;
    if (is_allowed) {
        int saved_errno = errno;
        result = LK_LIBC(syscall)(number, a, b, c, d, e, f);
        result = result == -1 ? -errno : result;
        errno = saved_errno;
    }
    if (may_return)
        lk_sandbox_end_call();
    lk_count_own_io(number, result);
    return result;
}

long lk_sys_clone(int (*function)(void *), void *stack_end, int flags, void *argument, int *tid)
{
    /* Not the next definition, which may be a sanitizer's. */
    static void *cache;
    typeof(clone) *real = __atomic_load_n(&cache, __ATOMIC_RELAXED) ?: lk_find_libc_symbol("clone");
    __atomic_store_n(&cache, real, __ATOMIC_RELAXED);
    long result = -EPERM;
    if (lk_sandbox_begin_call(SYS_clone, (const long[6]){flags, (long)stack_end, (long)tid})) {
        int saved_errno = errno;
        result = real(function, stack_end, flags, argument, tid, NULL, tid);
        result = result < 0 ? -errno : result;
        errno = saved_errno;
    }
    lk_sandbox_end_call();
    return result;
}

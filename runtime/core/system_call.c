#include "core/system_call.h"

#include "base/symbols.h"
#include "base/system.h"

#include <errno.h>
#include <sched.h>
#include <unistd.h>

long lk_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    int saved_errno = errno;
    long result = LK_LIBC(syscall)(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved_errno;
    return result;
}

long lk_sys_clone(int (*function)(void *), void *stack_end, int flags, void *argument, int *tid)
{
    /* Not the next definition, which may be a sanitizer's. */
    static void *cache;
    typeof(clone) *real = __atomic_load_n(&cache, __ATOMIC_RELAXED) ?: lk_find_libc_symbol("clone");
    __atomic_store_n(&cache, real, __ATOMIC_RELAXED);
    int saved_errno = errno;
    long result = real(function, stack_end, flags, argument, tid, NULL, tid);
    result = result < 0 ? -errno : result;
    errno = saved_errno;
    return result;
}

/* The commands' side of base/system.h. A command has its process to itself, so these are plain calls. */
#include "base/system.h"

#include <errno.h>
#include <unistd.h>

long lk_system_call(long number, long a, long b, long c, long d, long e, long f)
{
    int saved_errno = errno;
    long result = syscall(number, a, b, c, d, e, f);
    result = result == -1 ? -errno : result;
    errno = saved_errno;
    return result;
}

long lk_with_private_descriptors(long (*work)(void *), void *argument)
{
    return work(argument);
}

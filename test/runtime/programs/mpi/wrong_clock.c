/* Preloaded, this sets the time of day on a host called nodeN ahead by N hours. */
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/utsname.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *time)
{
    struct utsname system;
    int result = (int)syscall(SYS_clock_gettime, clock, time);
    if (clock == CLOCK_REALTIME && uname(&system) == 0)
        time->tv_sec += 3600 * strtol(system.nodename + sizeof "node" - 1, NULL, 10);
    return result;
}

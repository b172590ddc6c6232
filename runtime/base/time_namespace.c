#include "base/time_namespace.h"

#include "base/system.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#define INITIAL_NAMESPACE 0xEFFFFFFAU /* The kernel's PROC_TIME_INIT_INO. */

struct lk_time_offsets lk_time_offsets;

static uint64_t known_namespace = INITIAL_NAMESPACE;

/* 0 if there is no such link, as before Linux 5.6. */
static uint64_t namespace_at(const char *link)
{
    struct stat status;
    return LK_SYS(newfstatat, AT_FDCWD, link, &status, 0) == 0 ? status.st_ino : 0;
}

/* A line has a clock's name, the seconds, which may be negative, and the nanoseconds. */
static int64_t offset_of(const char *text, const char *clock)
{
    char *at = strstr(text, clock);
    if (!at)
        return 0;
    int64_t seconds = strtoll(at + strlen(clock), &at, 10);
    return seconds * 1000000000 + strtoll(at, NULL, 10);
}

void lk_time_offsets_update(void)
{
    uint64_t own = namespace_at("/proc/self/ns/time");
    if (!own || own == __atomic_load_n(&known_namespace, __ATOMIC_ACQUIRE))
        return;
    /* The kernel tells only the offsets of the namespace that children will get. */
    char text[128];
    if (own != namespace_at("/proc/self/ns/time_for_children") ||
        lk_read_text("/proc/self/timens_offsets", text, sizeof text) <= 0)
        return;
    lk_time_offsets = (struct lk_time_offsets){offset_of(text, "monotonic"), offset_of(text, "boottime")};
    __atomic_store_n(&known_namespace, own, __ATOMIC_RELEASE);
}

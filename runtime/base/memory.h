/* A process's memory, from the text of its /proc/PID/status. */
#ifndef LK_BASE_MEMORY_H
#define LK_BASE_MEMORY_H

#include <stdint.h>
#include <string.h>

enum { LK_STATUS_SIZE = 8192 };

#define LK_RESIDENT "\nVmRSS:"
#define LK_PEAK_RESIDENT "\nVmHWM:"

/* In bytes; -1 if the text lacks that line. */
static inline int64_t lk_status_bytes(const char *status, const char *title)
{
    const char *at = strstr(status, title);
    uint64_t kib = 0;
    if (!at)
        return -1;
    for (at += strlen(title), at += strspn(at, " \t"); *at >= '0' && *at <= '9'; at++)
        kib = 10 * kib + (uint64_t)(*at - '0');
    return (int64_t)(kib << 10);
}

#endif

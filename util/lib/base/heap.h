#ifndef LK_BASE_HEAP_H
#define LK_BASE_HEAP_H

#include <malloc.h>

/*
 * For work that frees and allocates large buffers again and again. Otherwise malloc returns them to the kernel, and the
 * next round faults them in again. This holds for the whole process, so the public library must not call it.
 */
static inline void lk_keep_freed_memory(int largest_buffer_mib, int heap_mib)
{
    mallopt(M_MMAP_THRESHOLD, largest_buffer_mib << 20);
    mallopt(M_TRIM_THRESHOLD, heap_mib << 20);
}

/* For a command that summarises one log after another. A Darshan log has large buffers, and fills little of them. */
static inline void lk_keep_memory_between_logs(void)
{
    enum { KEPT_BUFFER_MIB = 30, KEPT_HEAP_MIB = 64 };
    lk_keep_freed_memory(KEPT_BUFFER_MIB, KEPT_HEAP_MIB);
}

#endif

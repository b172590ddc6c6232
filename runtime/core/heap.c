/* Private memory straight from the kernel: the program's allocator may be what is calling us. */
#include "base/system.h"
#include "core/process.h"

#include <sys/mman.h>
#include <sys/param.h>

enum { BLOCK = 256 << 10, ALIGNMENT = 16, CACHE_LINE = 64 };

static char *next, *end;

void *lk_heap_alloc(size_t size)
{
    /* Whole cache lines where that wastes little, so that threads do not share them. */
    size_t alignment = size % CACHE_LINE && size < 16 * CACHE_LINE ? ALIGNMENT : CACHE_LINE;
    size = roundup(size, alignment);
    if (size > BLOCK / 4)
        return lk_sys_map(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    lk_lock();
    char *room = (char *)roundup((uintptr_t)next, alignment);
    if ((uintptr_t)room + size > (uintptr_t)end) {
        room = lk_sys_map(NULL, BLOCK, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        end = room ? room + BLOCK : NULL;
    }
    next = room ? room + size : NULL;
    lk_unlock();
    return room;
}

void lk_heap_reset(void)
{
    next = end = NULL;
}

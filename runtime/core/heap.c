/* Private memory straight from the kernel: the program's allocator may be what is calling us. */
#include "base/system.h"
#include "core/process.h"

#include <sys/mman.h>
#include <sys/param.h>

enum { BLOCK_SIZE = 256 << 10, ALIGNMENT = 16, CACHE_LINE = 64 };

/* The start of the block that memory is taken from. */
static struct block {
    size_t used;
} * current;

static void *take(struct block *block, size_t size, size_t alignment)
{
    for (size_t used = LK_LOAD_RELAXED(block->used), at; (at = roundup(used, alignment)) + size <= BLOCK_SIZE;)
        if (__atomic_compare_exchange_n(&block->used, &used, at + size, true, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
            return (char *)block + at;
    return NULL;
}

void *lk_heap_alloc(size_t size)
{
    /* Whole cache lines where that wastes little, so that threads do not share them. */
    size_t alignment = size % CACHE_LINE && size < 16 * CACHE_LINE ? ALIGNMENT : CACHE_LINE;
    size = roundup(size, alignment);
    if (size > BLOCK_SIZE / 4)
        return lk_sys_map(NULL, size, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    for (;;) {
        struct block *block = __atomic_load_n(&current, __ATOMIC_ACQUIRE), *fresh;
        void *memory = block ? take(block, size, alignment) : NULL;
        if (memory || !(fresh = lk_sys_map(NULL, BLOCK_SIZE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0)))
            return memory;
        fresh->used = sizeof *fresh;
        if (!__sync_bool_compare_and_swap(&current, block, fresh))
            LK_SYS(munmap, fresh, BLOCK_SIZE);
    }
}

void lk_heap_reset(void)
{
    current = NULL;
}

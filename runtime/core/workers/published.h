/* The table in the spool through which workers, in any process, see the regions of the thread that started them. */
#ifndef LK_CORE_WORKERS_PUBLISHED_H
#define LK_CORE_WORKERS_PUBLISHED_H

#include "core/process.h"
#include "format/shared.h"

/* False in a run without regions, where nothing else here needs to be asked. */
LK_INLINE bool lk_has_published_stacks(void)
{
    return lk_process.has_joined &&
           (__atomic_load_n(&lk_run.header->flags, __ATOMIC_ACQUIRE) & LK_SPOOL_HAS_PUBLISHED_STACKS);
}

/* The key of a thread in this process's pid namespace. */
LK_INLINE uint64_t lk_thread_key(long id)
{
    return lk_run.owner >> 32 << 32 | (uint32_t)id;
}

/* A thread's entry, or NULL. Another thread changes it meanwhile, so read each word once, as a relaxed atomic. */
const struct lk_published_stack *lk_published_find(uint64_t thread);

/* An empty entry for the calling thread; NULL if there is no room. It takes no lock. */
struct lk_published_stack *lk_published_claim(uint64_t thread);

void lk_published_release(uint64_t thread);

#endif

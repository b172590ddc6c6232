/* The table in the spool through which workers, in any process, see the regions of the thread that started them. */
#ifndef LK_CORE_WORKERS_PUBLISHED_H
#define LK_CORE_WORKERS_PUBLISHED_H

#include "core/process.h"
#include "format/shared.h"

/*
 * The spool whose table this program uses; NULL until it records. If that file is removed, the run goes on in a copy,
 * but a leader and its workers would not move there at the same time. So they keep to this one, which stays mapped.
 */
extern struct lk_spool_header *lk_published_header __attribute__((visibility("hidden")));

/* False in a run without regions, where nothing else here needs to be asked. */
LK_INLINE bool lk_has_published_stacks(void)
{
    const struct lk_spool_header *header = __atomic_load_n(&lk_published_header, __ATOMIC_ACQUIRE);
    return header && (__atomic_load_n(&header->flags, __ATOMIC_ACQUIRE) & LK_SPOOL_HAS_PUBLISHED_STACKS);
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

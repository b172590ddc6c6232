#include "core/workers/published.h"

#include "base/system.h"
#include "format/rows.h"
#include "job/spool_file.h"

#include <errno.h>

/* A key lies within this many places of its hash. A place is freed by zeroing it, so a search looks at all of them. */
enum { PLACES = 16 };

struct lk_spool_header *lk_published_header;

static struct lk_published_stacks *table(void)
{
    return &lk_spool_shared(lk_published_header)->regions;
}

static size_t place_of(uint64_t thread, size_t step)
{
    return ((thread * 0x9e3779b97f4a7c15 >> 40) + step) % LK_PUBLISHED_STACKS;
}

static long search(uint64_t thread)
{
    if (!thread || !lk_has_published_stacks())
        return -1;
    for (size_t step = 0; step < PLACES; step++)
        if (LK_LOAD_RELAXED(table()->threads[place_of(thread, step)]) == thread)
            return (long)place_of(thread, step);
    return -1;
}

const struct lk_published_stack *lk_published_find(uint64_t thread)
{
    long place = search(thread);
    return place < 0 ? NULL : &table()->stacks[place];
}

/* A thread that was killed, or whose process has exited, could not release its place. */
static bool has_ended(uint64_t thread)
{
    return thread == lk_thread_key((uint32_t)thread) && LK_SYS(kill, (uint32_t)thread, 0) == -ESRCH;
}

static long take_place(uint64_t thread, bool of_ended_threads)
{
    for (size_t step = 0; step < PLACES; step++) {
        uint64_t *key = &table()->threads[place_of(thread, step)], owner = LK_LOAD_RELAXED(*key);
        if ((!owner || (of_ended_threads && has_ended(owner))) && __sync_bool_compare_and_swap(key, owner, thread))
            return (long)place_of(thread, step);
    }
    return -1;
}

struct lk_published_stack *lk_published_claim(uint64_t thread)
{
    if (!lk_has_published_stacks() && !lk_reserve_mapped(table(), sizeof *table()))
        return NULL;
    __atomic_fetch_or(&lk_published_header->flags, LK_SPOOL_HAS_PUBLISHED_STACKS, __ATOMIC_RELEASE);
    long place = search(thread);
    if (place < 0 && (place = take_place(thread, false)) < 0 && (place = take_place(thread, true)) < 0)
        return NULL;
    struct lk_published_stack *stack = &table()->stacks[place];
    LK_STORE_RELAXED(stack->innermost, 0);
    for (size_t i = 0; i < LK_COUNT_OF(stack->open); i++)
        LK_STORE_RELAXED(stack->open[i], 0);
    for (size_t i = 0; i < LK_COUNT_OF(stack->suspended); i++)
        LK_STORE_RELAXED(stack->suspended[i], 0);
    return stack;
}

void lk_published_release(uint64_t thread)
{
    long place = search(thread);
    if (place >= 0)
        LK_STORE_RELAXED(table()->threads[place], 0);
}

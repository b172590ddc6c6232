/* Keeping a thread's published stack equal to its open regions, once it has started a worker. */
#include "core/calls/rows.h"
#include "core/workers/workers.h"

#include <sys/param.h>

static uint64_t region_at(uint64_t level)
{
    return LK_CELLS_OF((const struct lk_spool_row *)lk_worker.stack->open[level].row, regions)->id;
}

/* The log lacks the names of a process that is left out, so no other may count in its regions. */
static bool has_recorded_stack(void)
{
    return lk_worker.stack &&
           !(LK_LOAD_RELAXED(lk_process.image->flags) & (LK_IMAGE_LEFT_OUT | LK_IMAGE_RANK_EXCLUDED));
}

uint64_t lk_leader_innermost(uint32_t *depth)
{
    *depth = has_recorded_stack() ? (uint32_t)lk_worker.stack->depth : 0;
    return *depth ? region_at(*depth - 1) : 0;
}

static bool begin_publishing(void)
{
    if (lk_worker.has_no_place || !has_recorded_stack())
        return false;
    lk_worker.published = lk_published_claim(lk_thread_key(lk_thread.id));
    lk_worker.has_no_place = !lk_worker.published;
    for (uint64_t level = 0; lk_worker.published && level < MIN(lk_worker.stack->depth, LK_PUBLISHED_LEVELS); level++)
        LK_STORE_RELAXED(lk_worker.published->open[level], region_at(level));
    return lk_worker.published;
}

/*
 * The stores are ordered so that a worker which reads between two of them finds either the old region of its level or
 * the new one.
 */
void lk_leader_publish(void)
{
    if (LK_UNLIKELY(!lk_worker.published) && !begin_publishing())
        return;
    struct lk_published_stack *published = lk_worker.published;
    uint64_t depth = lk_worker.stack->depth, innermost = depth ? region_at(depth - 1) : 0;
    if (depth - 1 < LK_PUBLISHED_LEVELS)
        LK_STORE_RELAXED(published->open[depth - 1], innermost);
    __atomic_store_n(&published->innermost, innermost, __ATOMIC_RELEASE);
    if (depth < LK_PUBLISHED_LEVELS)
        __atomic_store_n(&published->open[depth], 0, __ATOMIC_RELEASE);
}

void lk_leader_use_stack(const struct lk_spool_stack *stack)
{
    if (lk_worker.published)
        lk_published_release(lk_thread_key(lk_thread.id));
    lk_worker.published = NULL;
    lk_worker.stack = stack;
}

void lk_leader_mark_suspended(uint64_t region, bool is_suspended)
{
    for (size_t i = 0; lk_worker.published && i < LK_PUBLISHED_SUSPENSIONS; i++) {
        if (LK_LOAD_RELAXED(lk_worker.published->suspended[i]) == (is_suspended ? 0 : region)) {
            __atomic_store_n(&lk_worker.published->suspended[i], is_suspended ? region : 0, __ATOMIC_RELEASE);
            return;
        }
    }
}

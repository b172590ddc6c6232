/* The lifetimes of processes, where they reach beyond what each noted itself. */
#include "base/clock.h"
#include "formats/spool/threads.h"

#include <sys/param.h>

/* It goes by the image's own reading of the kernel's clock, since the estimated rate of ticks changes as a spool grows.
 */
double lk_process_start_ns(const struct lk_spool *spool, const struct lk_spooled_process *process)
{
    if (!process->image_count)
        return lk_spool_ns(spool, process->start_ticks);
    struct lk_anchor origin = spool->header.origin, start = lk_image_at(spool, process->first_image)->head.start;
    double ns = (double)(int64_t)(start.monotonic_ns - origin.monotonic_ns);
    if (process->spawn_ticks > origin.ticks && process->spawn_ticks < start.ticks)
        ns -= (double)(start.ticks - process->spawn_ticks) * lk_clock_rate(origin, start);
    return ns * lk_clock_drift(&spool->header);
}

/* Notes which children a process was waiting for at its end. */
static void note_waits(struct lk_spool *spool)
{
    LK_EACH(struct lk_held_thread, thread, spool->threads) {
        struct lk_spooled_process *process = lk_process_at(spool, lk_image_at(spool, thread->image)->process);
        for (uint32_t level = 0; level < thread->depth && lk_is_last_image(spool, thread->image); level++)
            if (thread->saved.calls[level].label.kind == LK_CALL_WAIT && process->awaited_pid != -1)
                process->awaited_pid = (int64_t)thread->saved.calls[level].argument;
    }
}

/* Whether the parent would have reaped the child at once, had that ended before it. */
static bool was_watched_by(const struct lk_spool *spool, const struct lk_spooled_process *parent,
                           const struct lk_spooled_process *child)
{
    if (!parent->image_count || parent->is_running || child->row.parent_pid != parent->row.pid)
        return false;
    return parent->awaited_pid == -1 || parent->awaited_pid == child->row.pid ||
           (lk_last_image(spool, parent)->head.flags & LK_IMAGE_STARTS_RANKS);
}

void lk_spool_settle_ends(struct lk_spool *spool)
{
    uint64_t now = 0;
    LK_EACH(struct lk_spooled_process, process, spool->processes) {
        if (!process->is_running || !spool->is_from_this_boot)
            continue;
        now = now ?: lk_clock_ticks(spool->header.flags & LK_SPOOL_TSC);
        process->end_ticks = MAX(process->end_ticks, now);
    }
    note_waits(spool);
    /* Processes are in the order of their starts, so a parent's end is settled before its children's. */
    LK_EACH(struct lk_spooled_process, process, spool->processes) {
        const struct lk_spooled_process *parent =
            process->parent == LK_NO_INDEX ? NULL : lk_process_at(spool, process->parent);
        if (process->row.ending == LEKHA_ENDING_UNKNOWN && parent && was_watched_by(spool, parent, process))
            process->end_ticks = MAX(process->end_ticks, parent->end_ticks);
    }
}

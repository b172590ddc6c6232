/* Copying the records of threads, with the calls that they are in. */
#include "formats/spool/threads.h"

#include "formats/spool/counters.h"

#include <string.h>
#include <sys/param.h>

enum { MAX_TRIES = 20 };

static bool is_sound(const struct lk_spool_call *call)
{
    return call->label.time_class <= LK_UNTIMED &&
           (call->label.kind < LK_CALL_KIND_COUNT || call->label.kind == LK_LIBRARY_CALL);
}

/*
 * A running thread may end a call and begin another during the copy. A level counts only if its start is the same
 * before and after. The totals were then copied while that call was in flight, and so do not hold it too.
 */
static void copy_thread(const struct lk_spool_thread *live, struct lk_held_thread *held)
{
    for (int tries = 0; tries < MAX_TRIES; tries++) {
        uint64_t starts[LK_CALL_LEVELS];
        for (int level = 0; level < LK_CALL_LEVELS; level++)
            starts[level] = __atomic_load_n(&live->calls[level].start, __ATOMIC_ACQUIRE);
        memcpy(&held->saved, live, sizeof *live);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        for (held->depth = 0; held->depth < LK_CALL_LEVELS; held->depth++) {
            uint64_t start = starts[held->depth];
            if (!start || start != held->saved.calls[held->depth].start ||
                start != __atomic_load_n(&live->calls[held->depth].start, __ATOMIC_ACQUIRE))
                break;
        }
        if (held->depth || !starts[0])
            return;
    }
}

/* A signal may end a thread that has recorded its call, and not yet marked the end. */
static bool is_in_journal(const struct lk_held_recorder *recorder, const struct lk_spool_call *call)
{
    for (uint32_t i = recorder->entry_count; i-- > 0 && recorder->entry_count - i <= LK_ENTRY_VALUES + 2;)
        if (recorder->entries[i].key.kind <= LK_OTHER_CALL && recorder->entries[i].start == call->start)
            return true;
    return false;
}

bool lk_spool_take_threads(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    const struct lk_held_recorder *recorder = LK_ITEMS(spool->calls->recorders, struct lk_held_recorder);
    size_t recorders_left = LK_ITEM_COUNT(spool->calls->recorders, struct lk_held_recorder);
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_THREAD]) {
        struct lk_spooled_process *process = lk_owner_of(spool, found);
        struct lk_held_thread held = {.image = found->image};
        if (!process)
            continue;
        copy_thread(found->object, &held);
        for (; recorders_left && recorder->found.image < found->image; recorders_left--)
            recorder++;
        /* What MPI_Abort does on its way out is not where the program stood. */
        const struct lk_spool_image *image = &lk_image_at(spool, found->image)->head;
        while ((image->flags & LK_IMAGE_ABORTING) && held.depth &&
               held.saved.calls[held.depth - 1].start > image->end.ticks)
            held.depth--;
        for (uint32_t level = 0; level < held.depth; level++) {
            struct lk_spool_call *call = &held.saved.calls[level];
            if (!is_sound(call)) {
                lk_log_damage(log, "the record of a call in flight is damaged");
                held.depth = level;
                break;
            }
            process->end_ticks = MAX(process->end_ticks, call->start);
            /* Without a file, its time goes to no file's row again. */
            for (size_t i = 0; i < recorders_left && recorder[i].found.image == found->image; i++)
                if (call->label.kind != LK_LIBRARY_CALL && is_in_journal(&recorder[i], call))
                    call->label.layer = LK_MAX_LAYERS;
        }
        lk_spool_touch(spool, found->size);
        if (!lk_buffer_add(&spool->threads, &held, sizeof held))
            return false;
    }
    LK_EACH(struct lk_found, found, spool->found[LK_OBJECT_BLOCKED]) {
        const struct lk_spool_blocked *blocked = found->object;
        struct lk_found *latest = lk_map_entry(
            &spool->blocked, lk_key_pair((uint64_t)blocked->pid, (uint64_t)blocked->thread), found, sizeof *found);
        if (!latest)
            return false;
        *latest = *found;
    }
    return true;
}

const struct lk_spool_call *lk_timed_call_in_flight(const struct lk_held_thread *thread)
{
    for (uint32_t level = 0; level < thread->depth; level++)
        if (thread->saved.calls[level].label.time_class != LK_UNTIMED)
            return &thread->saved.calls[level];
    return NULL;
}

/* An exec ends the other threads when it is called, and not when the new program starts to record. */
uint64_t lk_flight_end(const struct lk_spool *spool, uint32_t image)
{
    return lk_image_at(spool, image)->exec_ticks ?: lk_image_end(spool, image);
}

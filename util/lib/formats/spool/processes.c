/* Finds the processes of a spool, and sorts their objects by kind. */
#include "base/clock.h"
#include "format/layouts.h"
#include "format/regions.h"
#include "format/sites.h"
#include "formats/spool/counters.h"
#include "formats/spool/threads.h"

struct lk_spooled_process *lk_owner_of(const struct lk_spool *spool, const struct lk_found *found)
{
    lk_spool_touch_image((struct lk_spool *)spool, found->image);
    uint32_t index = lk_image_at(spool, found->image)->process;
    return index == LK_NO_INDEX || lk_process_at(spool, index)->is_left_out ? NULL : lk_process_at(spool, index);
}

void lk_spool_note_anchor(struct lk_spool *spool, struct lk_anchor anchor)
{
    if (anchor.ticks > spool->latest.ticks)
        spool->latest = anchor;
}

/* Whether an object tells only of the past, so that a look at the running processes can do without it. */
static bool is_history(uint32_t kind, const struct lk_found *found)
{
    const struct lk_spool_record *record = found->object;
    if (kind == LK_OBJECT_RECORD)
        return found->size >= sizeof *record && (__atomic_load_n(&record->counters, __ATOMIC_RELAXED) & LK_PACKED);
    return kind == LK_OBJECT_EVENTS || kind == LK_OBJECT_START || kind == LK_OBJECT_CHILD || kind == LK_OBJECT_SAMPLE;
}

static bool sort_object(struct lekha_log *log, const struct lk_found *found)
{
    static const size_t least[LK_OBJECT_KINDS] = {
        [LK_OBJECT_RECORDER] = sizeof(struct lk_spool_recorder),
        [LK_OBJECT_ROW] = sizeof(struct lk_spool_row),
        [LK_OBJECT_EVENTS] = sizeof(struct lk_spool_events),
        [LK_OBJECT_START] = offsetof(struct lk_spool_start, own_bytes_read),
        [LK_OBJECT_CHILD] = offsetof(struct lk_spool_child, children_cpu_ns),
        [LK_OBJECT_NOTICE] = sizeof(struct lk_spool_notice),
        [LK_OBJECT_RECORD] = 3 * sizeof(uint64_t),
        [LK_OBJECT_SAMPLE] = sizeof(struct lk_spool_sample),
        [LK_OBJECT_THREAD] = sizeof(struct lk_spool_thread),
        [LK_OBJECT_WATCHED] = sizeof(struct lk_spool_watched),
        [LK_OBJECT_BLOCKED] = sizeof(struct lk_spool_blocked),
        [LK_OBJECT_LAYOUT] = sizeof(struct lk_spool_layout),
        [LK_OBJECT_BINARY] = sizeof(struct lk_spool_binary),
        [LK_OBJECT_FUNCTION] = sizeof(struct lk_spool_function),
        [LK_OBJECT_CALL_STACK] = sizeof(struct lk_spool_call_stack),
        [LK_OBJECT_SITE] = sizeof(struct lk_spool_site),
        [LK_OBJECT_STACK] = sizeof(struct lk_spool_stack),
    };
    struct lk_spool *spool = log->state;
    uint32_t kind = __atomic_load_n(&((struct lk_spool_object *)found->object)->kind, __ATOMIC_ACQUIRE);
    if (kind >= LK_OBJECT_KINDS || !least[kind] || (spool->is_live && is_history(kind, found)))
        return true;
    if (found->size < least[kind]) {
        lk_log_damage(log, "a record in the spool is damaged, and is left out");
        return true;
    }
    return lk_buffer_add(&spool->found[kind], found, sizeof *found);
}

bool lk_spool_find_processes(struct lekha_log *log)
{
    struct lk_spool *spool = log->state;
    if (!lk_spool_find_images(log) || !lk_spool_index_addresses(spool))
        return false;
    for (uint32_t i = 0; i < LK_ITEM_COUNT(spool->images, struct lk_image); i++)
        if (!lk_spool_walk(log, i, sort_object))
            return false;
    if (!lk_spool_take_recorders(log) || !lk_spool_take_threads(log))
        return false;
    lk_spool_note_stacks(spool);
    bool has_memory = lk_spool_relate_processes(log);
    if (has_memory)
        lk_spool_settle_ends(spool);
    spool->ns_per_tick = lk_clock_rate(spool->header.origin, spool->latest) * lk_clock_drift(&spool->header);
    if (has_memory)
        lk_spool_place_processes(spool);
    return has_memory;
}

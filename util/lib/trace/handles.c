/* Pairs each open with a close of the same process, layer and file, the latest open first, whatever their threads. */
#include "trace/store.h"

/* A handle's state. The handles of one process, layer and file form a stack. Reads and writes use the lowest. */
struct slot {
    struct lk_opening opening; /* The open that is waiting for its close; `serial` is 0 if there is none. */
    uint32_t above, below;
    uint32_t top; /* In the lowest handle of a stack: the highest that is open, or LK_NO_INDEX. */
};

struct handle_pairing {
    struct lk_timeline *timeline;
    const uint32_t *threads;
    struct lk_buffer slots;
};

static struct slot *slot_at(const struct handle_pairing *pairing, uint32_t handle)
{
    return &LK_ITEMS(pairing->slots, struct slot)[handle];
}

static void put(const struct handle_pairing *pairing, const struct lk_opening *opening, uint32_t handle, uint64_t until)
{
    *lk_new_record(pairing->timeline, pairing->threads[opening->thread]) =
        (struct lk_trace_record){opening->start, opening->order, opening->serial, opening->duration,
                                 .io = {opening->function, handle, -1, 0, until}};
}

static bool add_slot(struct handle_pairing *pairing, uint32_t below, uint32_t top)
{
    struct slot slot = {.above = LK_NO_INDEX, .below = below, .top = top};
    return lk_timeline_require(pairing->timeline, lk_buffer_add(&pairing->slots, &slot, sizeof slot));
}

static bool take_open(struct handle_pairing *pairing, const struct lk_opening *opening)
{
    struct lk_timeline *timeline = pairing->timeline;
    uint32_t top = slot_at(pairing, opening->handle)->top;
    uint32_t handle = top == LK_NO_INDEX ? opening->handle : slot_at(pairing, top)->above;
    if (handle == LK_NO_INDEX) {
        struct lk_timeline_handle further = *LK_HANDLE_AT(timeline, top);
        further.is_inherited = false;
        handle = slot_at(pairing, top)->above = LK_HANDLE_COUNT(timeline);
        if (!add_slot(pairing, top, LK_NO_INDEX) ||
            !lk_timeline_require(timeline, lk_buffer_add(&timeline->handles.items, &further, sizeof further)))
            return false;
    }
    slot_at(pairing, opening->handle)->top = handle;
    slot_at(pairing, handle)->opening = *opening;
    return true;
}

/* A close without a matching open, as of a descriptor from dup, leaves the handle open if that is used later. */
static void take_close(struct handle_pairing *pairing, const struct lk_opening *close)
{
    const struct lk_handle_use *use = &LK_ITEMS(pairing->timeline->store->uses, struct lk_handle_use)[close->handle];
    uint32_t top = slot_at(pairing, close->handle)->top;
    struct slot *slot = top == LK_NO_INDEX ? NULL : slot_at(pairing, top);
    if (!slot || (!slot->opening.serial && close->start < use->last_use)) {
        put(pairing, close, close->handle, LK_NEVER);
        return;
    }
    if (slot->opening.serial)
        put(pairing, &slot->opening, top, close->start);
    put(pairing, close, top, close->start);
    slot->opening.serial = 0;
    slot_at(pairing, close->handle)->top = slot->below;
}

void lk_pair_openings(struct lk_timeline *timeline, const uint32_t *threads)
{
    struct lk_timeline_store *store = timeline->store;
    struct handle_pairing pairing = {.timeline = timeline, .threads = threads};
    bool has_memory = true;
    for (uint32_t i = 0; has_memory && i < LK_HANDLE_COUNT(timeline); i++) {
        const struct lk_handle_use *use = &LK_ITEMS(store->uses, struct lk_handle_use)[i];
        bool is_inherited = use->first_open == LK_NEVER || use->first_use < use->first_open ||
                            (use->balance <= 0 && use->last_use > use->last_close);
        LK_HANDLE_AT(timeline, i)->is_inherited = is_inherited;
        has_memory = add_slot(&pairing, LK_NO_INDEX, is_inherited ? i : LK_NO_INDEX);
    }
    struct lk_sorted_reader reader = {.error = &store->error};
    lk_sorted_include(&reader, &store->openings, 0);
    for (const struct lk_opening *next; has_memory && pairing.slots.size && (next = lk_sorted_next(&reader));) {
        if (LK_FUNCTION_AT(timeline, next->function)->operation == LEKHA_OPEN)
            has_memory = take_open(&pairing, next);
        else
            take_close(&pairing, next);
    }
    lk_sorted_close(&reader);
    for (uint32_t i = 0; i < LK_ITEM_COUNT(pairing.slots, struct slot); i++)
        if (slot_at(&pairing, i)->opening.serial)
            put(&pairing, &slot_at(&pairing, i)->opening, i, LK_NEVER);
    lk_buffer_free(&pairing.slots);
}

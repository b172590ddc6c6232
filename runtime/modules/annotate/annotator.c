/* Giving a thread its annotator, and taking it back for the next. */
#include "modules/annotate/annotator.h"

#include "core/hooks.h"

__thread struct lk_annotating_thread lk_annotating;

static struct lk_annotator *all;

struct lk_annotator *lk_annotators(void)
{
    return all;
}

/* Under the lock. A used one keeps its labels, which the next thread is likely to want too. */
static struct lk_annotator *acquire(void)
{
    struct lk_annotator *self = lk_annotators();
    while (self && !self->is_free)
        self = self->next;
    if (!self) {
        struct lk_spool_stack *stack = lk_spool_alloc(sizeof *stack);
        if (!stack || !(self = lk_heap_alloc(sizeof *self)))
            return NULL;
        lk_object_publish(&stack->object, LK_OBJECT_STACK);
        self->epoch = lk_process.unforked->epoch;
        self->stack = stack;
        self->next = all;
        all = self;
    }
    self->is_free = false;
    self->stack->thread = (uint64_t)lk_thread.id;
    self->entries = self->unrecorded = self->inherited = 0;
    self->traced_from = UINT32_MAX;
    return self;
}

struct lk_annotator *lk_annotator_slowly(void)
{
    /* With the lock, this is a function of the program's that we called. A vfork child would spoil its parent's stack.
     */
    if (lk_holds_lock() || !lk_is_recording() || !lk_is_attached())
        return NULL;
    struct lk_annotator *old = lk_annotating.annotator;
    if (old && old->epoch == lk_thread.epoch) {
        old->stack->interrupted += lk_annotating.is_annotating;
        return lk_annotating.is_annotating ? NULL : old;
    }
    lk_lock();
    struct lk_annotator *self = lk_annotating.annotator == old ? acquire() : lk_annotating.annotator;
    if (self && old)
        self->inherited = old->inherited + old->depth + old->unrecorded;
    if (self) {
        lk_annotating.annotator = self;
        lk_leader_use_stack(self->stack);
    } else {
        lk_lose_call();
    }
    lk_unlock();
    return self;
}

static void end_thread(void)
{
    struct lk_annotation call;
    if (!lk_annotating.annotator || lk_annotating.annotator->epoch != lk_thread.epoch || !lk_annotation_begin(&call))
        return;
    lk_regions_abandon(call);
    lk_lock();
    lk_frames_retire(call.self);
    for (struct lk_label *label = call.self->with_rows; label; label = label->next_with_row) {
        label->row = NULL;
        label->owed_exits = label->suspensions = 0;
    }
    call.self->with_rows = NULL;
    call.self->is_free = true;
    lk_annotating.annotator = NULL;
    lk_leader_use_stack(NULL);
    lk_annotation_end(&call);
    lk_unlock();
}

static void forget_annotators(void)
{
    all = NULL;
}

LK_HOOKS = {.image_begins = forget_annotators, .thread_ends = end_thread};

LK_EXPORT int lekha_is_recording(void)
{
    return lk_is_recording();
}

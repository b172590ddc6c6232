/* Entering and leaving regions: the hot path, and the checks of the stack. */
#include "modules/annotate/annotator.h"

#include <sys/param.h>

/* Makes lk_events_renew leave room for two steps, and then for the one that marks a gap. */
enum { STEP_FIELDS = 3 };

LK_INLINE uint8_t *put_step(uint8_t *out, enum lk_region_step step, uint64_t argument)
{
    return lk_varint_put(out, argument << LK_STEP_BITS | step);
}

LK_INLINE void commit_steps(struct lk_change *change, struct lk_spool_events *block, const uint8_t *end)
{
    __atomic_thread_fence(__ATOMIC_RELEASE);
    lk_set(change, &block->used, (uint64_t)(end - block->bytes));
}

/* Where the next step goes once the block is full; NULL if there is no room, and then a gap has begun. */
static uint8_t *renew_steps(struct lk_annotator *self, uint64_t elapsed)
{
    struct lk_event_stream *steps = &self->steps;
    if (lk_events_renew(steps, LK_TABLE_ID_region_events, STEP_FIELDS))
        return put_step(steps->block->bytes, LK_STEP_CONTINUE, self->stack->thread);
    if (self->traced_from != UINT32_MAX) {
        uint8_t *out = put_step(steps->block->bytes + steps->block->used, LK_STEP_LEAVE, LK_LEAVE_ALL);
        __atomic_store_n(&steps->block->used, lk_varint_put(out, elapsed) - steps->block->bytes, __ATOMIC_RELEASE);
    }
    self->traced_from = UINT32_MAX;
    return NULL;
}

LK_INLINE uint8_t *room_for_step(struct lk_annotator *self, uint64_t elapsed)
{
    struct lk_spool_events *block = self->steps.block;
    return LK_LIKELY(block && block->used < self->steps.limit) ? block->bytes + block->used
                                                               : renew_steps(self, elapsed);
}

static uint8_t *start_steps(struct lk_annotator *self, uint8_t *out)
{
    self->traced_from = self->depth;
    out = put_step(out, LK_STEP_START, self->stack->thread);
    return lk_varint_put(lk_varint_put(lk_varint_put(out, self->depth), self->entries), self->stack->since);
}

LK_INLINE void trace_entry(struct lk_annotation call, struct lk_change *change, const struct lk_spool_row *row,
                           uint64_t elapsed)
{
    uint8_t *out = room_for_step(call.self, elapsed);
    if (LK_UNLIKELY(!out)) {
        lk_add(change, &call.recorder->saved->totals.dropped_events, 1);
    } else {
        if (LK_UNLIKELY(call.self->traced_from > call.self->depth))
            out = start_steps(call.self, out);
        out = lk_varint_put(put_step(out, LK_STEP_ENTER, row->name_serial), elapsed);
        commit_steps(change, call.self->steps.block, out);
    }
    call.self->entries++;
}

LK_INLINE void trace_exit(struct lk_annotator *self, struct lk_change *change, enum lekha_region_ending ending,
                          uint64_t elapsed)
{
    if (LK_UNLIKELY(self->depth <= self->traced_from)) {
        self->traced_from = UINT32_MAX;
        return;
    }
    uint8_t *out = room_for_step(self, elapsed);
    if (LK_LIKELY(out))
        commit_steps(change, self->steps.block, lk_varint_put(put_step(out, LK_STEP_LEAVE, ending), elapsed));
}

/* A thread's time never runs backwards, even if its CPUs disagree. */
LK_INLINE uint64_t now_of(const struct lk_annotator *self)
{
    uint64_t now = lk_now();
    return MAX(now, self->stack->since);
}

static struct lk_label *innermost_of(const struct lk_annotator *self)
{
    return self->depth ? self->open[self->depth - 1] : NULL;
}

/* Whether an entry can go on the stack. If not, it is counted, and the next exit is taken to be its. */
static bool prepare_entry(struct lk_annotation call, struct lk_label *label)
{
    if (call.self->depth == LEKHA_DEEPEST_NESTING)
        lk_count_fault(call, LEKHA_FAULT_TOO_DEEP, NULL, innermost_of(call.self));
    else if (call.self->unrecorded)
        lk_lose_call();
    else if (lk_label_row(call, label))
        return true;
    call.self->unrecorded++;
    return false;
}

/* `calls` is 0 for a visit that goes on after a suspension. */
LK_INLINE void enter(struct lk_annotation call, struct lk_label *label, uint64_t calls)
{
    struct lk_annotator *self = call.self;
    uint32_t depth = self->depth;
    if (LK_UNLIKELY(!label || !label->row || self->unrecorded || depth == LEKHA_DEEPEST_NESTING) &&
        !prepare_entry(call, label))
        return;
    struct lk_spool_stack *stack = self->stack;
    struct lk_spool_row *row = label->row;
    uint64_t now = now_of(self), elapsed = now - stack->since;
    struct lk_change change = lk_update_begin(&call);
    if (lk_settings.traces)
        trace_entry(call, &change, row, elapsed);
    if (depth)
        lk_add(&change, &LK_CELLS_OF(lk_thread.region, regions)->exclusive_time, elapsed);
    lk_add(&change, &LK_CELLS_OF(row, regions)->calls, calls);
    stack->open[depth] = (struct lk_open_region){(uintptr_t)row, now, label->kind == LK_LABEL_FUNCTION};
    __atomic_thread_fence(__ATOMIC_RELEASE);
    lk_set(&change, &stack->since, now);
    lk_replace(&change, &stack->depth, depth, depth + 1);
    if (!label->open_count)
        label->opened = now;
    LK_ADD_RELAXED(label->open_count, 1);
    self->open[depth] = label;
    self->depth = depth + 1;
    lk_thread.region = row;
    if (LK_UNLIKELY(lk_worker.is_leader))
        lk_leader_publish();
    lk_update_commit(&call, &change, label, now);
}

LK_INLINE void leave(struct lk_annotation call, enum lekha_region_ending ending, uint64_t now)
{
    struct lk_annotator *self = call.self;
    struct lk_spool_stack *stack = self->stack;
    uint32_t depth = self->depth - 1;
    struct lk_label *label = self->open[depth];
    struct lk_regions_cells *cells = LK_CELLS_OF(label->row, regions);
    uint64_t elapsed = now - stack->since;
    struct lk_change change = lk_update_begin(&call);
    if (lk_settings.traces)
        trace_exit(self, &change, ending, elapsed);
    lk_add(&change, &cells->exclusive_time, elapsed);
    LK_ADD_RELAXED(label->open_count, -1);
    if (!label->open_count)
        lk_add(&change, &cells->inclusive_time, now - label->opened);
    lk_set(&change, &stack->since, now);
    lk_replace(&change, &stack->depth, depth + 1, depth);
    self->depth = depth;
    lk_thread.region = depth ? (struct lk_spool_row *)stack->open[depth - 1].row : lk_worker.outside;
    if (LK_UNLIKELY(lk_worker.is_leader))
        lk_leader_publish();
    lk_update_commit(&call, &change, label, now);
}

/* Whether an exit is the one of an entry that is not on the stack. */
static bool is_unrecorded(struct lk_annotator *self)
{
    bool is_above = self->unrecorded;
    self->unrecorded -= is_above;
    return is_above;
}

/* An exit that may not be the innermost region's. <lekha/schema/regions.h> gives the rules. */
static void leave_checked(struct lk_annotation call, struct lk_label *label)
{
    if (!label)
        return;
    struct lk_annotator *self = call.self;
    struct lk_label *innermost = innermost_of(self);
    uint64_t now = now_of(self);
    if (label->open_count && label != innermost) {
        lk_count_fault(call, LEKHA_FAULT_MISMATCH, label, innermost);
        for (; (innermost = innermost_of(self)) != label; innermost->owed_exits++)
            leave(call, LEKHA_REGION_MISMATCH, now);
    }
    if (label->open_count) {
        leave(call, LEKHA_REGION_ENDED, now);
    } else if (label->owed_exits) {
        label->owed_exits--;
    } else if (!innermost && self->inherited) {
        self->inherited--;
        lk_worker_resign();
    } else {
        lk_count_fault(call, innermost ? LEKHA_FAULT_MISMATCH : LEKHA_FAULT_EMPTY_STACK, label, innermost);
        /* A name may be mistyped, but the compiler's exits are right: a function is neither cause nor victim here. */
        if (innermost && innermost->kind == LK_LABEL_REGION && label->kind == LK_LABEL_REGION)
            leave(call, LEKHA_REGION_MISMATCH, now);
    }
}

static __attribute__((noinline)) void begin_region(const char *name)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    enter(call, lk_label_of(call, LK_LABEL_REGION, name), 1);
    lk_annotation_end(&call);
}

LK_EXPORT void lekha_region_begin_at(const char *name, const char *group, const char *file, int line)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    struct lk_label *label = lk_label_of(call, LK_LABEL_REGION, name);
    if (LK_UNLIKELY(label && !label->is_defined))
        lk_define_region(call, label, group, file, line);
    enter(call, label, 1);
    lk_annotation_end(&call);
}

static __attribute__((noinline)) void end_region(const char *name)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    const struct lk_label *label = innermost_of(call.self);
    if (LK_LIKELY(label && name && !call.self->unrecorded && strcmp(label->text, name) == 0))
        leave(call, LEKHA_REGION_ENDED, now_of(call.self));
    else if (!is_unrecorded(call.self))
        leave_checked(call, lk_label_of(call, LK_LABEL_REGION, name));
    lk_annotation_end(&call);
}

/* Apart from the work, so that a program which is not profiled does not even save registers. */
LK_EXPORT void lekha_region_begin(const char *name)
{
    if (!lk_process.is_off)
        begin_region(name);
}

LK_EXPORT void lekha_region_end(const char *name)
{
    if (!lk_process.is_off)
        end_region(name);
}

LK_EXPORT void lekha_region_suspend(const char *name)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    if (!is_unrecorded(call.self)) {
        struct lk_label *label = lk_label_of(call, LK_LABEL_REGION, name);
        if (label && label->open_count && !label->suspensions++)
            lk_leader_mark_suspended(label->name->id, true);
        leave_checked(call, label);
    }
    lk_annotation_end(&call);
}

LK_EXPORT void lekha_region_resume(const char *name)
{
    struct lk_annotation call;
    if (!lk_annotation_begin(&call))
        return;
    struct lk_label *label = lk_label_of(call, LK_LABEL_REGION, name);
    enter(call, label, 0);
    if (label && label->suspensions && !--label->suspensions)
        lk_leader_mark_suspended(label->name->id, false);
    lk_annotation_end(&call);
}

LK_INLINE bool is_function(const struct lk_label *label, const void *address)
{
    return label && label->key == (uintptr_t)address && label->kind == LK_LABEL_FUNCTION;
}

/* What -finstrument-functions calls. Another tool's hooks, in a library of the program's, are still called. */
LK_WRAPPER(void, __cyg_profile_func_enter, (void *function, void *caller))
{
    struct lk_annotation call;
    if (lk_annotation_begin(&call)) {
        struct lk_label **slot = lk_label_slot(call.self, function);
        if (LK_UNLIKELY(!is_function(*slot, function)))
            *slot = lk_label_of_function(call, function);
        enter(call, *slot, 1);
        lk_annotation_end(&call);
    }
    LK_REAL(__cyg_profile_func_enter)(function, caller);
}

LK_WRAPPER(void, __cyg_profile_func_exit, (void *function, void *caller))
{
    struct lk_annotation call;
    if (lk_annotation_begin(&call)) {
        if (LK_LIKELY(is_function(innermost_of(call.self), function) && !call.self->unrecorded))
            leave(call, LEKHA_REGION_ENDED, now_of(call.self));
        else if (!is_unrecorded(call.self))
            leave_checked(call, lk_label_of_function(call, function));
        lk_annotation_end(&call);
    }
    LK_REAL(__cyg_profile_func_exit)(function, caller);
}

/* Functions are left open by pthread_exit, which is no fault. */
void lk_regions_abandon(struct lk_annotation call)
{
    for (uint64_t now = now_of(call.self); call.self->depth;) {
        if (innermost_of(call.self)->kind == LK_LABEL_REGION)
            lk_count_fault(call, LEKHA_FAULT_LEFT_OPEN, innermost_of(call.self), NULL);
        leave(call, LEKHA_REGION_LEFT_OPEN, now);
    }
}

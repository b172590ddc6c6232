/* Turns a thread's events, which come in order of their starts, into moments. */
#include "trace/store.h"

#include <sys/param.h>

#define INLINE static inline __attribute__((always_inline))

/* A spare bit of `order`. */
enum { LEFT_EARLY = 1 << 30 };

/* A growing array of events. */
struct list {
    struct lk_buffer buffer;
    struct lk_event *events;
    size_t count, capacity;
};

struct walk {
    struct lk_timeline *timeline;
    lk_moment_visitor *visit;
    void *context;
    struct lk_error *error;
    enum lekha_status status;
    uint64_t cut;
    struct list stack;
    struct list pending;      /* A heap, by end, of what ends outside the stack. */
    struct list sent, opened; /* What the next snapshot will find. */
    uint64_t snapshot_time;
    unsigned snapshots;
    bool is_alive;
};

static bool grow(struct walk *walk, struct list *list)
{
    list->buffer.size = list->count * sizeof *list->events;
    if (!lk_buffer_room(&list->buffer, sizeof *list->events)) {
        walk->status = lk_no_memory(walk->error);
        return false;
    }
    list->events = LK_ITEMS(list->buffer, struct lk_event);
    list->capacity = list->buffer.capacity / sizeof *list->events;
    return true;
}

INLINE bool push(struct walk *walk, struct list *list, const struct lk_event *event)
{
    if (list->count == list->capacity && !grow(walk, list))
        return false;
    list->events[list->count++] = *event;
    return true;
}

static void plan_snapshot(struct walk *walk)
{
    uint64_t wanted = walk->timeline->options.snapshots, step = walk->timeline->length / (wanted + 1);
    walk->snapshot_time = step && walk->snapshots < wanted ? step * ++walk->snapshots : LK_NEVER;
}

static struct lk_event_list keep_lasting(struct list *list, uint64_t time, bool are_files)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if ((are_files ? list->events[i].io.until : list->events[i].message.until) >= time)
            list->events[kept++] = list->events[i];
    return (struct lk_event_list){list->events, list->count = kept};
}

static void take_snapshots(struct walk *walk, uint64_t time)
{
    for (; walk->snapshot_time <= time; plan_snapshot(walk)) {
        struct lk_snapshot snapshot = {{walk->stack.events, walk->stack.count},
                                       keep_lasting(&walk->sent, walk->snapshot_time, false),
                                       keep_lasting(&walk->opened, walk->snapshot_time, true)};
        struct lk_moment moment = {LK_AT_SNAPSHOT, .time = walk->snapshot_time, .snapshot = &snapshot};
        if (walk->is_alive || snapshot.sent.count || snapshot.opened.count)
            walk->status = walk->status ?: walk->visit(walk->context, &moment);
    }
}

INLINE void tell(struct walk *walk, enum lk_moment_kind kind, uint64_t time, const struct lk_event *event,
                 bool is_detached)
{
    if (__builtin_expect(time >= walk->snapshot_time, 0))
        take_snapshots(walk, time);
    walk->status = walk->status
                       ?: walk->visit(walk->context,
                                      &(struct lk_moment){kind, is_detached, is_detached && event->order & LEFT_EARLY,
                                                          time, event, NULL});
}

static bool ends_before(const struct lk_event *a, const struct lk_event *b)
{
    return lk_end_of(a) != lk_end_of(b) ? lk_end_of(a) < lk_end_of(b) : lk_event_precedes(a, b);
}

static void defer(struct walk *walk, const struct lk_event *event)
{
    if (!push(walk, &walk->pending, event))
        return;
    struct lk_event *heap = walk->pending.events;
    size_t at = walk->pending.count - 1;
    for (; at && ends_before(event, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *event;
}

static void end_pending(struct walk *walk)
{
    struct lk_event *heap = walk->pending.events;
    enum lk_moment_kind kind = lk_kind_of(heap);
    tell(walk,
         kind == LK_AT_IO_BEGIN  ? LK_AT_IO_END
         : kind == LK_AT_RECEIVE ? kind
                                 : LK_AT_COLLECTIVE_END,
         lk_end_of(heap), heap, kind == LK_AT_IO_BEGIN);
    size_t count = --walk->pending.count, at = 0;
    for (size_t child; (child = 2 * at + 1) < count; at = child) {
        child += child + 1 < count && ends_before(&heap[child + 1], &heap[child]);
        if (!ends_before(&heap[child], &heap[count]))
            break;
        heap[at] = heap[child];
    }
    heap[at] = heap[count];
}

INLINE void end_pending_by(struct walk *walk, uint64_t time)
{
    while (walk->pending.count && lk_end_of(walk->pending.events) <= time)
        end_pending(walk);
}

INLINE struct lk_event *innermost(const struct walk *walk)
{
    return walk->stack.count ? &walk->stack.events[walk->stack.count - 1] : NULL;
}

/* Leaves the innermost call, perhaps early. An I/O operation keeps its true end. */
INLINE void leave(struct walk *walk, struct lk_event *top, uint64_t time)
{
    bool is_io = lk_kind_of(top) == LK_AT_IO_BEGIN, is_early = time < lk_end_of(top);
    end_pending_by(walk, time);
    if (is_io && is_early) {
        top->order |= LEFT_EARLY;
        defer(walk, top);
    } else if (is_io) {
        tell(walk, LK_AT_IO_END, time, top, false);
    } else if (is_early) {
        walk->cut++;
    }
    tell(walk, LK_AT_LEAVE, time, top, false);
    if (--walk->stack.count && walk->timeline->options.for_vite) {
        tell(walk, LK_AT_ENTER, time, top - 1, false);
        tell(walk, LK_AT_LEAVE, time, top - 1, false);
    }
}

/* Whether `top`, which ends just as `next` begins, can still hold it. */
INLINE bool holds_at_edge(const struct lk_event *top, const struct lk_event *next)
{
    if (next->duration)
        return false;
    if (lk_level_of(next) == LK_LEVEL_REGION)
        return lk_level_of(top) == LK_LEVEL_REGION && top->call.depth < next->call.depth;
    if (lk_kind_of(next) >= LK_AT_COLLECTIVE_BEGIN)
        return lk_level_of(top) <= LK_LEVEL_MPI;
    return lk_level_of(top) < lk_level_of(next);
}

INLINE void advance(struct walk *walk, const struct lk_event *next)
{
    for (struct lk_event *top; (top = innermost(walk));) {
        uint64_t end = lk_end_of(top);
        if (end > next->start || (end == next->start && holds_at_edge(top, next)))
            break;
        leave(walk, top, end);
    }
    end_pending_by(walk, next->start);
}

/* Makes room for a call that outlasts those around it, which yield if they are of a lower layer. False if it must. */
INLINE bool make_room(struct walk *walk, const struct lk_event *call)
{
    for (struct lk_event *top; (top = innermost(walk)) && lk_end_of(top) < lk_end_of(call);) {
        if (lk_level_of(top) <= lk_level_of(call))
            return false;
        leave(walk, top, call->start);
    }
    return true;
}

INLINE void enter(struct walk *walk, struct lk_event *call)
{
    if (!make_room(walk, call)) {
        call->duration = lk_end_of(innermost(walk)) - call->start;
        walk->cut++;
    }
    tell(walk, LK_AT_ENTER, call->start, call, false);
    push(walk, &walk->stack, call);
}

INLINE void begin_io(struct walk *walk, struct lk_event *io)
{
    bool is_nested = make_room(walk, io) && (!walk->stack.count || lk_level_of(innermost(walk)) != lk_level_of(io));
    if (io->io.until && io->io.until != LK_NEVER)
        io->io.until -= walk->timeline->store->shift;
    if (is_nested) {
        tell(walk, LK_AT_ENTER, io->start, io, false);
        push(walk, &walk->stack, io);
    }
    tell(walk, LK_AT_IO_BEGIN, io->start, io, !is_nested);
    if (!is_nested)
        defer(walk, io);
    if (io->io.until >= walk->snapshot_time && walk->snapshot_time != LK_NEVER &&
        LK_FUNCTION_AT(walk->timeline, io->io.function)->operation == LEKHA_OPEN)
        push(walk, &walk->opened, io);
}

static void take_other(struct walk *walk, struct lk_event *event)
{
    enum lk_moment_kind kind = lk_kind_of(event);
    bool is_paired = (kind == LK_AT_SEND || kind == LK_AT_RECEIVE) && event->message.until != LK_NEVER;
    if (is_paired)
        event->message.until -= walk->timeline->store->shift;
    if (kind == LK_AT_PUT || kind == LK_AT_GET)
        event->message.peer = LK_PROCESS_AT(walk->timeline, event->message.peer)->first_thread;
    if (kind != LK_AT_RECEIVE)
        tell(walk, kind, event->start, event, false);
    if (kind == LK_AT_RECEIVE || kind == LK_AT_COLLECTIVE_BEGIN)
        defer(walk, event);
    else if (is_paired && event->message.until >= walk->snapshot_time)
        push(walk, &walk->sent, event);
}

enum lekha_status lk_timeline_walk(struct lk_timeline *timeline, uint32_t index, lk_moment_visitor *visit,
                                   void *context, struct lk_error *error)
{
    const struct lk_timeline_thread *thread = LK_THREAD_AT(timeline, index);
    struct lk_timeline_store *store = timeline->store;
    struct walk walk = {.timeline = timeline, .visit = visit, .context = context, .error = error};
    struct lk_lanes lanes = store->lanes; /* They are sealed. */
    lanes.error = error;
    struct lk_run_reader reader = lk_lane_open(&lanes, thread->lane, store->shift);
    plan_snapshot(&walk);
    tell(&walk, LK_AT_BEGIN, timeline->options.for_vite ? MIN(index, thread->begin) : thread->begin, NULL, false);
    walk.is_alive = true;
    if (timeline->options.for_vite)
        enter(&walk, &(struct lk_event){
                         thread->begin, lk_order_of(LK_LEVEL_REGION, 0, LK_AT_ENTER), 0, thread->end - thread->begin,
                         .call = {LK_PROCESS_AT(timeline, thread->process)->function, LK_NO_INDEX, INT64_MIN, 0}});
    for (struct lk_event *event; walk.status == LEKHA_OK && (event = lk_runs_next(&reader));) {
        advance(&walk, event);
        if (lk_kind_of(event) == LK_AT_ENTER)
            enter(&walk, event);
        else if (lk_kind_of(event) == LK_AT_IO_BEGIN)
            begin_io(&walk, event);
        else
            take_other(&walk, event);
    }
    advance(&walk, &(struct lk_event){.start = LK_NEVER});
    tell(&walk, LK_AT_END, thread->end, NULL, false);
    walk.is_alive = false;
    take_snapshots(&walk, timeline->length);

    lk_runs_close(&reader);
    lk_buffer_free(&walk.stack.buffer);
    lk_buffer_free(&walk.pending.buffer);
    lk_buffer_free(&walk.sent.buffer);
    lk_buffer_free(&walk.opened.buffer);
    __atomic_add_fetch(&store->cut, walk.cut, __ATOMIC_RELAXED);
    return walk.status ?: lanes.status;
}

/* Turns a thread's records, which come in order of their starts, into well-nested events in order of time. */
#include "trace/store.h"

#include <sys/param.h>

#define INLINE static inline __attribute__((always_inline))

/* A spare bit of a record's `order`, set in an I/O operation that was left before it ended. */
enum { LEFT_EARLY = 1 << 30 };

struct walk {
    struct lk_timeline *timeline;
    lk_trace_visitor *visit;
    void *context;
    struct lk_error *error;
    enum lekha_status status;
    uint64_t cut;
    struct lk_trace_records stack;
    struct lk_trace_records
        pending; /* A heap, by end, of receives, collectives and asynchronous I/O that have yet to end. */
    struct lk_trace_records sent, opened; /* Messages and files that may still be open at the next snapshot. */
    struct lk_trace_record site;          /* The latest record of one. */
    uint64_t snapshot_time;
    unsigned snapshots;
    bool is_alive;
};

INLINE bool push(struct walk *walk, struct lk_trace_records *list, const struct lk_trace_record *record)
{
    if (list->count == list->capacity) {
        struct lk_trace_record *records = reallocarray(list->records, 2 * list->count + 8, sizeof *records);
        if (!records) {
            walk->status = lk_no_memory(walk->error);
            return false;
        }
        *list = (struct lk_trace_records){records, list->count, 2 * list->count + 8};
    }
    list->records[list->count++] = *record;
    return true;
}

static void plan_snapshot(struct walk *walk)
{
    walk->snapshot_time = lk_snapshot_time(walk->timeline, walk->snapshots++);
}

static struct lk_trace_records drop_ended(struct lk_trace_records *list, uint64_t time, bool are_files)
{
    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if ((are_files ? list->records[i].io.until : list->records[i].message.until) >= time)
            list->records[kept++] = list->records[i];
    list->count = kept;
    return *list;
}

static void take_snapshots(struct walk *walk, uint64_t time)
{
    for (; walk->snapshot_time <= time; plan_snapshot(walk)) {
        struct lk_snapshot snapshot = {walk->stack, drop_ended(&walk->sent, walk->snapshot_time, false),
                                       drop_ended(&walk->opened, walk->snapshot_time, true)};
        struct lk_trace_event event = {LK_TRACE_SNAPSHOT, .time = walk->snapshot_time, .snapshot = &snapshot};
        if (walk->is_alive || snapshot.sent.count || snapshot.opened.count)
            walk->status = walk->status ?: walk->visit(walk->context, &event);
    }
}

INLINE void emit(struct walk *walk, enum lk_trace_event_kind kind, uint64_t time, const struct lk_trace_record *record,
                 bool is_async)
{
    if (__builtin_expect(time >= walk->snapshot_time, 0))
        take_snapshots(walk, time);
    /* Of several calls that start at one tick of the log's clock, only the last can have a duration. */
    bool has_site = kind == LK_TRACE_ENTER && record->start == walk->site.start && record->duration &&
                    lk_level_of(record) > LK_LEVEL_POINT;
    walk->status = walk->status
                       ?: walk->visit(walk->context,
                                      &(struct lk_trace_event){kind, is_async, is_async && record->order & LEFT_EARLY,
                                                               time, record, NULL, has_site ? &walk->site.site : NULL});
}

static bool ends_before(const struct lk_trace_record *a, const struct lk_trace_record *b)
{
    return lk_end_of(a) != lk_end_of(b) ? lk_end_of(a) < lk_end_of(b)
                                        : lk_compare_keys((const void *)a, (const void *)b, 3) < 0;
}

static void defer(struct walk *walk, const struct lk_trace_record *record)
{
    if (!push(walk, &walk->pending, record))
        return;
    struct lk_trace_record *heap = walk->pending.records;
    size_t at = walk->pending.count - 1;
    for (; at && ends_before(record, &heap[(at - 1) / 2]); at = (at - 1) / 2)
        heap[at] = heap[(at - 1) / 2];
    heap[at] = *record;
}

static void end_pending(struct walk *walk)
{
    struct lk_trace_record *heap = walk->pending.records;
    enum lk_trace_event_kind kind = lk_kind_of(heap);
    emit(walk,
         kind == LK_TRACE_IO_BEGIN  ? LK_TRACE_IO_END
         : kind == LK_TRACE_RECEIVE ? kind
                                    : LK_TRACE_COLLECTIVE_END,
         lk_end_of(heap), heap, kind == LK_TRACE_IO_BEGIN);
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
    while (walk->pending.count && lk_end_of(walk->pending.records) <= time)
        end_pending(walk);
}

INLINE struct lk_trace_record *innermost(const struct walk *walk)
{
    return walk->stack.count ? &walk->stack.records[walk->stack.count - 1] : NULL;
}

/* Leaves the innermost call, perhaps early. An I/O operation keeps its true end. */
INLINE void leave(struct walk *walk, struct lk_trace_record *top, uint64_t time)
{
    bool is_io = lk_kind_of(top) == LK_TRACE_IO_BEGIN, is_early = time < lk_end_of(top);
    end_pending_by(walk, time);
    if (is_io && is_early) {
        top->order |= LEFT_EARLY;
        defer(walk, top);
    } else if (is_io) {
        emit(walk, LK_TRACE_IO_END, time, top, false);
    } else if (is_early) {
        walk->cut++;
    }
    emit(walk, LK_TRACE_LEAVE, time, top, false);
    if (--walk->stack.count && walk->timeline->options.for_vite) {
        emit(walk, LK_TRACE_ENTER, time, top - 1, false);
        emit(walk, LK_TRACE_LEAVE, time, top - 1, false);
    }
}

/* Whether `next`, which starts at the very time that `top` ends, belongs inside `top`. */
INLINE bool encloses_at_end(const struct lk_trace_record *top, const struct lk_trace_record *next)
{
    if (next->duration)
        return false;
    if (lk_level_of(next) == LK_LEVEL_REGION)
        return lk_level_of(top) == LK_LEVEL_REGION && top->call.depth < next->call.depth;
    if (lk_kind_of(next) >= LK_TRACE_COLLECTIVE_BEGIN)
        return lk_level_of(top) <= LK_LEVEL_MPI;
    return lk_level_of(top) < lk_level_of(next);
}

INLINE void advance(struct walk *walk, const struct lk_trace_record *next)
{
    for (struct lk_trace_record *top; (top = innermost(walk));) {
        uint64_t end = lk_end_of(top);
        if (end > next->start || (end == next->start && encloses_at_end(top, next)))
            break;
        leave(walk, top, end);
    }
    end_pending_by(walk, next->start);
}

/*
 * Leaves enclosing calls early if they would end before `call` and are of a deeper level. Returns false if another
 * kind of call is in the way, so that `call` cannot be nested as it is.
 */
INLINE bool fit_in_stack(struct walk *walk, const struct lk_trace_record *call)
{
    for (struct lk_trace_record *top; (top = innermost(walk)) && lk_end_of(top) < lk_end_of(call);) {
        if (lk_level_of(top) <= lk_level_of(call))
            return false;
        leave(walk, top, call->start);
    }
    return true;
}

INLINE void enter(struct walk *walk, struct lk_trace_record *call)
{
    if (!fit_in_stack(walk, call)) {
        call->duration = lk_end_of(innermost(walk)) - call->start;
        walk->cut++;
    }
    emit(walk, LK_TRACE_ENTER, call->start, call, false);
    push(walk, &walk->stack, call);
}

INLINE void begin_io(struct walk *walk, struct lk_trace_record *io)
{
    bool is_nested = fit_in_stack(walk, io) && (!walk->stack.count || lk_level_of(innermost(walk)) != lk_level_of(io));
    if (io->io.until && io->io.until != LK_NEVER)
        io->io.until -= walk->timeline->store->shift;
    if (is_nested) {
        emit(walk, LK_TRACE_ENTER, io->start, io, false);
        push(walk, &walk->stack, io);
    }
    emit(walk, LK_TRACE_IO_BEGIN, io->start, io, !is_nested);
    if (!is_nested)
        defer(walk, io);
    if (io->io.until >= walk->snapshot_time && walk->snapshot_time != LK_NEVER &&
        LK_FUNCTION_AT(walk->timeline, io->io.function)->operation == LEKHA_OPEN)
        push(walk, &walk->opened, io);
}

static void take_other(struct walk *walk, struct lk_trace_record *record)
{
    enum lk_trace_event_kind kind = lk_kind_of(record);
    bool is_paired = (kind == LK_TRACE_SEND || kind == LK_TRACE_RECEIVE) && record->message.until != LK_NEVER;
    if (is_paired)
        record->message.until -= walk->timeline->store->shift;
    if (kind == LK_TRACE_PUT || kind == LK_TRACE_GET)
        record->message.peer = LK_PROCESS_AT(walk->timeline, record->message.peer)->first_thread;
    if (kind != LK_TRACE_RECEIVE)
        emit(walk, kind, record->start, record, false);
    if (kind == LK_TRACE_RECEIVE || kind == LK_TRACE_COLLECTIVE_BEGIN)
        defer(walk, record);
    else if (is_paired && record->message.until >= walk->snapshot_time)
        push(walk, &walk->sent, record);
}

enum lekha_status lk_timeline_walk(struct lk_timeline *timeline, uint32_t index, lk_trace_visitor *visit, void *context,
                                   struct lk_error *error)
{
    const struct lk_timeline_thread *thread = LK_THREAD_AT(timeline, index);
    struct lk_timeline_store *store = timeline->store;
    struct walk walk = {
        .timeline = timeline, .visit = visit, .context = context, .error = error, .site.start = LK_NEVER};
    struct lk_sorted_reader reader = {.error = error};
    lk_sorted_include(&reader, &store->records, thread->partition);
    plan_snapshot(&walk);
    emit(&walk, LK_TRACE_THREAD_BEGIN, timeline->options.for_vite ? MIN(index, thread->begin) : thread->begin, NULL,
         false);
    walk.is_alive = true;
    if (timeline->options.for_vite)
        enter(&walk, &(struct lk_trace_record){
                         thread->begin, lk_order_of(LK_LEVEL_REGION, 0, LK_TRACE_ENTER), 0, thread->end - thread->begin,
                         .call = {LK_PROCESS_AT(timeline, thread->process)->function, LK_NO_INDEX, INT64_MIN, 0}});
    for (struct lk_trace_record *record; walk.status == LEKHA_OK && (record = lk_sorted_next(&reader));) {
        record->start -= store->shift;
        if (lk_kind_of(record) == LK_TRACE_SITE) {
            walk.site = *record;
            continue;
        }
        advance(&walk, record);
        if (lk_kind_of(record) == LK_TRACE_ENTER)
            enter(&walk, record);
        else if (lk_kind_of(record) == LK_TRACE_IO_BEGIN)
            begin_io(&walk, record);
        else
            take_other(&walk, record);
    }
    advance(&walk, &(struct lk_trace_record){.start = LK_NEVER});
    emit(&walk, LK_TRACE_THREAD_END, thread->end, NULL, false);
    walk.is_alive = false;
    take_snapshots(&walk, timeline->length);

    free(walk.stack.records);
    free(walk.pending.records);
    free(walk.sent.records);
    free(walk.opened.records);
    __atomic_add_fetch(&store->cut, walk.cut, __ATOMIC_RELAXED);
    return lk_sorted_close(&reader) ?: walk.status;
}

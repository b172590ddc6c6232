/*
 * Ending frames. With an interval, a frame ends in the first recorded call after it is due: a timer's signal would cut
 * the program's system calls short, and a thread of ours would break unshare, setns and the exit of its last thread.
 * For a process that makes no such call, lekha-run looks on from outside.
 */
#include "base/memory.h"
#include "base/system.h"
#include "core/hooks.h"
#include "modules/annotate/annotator.h"

#include <sys/param.h>

enum { MAX_TRIES = 1000, MAX_FIELDS = LK_COLUMNS(frame_counters) - LK_EVENT_COLUMNS + 1 };

/* Under the lock. */
static struct {
    uint64_t epoch, number, start;
    uint64_t intervals;           /* Those since the run began that have been dealt with. */
    struct lk_spool_row *retired; /* Rows that threads which have ended changed during this frame. */
    char status[LK_STATUS_SIZE];
} frame LK_LARGE;

static void begin_process(void)
{
    if (frame.epoch == lk_process.unforked->epoch)
        return;
    struct lk_anchor start = lk_process.image->start;
    uint64_t age = start.monotonic_ns - MIN(lk_process.origin.monotonic_ns, start.monotonic_ns);
    frame.epoch = lk_process.unforked->epoch;
    frame.start = start.ticks;
    frame.number = frame.intervals = lk_settings.frame_interval_ms ? age / 1000000 / lk_settings.frame_interval_ms : 0;
    frame.retired = NULL;
}

static long read_status_file(void *time)
{
    int fd = lk_sys_open("/proc/thread-self/status", O_RDONLY);
    if (fd < 0)
        return fd;
    *(uint64_t *)time = lk_now();
    long length = LK_SYS(read, fd, frame.status, sizeof frame.status - 1);
    frame.status[MAX(length, 0)] = '\0';
    return LK_SYS(close, fd);
}

/*
 * Returns the time between the open and the read. Each takes over a microsecond, so that on the log's grid the calls
 * before and after lekha_frame lie on their own sides of it.
 */
static uint64_t read_status(void)
{
    uint64_t now = 0;
    *frame.status = '\0';
    lk_with_private_descriptors(read_status_file, &now);
    return MAX(now ?: lk_now(), frame.start);
}

static void add_event(struct lk_recorder *recorder, enum lk_event_kind kind, enum lk_table_id table,
                      struct lk_span span, const uint64_t *fields, int count)
{
    struct lk_change change = lk_change_begin(recorder);
    lk_event_add(recorder, &change, kind, table, &span, fields, count);
    lk_change_commit(&change);
}

/* The fields of frame_regions or frame_counters. */
struct totals {
    uint64_t fields[MAX_FIELDS];
};

LK_CHECKS_FOR_RACES static struct totals totals_of(const struct lk_spool_row *row, uint64_t more_inclusive,
                                                   uint64_t more_exclusive)
{
    const volatile struct lk_regions_cells *region = (const void *)row->cells;
    const volatile struct lk_counters_cells *counter = (const void *)row->cells;
    if (row->table == LK_TABLE_ID_counters)
        return (struct totals){{counter->thread, frame.number, row->name_serial, counter->samples, counter->minimum,
                                counter->maximum, counter->sum, counter->sum_of_squares, counter->last}};
    return (struct totals){{region->thread, frame.number, row->name_serial, region->calls,
                            region->inclusive_time + more_inclusive, region->exclusive_time + more_exclusive,
                            region->bytes_read, region->bytes_written}};
}

static void add_totals(struct lk_recorder *recorder, const struct lk_spool_row *row, struct totals totals, uint64_t end)
{
    bool is_counter = row->table == LK_TABLE_ID_counters;
    add_event(recorder, is_counter ? LK_EVENTS_FRAME_COUNTERS : LK_EVENTS_FRAME_REGIONS,
              is_counter ? LK_TABLE_ID_frame_counters : LK_TABLE_ID_frame_regions, (struct lk_span){end, end, 0},
              totals.fields, is_counter ? MAX_FIELDS : LK_COLUMNS(frame_regions) - LK_EVENT_COLUMNS + 1);
}

static uint64_t since(uint64_t start, uint64_t end)
{
    return end - MIN(start, end);
}

/* Its thread goes on meanwhile. We never wait for it, as it may be waiting for the lock, or be this very thread. */
LK_CHECKS_FOR_RACES static struct totals read_label(const volatile struct lk_annotator *owner,
                                                    const volatile struct lk_label *label, uint64_t end)
{
    for (int tries = 1;; tries++) {
        uint32_t version = __atomic_load_n(&owner->version, __ATOMIC_ACQUIRE), depth = owner->depth;
        bool is_innermost = depth && owner->open[depth - 1] == label;
        struct totals totals = totals_of(label->row, label->open_count ? since(label->opened, end) : 0,
                                         is_innermost ? since(owner->stack->since, end) : 0);
        __atomic_thread_fence(__ATOMIC_ACQUIRE);
        if ((version % 2 == 0 && version == owner->version) || tries == MAX_TRIES)
            return totals;
    }
}

/* Takes the first label off a list of changed ones. From then on, a change lists it again. */
static struct lk_label *take_changed(struct lk_label **list)
{
    struct lk_label *label = *list;
    if (label) {
        *list = label->next_changed;
        __atomic_store_n(&label->is_listed, false, __ATOMIC_SEQ_CST);
    }
    return label;
}

static void add_changes(struct lk_recorder *recorder, uint64_t end)
{
    struct lk_spool_row *counters[LK_MAX_PAPI_COUNTERS];
    for (size_t i = 0, count = lk_papi_is_counting() ? lk_papi_read(recorder, end, counters) : 0; i < count; i++)
        add_totals(recorder, counters[i], totals_of(counters[i], 0, 0), end);
    for (; frame.retired; frame.retired = (struct lk_spool_row *)frame.retired->next)
        add_totals(recorder, frame.retired, totals_of(frame.retired, 0, 0), end);
    for (struct lk_annotator *owner = lk_annotators(); owner; owner = owner->next) {
        struct lk_label *list = __atomic_exchange_n(&owner->changed, NULL, __ATOMIC_ACQUIRE);
        for (struct lk_label *label; (label = take_changed(&list));) {
            add_totals(recorder, label->row, read_label(owner, label, end), end);
            if (__atomic_load_n(&label->open_count, __ATOMIC_RELAXED))
                lk_label_list(owner, label);
        }
    }
}

void lk_frames_retire(struct lk_annotator *annotator)
{
    begin_process();
    for (struct lk_label *label; (label = take_changed(&annotator->changed));) {
        label->row->next = (uintptr_t)frame.retired;
        frame.retired = label->row;
    }
}

/* Under the lock. The frame's own row comes last: a reader that sees it may count on the others. */
static void end_frame(struct lk_recorder *recorder, enum lekha_frame_cause cause)
{
    uint64_t end = read_status();
    add_changes(recorder, end);
    const uint64_t fields[] = {(uint64_t)lk_thread.id, frame.number++, cause,
                               (uint64_t)lk_status_bytes(frame.status, LK_RESIDENT),
                               (uint64_t)lk_status_bytes(frame.status, LK_PEAK_RESIDENT)};
    add_event(recorder, LK_EVENTS_FRAMES, LK_TABLE_ID_frames, (struct lk_span){frame.start, end, 0}, fields,
              LK_COUNT_OF(fields));
    frame.start = end;
}

/* Ends the frame if it is due, and returns the nanoseconds until the next is. */
static uint64_t end_due_frame(struct lk_recorder *recorder, struct lk_anchor now)
{
    uint64_t interval = (uint64_t)lk_settings.frame_interval_ms * 1000000;
    if (!interval)
        return 0;
    uint64_t age = since(lk_process.origin.monotonic_ns, now.monotonic_ns), intervals = age / interval;
    bool is_due = __atomic_load_n(&frame.epoch, __ATOMIC_RELAXED) != lk_process.unforked->epoch ||
                  __atomic_load_n(&frame.intervals, __ATOMIC_RELAXED) < intervals;
    if (is_due && lk_is_attached()) {
        lk_lock();
        begin_process();
        if (frame.intervals < intervals) {
            frame.intervals = intervals;
            frame.number = MAX(frame.number, intervals - 1);
            end_frame(recorder, LEKHA_FRAME_INTERVAL);
        }
        lk_unlock();
    }
    return interval - age % interval;
}

static void end_frame_now(enum lekha_frame_cause cause)
{
    struct lk_recorder *recorder = lk_is_recording() && lk_is_attached() ? lk_enter() : NULL;
    if (!recorder)
        return;
    lk_lock();
    begin_process();
    if (cause == LEKHA_FRAME_EXIT && lk_settings.frame_interval_ms) {
        uint64_t age = since(lk_process.origin.monotonic_ns, lk_clock_ns(CLOCK_MONOTONIC));
        frame.number = MAX(frame.number, age / 1000000 / lk_settings.frame_interval_ms);
    }
    end_frame(recorder, cause);
    lk_unlock();
    /* Its anchor shows a reader that the open regions have lasted through the frame. */
    if (cause != LEKHA_FRAME_EXIT)
        lk_advance_time(recorder);
    lk_leave(recorder);
}

static void end_last_frame(void)
{
    if (lk_settings.frame_interval_ms || lk_papi_is_counting())
        end_frame_now(LEKHA_FRAME_EXIT);
}

LK_HOOKS = {.time_passes = end_due_frame, .process_exits = end_last_frame};

LK_EXPORT void lekha_frame(void)
{
    end_frame_now(LEKHA_FRAME_CALLED);
}

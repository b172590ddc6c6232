/* Trace frames. The threads' moments are put in order of step and time, and counted, before any step is written. */
#include "analysis/timeline/lanes.h"
#include "format/hash.h"
#include "write/adios/frames.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum array { TIMERS, COUNTERS, MESSAGES, ARRAYS };
enum what { ENTRY, EXIT, SEND, RECV, VALUE, IO_BYTES };
enum { WIDEST_ROW = 8 * sizeof(uint64_t) };

/* Takes the place of a struct lk_event in a lane. */
struct __attribute__((may_alias)) item {
    uint64_t step, time_ns, serial;
    uint64_t thread, what;
    uint64_t subject; /* A function or counter of the timeline, or a tag. */
    uint64_t amount, partner;
};
_Static_assert(sizeof(struct item) == sizeof(struct lk_event), "an item fills an event");

struct trace {
    struct lk_adios *adios;
    struct lk_timeline timeline;
    struct lk_lanes lanes;
    uint32_t lane;
    uint64_t serial;
    struct lk_map rows;       /* By step: a count for each array. */
    struct lk_buffer names;   /* struct name: of each function, each function's bytes, and each counter. */
    uint64_t types[RECV + 1]; /* Their numbers, plus 1. */

    /* The thread that is being walked, and its step for a stretch of time. */
    size_t thread;
    int64_t step, since_ns, until_ns;
    uint64_t *counts;
};

static enum array array_of(enum what what)
{
    return what <= EXIT ? TIMERS : what <= RECV ? MESSAGES : COUNTERS;
}

/* Finds the step of a moment of a thread, and until when that holds. Half a nanosecond makes up for rounding. */
static void find_step(struct trace *trace, size_t index, int64_t time_ns)
{
    struct lk_adios *adios = trace->adios;
    const struct lk_framed_process *process = lk_framed_process_at(adios, lk_framed_thread_at(adios, index)->process);
    double until;
    trace->step = lk_adios_step_until(adios, process, ((double)(time_ns - process->job_start_ns) - 0.5) / 1e9, &until);
    trace->thread = index;
    trace->since_ns = time_ns;
    trace->until_ns = until < 1e9 ? process->job_start_ns + (int64_t)(MAX(until, 0) * 1e9) : INT64_MAX;
    trace->counts = trace->step < adios->limit
                        ? lk_adios_entry(adios, &trace->rows, (uint64_t)trace->step, ARRAYS * sizeof(uint64_t))
                        : NULL;
}

/*
 * What a thread has done only grows at its end while its job runs. So a count tells what is written already, even
 * though times shift by a hair from one state of the job to the next.
 */
static inline __attribute__((always_inline)) void add(struct trace *trace, size_t index, int64_t time_ns,
                                                      struct item item)
{
    struct lk_framed_thread *thread = lk_framed_thread_at(trace->adios, index);
    enum array array = array_of(item.what);
    if (thread->met[array]++ != thread->written[array])
        return;
    if (index != trace->thread || time_ns < trace->since_ns || time_ns > trace->until_ns)
        find_step(trace, index, time_ns);
    if (!trace->counts)
        return;
    thread->written[array]++;
    trace->counts[array]++;
    *(struct item *)lk_lane_append(&trace->lanes, trace->lane) = (struct item){
        (uint64_t)trace->step, (uint64_t)MAX(time_ns, 0), trace->serial++, index, item.what, item.subject, item.amount,
        item.partner};
}

struct walk {
    struct trace *trace;
    size_t thread;
};

static enum lekha_status take_moment(void *context, const struct lk_moment *moment)
{
    const struct walk *walk = context;
    struct trace *trace = walk->trace;
    const struct lk_event *event = moment->event;
    struct item item = {0};
    if (moment->kind == LK_AT_ENTER || moment->kind == LK_AT_LEAVE) {
        item = (struct item){.what = moment->kind == LK_AT_ENTER ? ENTRY : EXIT, .subject = event->call.function};
        if (trace->adios->limit != INT64_MAX && item.what == EXIT && event->call.ending == LEKHA_REGION_RUNNING &&
            LK_FUNCTION_AT(&trace->timeline, item.subject)->kind <= LK_FUNCTION_COMPILED)
            return LEKHA_OK;
    } else if (moment->kind == LK_AT_COUNTER) {
        item = (struct item){
            .what = VALUE, .subject = event->counter.index, .amount = lk_adios_whole(event->counter.value)};
    } else if (moment->kind == LK_AT_IO_END &&
               LK_FUNCTION_AT(&trace->timeline, event->io.function)->operation <= LEKHA_WRITE) {
        item = (struct item){.what = IO_BYTES, .subject = event->io.function, .amount = event->io.bytes};
    } else {
        return LEKHA_OK;
    }
    add(trace, walk->thread, (int64_t)((uint64_t)MAX(trace->timeline.origin, 0) + moment->time), item);
    return LEKHA_OK;
}

static void walk_threads(struct trace *trace)
{
    struct lk_adios *adios = trace->adios;
    for (uint32_t i = 0; adios->bp.status == LEKHA_OK && i < LK_TIMELINE_COUNT(&trace->timeline, thread, threads);
         i++) {
        const struct lk_timeline_thread *thread = LK_THREAD_AT(&trace->timeline, i);
        const struct lk_timeline_process *process = LK_PROCESS_AT(&trace->timeline, thread->process);
        int64_t number = process->row ? process->row->process : -2 - (int64_t)thread->process;
        ssize_t index = lk_adios_thread(adios, process->job, number, process->rank, thread->id);
        if (index >= 0)
            lk_adios_note_log(adios,
                              lk_timeline_walk(&trace->timeline, i, take_moment, &(struct walk){trace, (size_t)index},
                                               &trace->timeline.log->error));
        lk_lanes_settle(&trace->lanes);
    }
}

/* Not from the timeline, which leaves out a message whose other side it lacks: that may be yet to come. */
static void take_message(struct lk_adios *adios, const void *fields, void *trace)
{
    const struct lk_mpi_transfers_row *row = fields;
    bool is_send = row->operation == LEKHA_MPI_SEND;
    double time = is_send ? row->start : row->end;
    if ((!is_send && row->operation != LEKHA_MPI_RECEIVE) || !(time >= 0 && time < 1e9))
        return;
    ssize_t index = lk_adios_thread(adios, row->job, row->process, row->rank, row->thread);
    if (index >= 0)
        add(trace, (size_t)index,
            lk_framed_process_at(adios, lk_framed_thread_at(adios, (size_t)index)->process)->job_start_ns +
                (int64_t)(time * 1e9 + 0.5),
            (struct item){.what = is_send ? SEND : RECV,
                          .subject = (uint64_t)row->tag,
                          .amount = (uint64_t)MAX(row->bytes, 0),
                          .partner = (uint64_t)row->peer});
}

/* TAU's name for one of the frames' own counters, which it gives in KB; NULL for any other. */
static const char *memory_name(const struct lk_timeline *timeline, const struct lk_timeline_counter *counter)
{
    if (strcmp(LK_TEXT_AT(timeline->counter_groups, counter->group), "Memory") != 0)
        return NULL;
    return strcmp(counter->name, "resident memory") == 0        ? "Memory Footprint (VmRSS) (KB)"
           : strcmp(counter->name, "peak resident memory") == 0 ? "Peak Memory Usage Resident Set Size (VmHWM) (KB)"
                                                                : NULL;
}

struct name {
    uint64_t number;
    bool is_known, is_memory;
};

static void learn_name(struct trace *trace, const struct item *item, struct name *entry)
{
    struct lk_adios *adios = trace->adios;
    char text[64];
    const char *name = text;
    if (item->what == VALUE) {
        const struct lk_timeline_counter *counter = LK_COUNTER_AT(&trace->timeline, item->subject);
        entry->is_memory = memory_name(&trace->timeline, counter);
        name = memory_name(&trace->timeline, counter) ?: counter->name;
        if (counter->has_negatives)
            lk_log_remark(adios->log, "the layout has no signs, so values of '%.100s' below 0 are written as 0", name);
    } else if (item->what == IO_BYTES) {
        snprintf(text, sizeof text, "%s bytes", LK_FUNCTION_AT(&trace->timeline, item->subject)->name);
    } else {
        name = LK_FUNCTION_AT(&trace->timeline, item->subject)->name;
    }
    entry->is_known = true;
    entry->number = item->what <= EXIT ? lk_adios_number(adios, &adios->timers, "timer", lk_name_id(name), name)
                                       : lk_adios_number(adios, &adios->counters, "counter", lk_name_id(name), name);
}

static inline const struct name *name_of(struct trace *trace, const struct item *item)
{
    size_t functions = LK_TIMELINE_COUNT(&trace->timeline, function, functions);
    struct name *entry = &LK_ITEMS(
        trace->names, struct name)[item->subject + functions * (item->what == VALUE ? 2 : item->what == IO_BYTES)];
    if (!entry->is_known)
        learn_name(trace, item, entry);
    return entry;
}

static inline uint64_t type_of(struct trace *trace, enum what what)
{
    static const char *const names[] = {"ENTRY", "EXIT", "SEND", "RECV"};
    if (!trace->types[what])
        trace->types[what] =
            1 + lk_adios_number(trace->adios, &trace->adios->event_types, "event_type", what, names[what]);
    return trace->types[what] - 1;
}

static inline void put_item(struct trace *trace, struct lk_bp_array *arrays, const struct item *item)
{
    struct lk_adios *adios = trace->adios;
    struct lk_framed_thread *thread = lk_framed_thread_at(adios, item->thread);
    const uint64_t *owner = thread->is_numbered ? thread->numbers : lk_adios_number_thread(adios, thread);
    uint64_t time = item->time_ns / 1000, row[8] = {owner[0], owner[1], owner[2], [5] = time, item->amount, time};
    enum array array = array_of(item->what);
    if (array == COUNTERS) {
        const struct name *name = name_of(trace, item);
        row[3] = name->number;
        row[4] = name->is_memory ? item->amount / 1024 : item->amount;
    } else {
        row[3] = type_of(trace, item->what);
        row[4] = array == TIMERS ? name_of(trace, item)->number : item->subject;
        row[5] = array == TIMERS ? time : item->partner;
    }
    lk_bp_add_row(&adios->bp, &arrays[array], row);
}

/* Returns the first item of a later step, or NULL. */
static const struct item *write_step(struct trace *trace, int64_t step, struct lk_lane_reader *reader,
                                     const struct item *item)
{
    static const char *const counts[ARRAYS] = {"timer_event_count", "counter_event_count", "comm_count"};
    struct lk_bp *bp = &trace->adios->bp;
    struct lk_bp_array arrays[ARRAYS] = {{.name = "event_timestamps", .type = LK_BP_U64, .columns = 6},
                                         {.name = "counter_values", .type = LK_BP_U64, .columns = 6},
                                         {.name = "comm_timestamps", .type = LK_BP_U64, .columns = 8}};
    ssize_t place = lk_index_find(&trace->rows.keys, (uint64_t)step);
    lk_bp_begin_step(bp);
    for (int i = 0; i < ARRAYS; i++) {
        arrays[i].rows = place < 0 ? 0 : LK_ITEMS(trace->rows.items, uint64_t)[place * ARRAYS + i];
        lk_bp_scalar(bp, counts[i], arrays[i].rows);
    }
    for (; item && item->step == (uint64_t)step && bp->status == LEKHA_OK; item = (void *)lk_lane_next(reader))
        put_item(trace, arrays, item);
    lk_adios_put_counts(trace->adios);
    lk_bp_scalar(bp, "event_type_count", trace->adios->event_types.count);
    for (int i = 0; i < ARRAYS; i++)
        lk_bp_end_array(bp, &arrays[i]);
    lk_bp_note(bp, trace->lanes.status);
    lk_bp_end_step(bp);
    return item;
}

static void write_steps(struct trace *trace)
{
    struct lk_adios *adios = trace->adios;
    uint64_t most_rows = 0;
    for (size_t i = 0; i < LK_ITEM_COUNT(trace->rows.items, uint64_t); i++)
        most_rows = MAX(most_rows, LK_ITEMS(trace->rows.items, uint64_t)[i]);
    lk_bp_open(&adios->bp, LK_ITEM_COUNT(adios->steps, struct lk_frame_end), most_rows * WIDEST_ROW * ARRAYS);
    struct lk_lane_reader reader;
    lk_lane_open(&reader, &trace->lanes, trace->lane);
    for (const struct item *item = (void *)lk_lane_next(&reader); lk_bp_note(&adios->bp, trace->lanes.status);) {
        int64_t framed = lk_adios_next_framed_step(adios), step = item ? MIN((int64_t)item->step, framed) : framed;
        if (step == INT64_MAX && (adios->bp.steps || adios->limit != INT64_MAX))
            break;
        item = write_step(trace, step, &reader, item);
        adios->next_step = step + (step < INT64_MAX);
    }
    lk_lane_close(&reader);
}

/* Whether a running job has done nothing yet that tells if it is traced. */
static bool is_too_early(const struct lk_adios *adios)
{
    const struct lekha_table *tables[] = {LK_TABLE(regions), LK_TABLE(counters), LK_TABLE(trace), LK_TABLE(mpi_calls)};
    for (size_t i = 0; i < LK_COUNT_OF(tables); i++)
        if (lekha_has_rows(adios->log, tables[i]))
            return false;
    return adios->limit != INT64_MAX;
}

void lk_adios_write_trace(struct lk_adios *adios)
{
    if (is_too_early(adios))
        return;
    struct trace trace = {.adios = adios, .lanes.error = adios->bp.error, .thread = SIZE_MAX};
    for (size_t i = 0; i < LK_ITEM_COUNT(adios->threads.items, struct lk_framed_thread); i++)
        memset(lk_framed_thread_at(adios, i)->met, 0, sizeof lk_framed_thread_at(adios, i)->met);
    lk_adios_note_log(adios, lk_timeline_open(&trace.timeline, adios->log, &(struct lk_timeline_options){0}));
    trace.lane = lk_lanes_add(&trace.lanes);
    size_t names = 2 * (size_t)LK_TIMELINE_COUNT(&trace.timeline, function, functions) +
                   LK_TIMELINE_COUNT(&trace.timeline, counter, counters);
    if (!lk_buffer_add(&trace.names, NULL, (names + 1) * sizeof(struct name)))
        lk_bp_note(&adios->bp, lk_no_memory(adios->bp.error));
    if (lk_bp_note(&adios->bp, trace.lanes.status)) {
        walk_threads(&trace);
        lk_adios_scan(adios, LK_TABLE(mpi_transfers), take_message, &trace);
        write_steps(&trace);
    }
    lk_timeline_close(&trace.timeline);
    lk_lanes_free(&trace.lanes);
    lk_map_free(&trace.rows);
    lk_buffer_free(&trace.names);
}

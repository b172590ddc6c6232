/* Trace frames: entries and exits, values and messages, as rows of three arrays. */
#include "export/adios/items.h"
#include "format/hash.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

enum { NARROW = 6, WIDE = 8 }; /* Columns. */

struct trace {
    struct lk_adios *adios;
    struct lk_trace_items items;
    struct lk_item_merge *merge;
    const struct lk_item_batch *batch; /* The next to be written, or NULL. */
    struct lk_bp_array arrays[LK_TRACE_ARRAYS];
    struct lk_buffer names; /* struct name: of each function, each function's bytes, and each counter. */
    size_t functions;
    uint64_t types[LK_ITEM_RECV + 1]; /* Their numbers, plus 1. */
};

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

static void learn_name(struct trace *trace, const struct lk_trace_item *item, struct name *entry)
{
    struct lk_adios *adios = trace->adios;
    char text[64];
    const char *name = text;
    if (item->kind == LK_ITEM_VALUE) {
        const struct lk_timeline_counter *counter = LK_COUNTER_AT(&trace->items.timeline, item->subject);
        entry->is_memory = memory_name(&trace->items.timeline, counter);
        name = memory_name(&trace->items.timeline, counter) ?: counter->name;
        if (counter->has_negatives)
            lk_log_remark(adios->log,
                          "the layout holds only unsigned numbers, so values of '%.100s' below 0 are written as 0",
                          name);
    } else if (item->kind == LK_ITEM_IO_BYTES) {
        snprintf(text, sizeof text, "%s bytes", LK_FUNCTION_AT(&trace->items.timeline, item->subject)->name);
    } else {
        name = LK_FUNCTION_AT(&trace->items.timeline, item->subject)->name;
    }
    entry->is_known = true;
    entry->number = item->kind <= LK_ITEM_EXIT
                        ? lk_adios_number(adios, &adios->timers, "timer", lk_name_id(name), name)
                        : lk_adios_number(adios, &adios->counters, "counter", lk_name_id(name), name);
}

static inline const struct name *name_of(struct trace *trace, const struct lk_trace_item *item, size_t first)
{
    struct name *entry = &LK_ITEMS(trace->names, struct name)[first + item->subject];
    if (!entry->is_known)
        learn_name(trace, item, entry);
    return entry;
}

static inline uint64_t type_of(struct trace *trace, enum lk_trace_item_kind kind)
{
    static const char *const names[] = {
        [LK_ITEM_ENTRY] = "ENTRY", [LK_ITEM_EXIT] = "EXIT", [LK_ITEM_SEND] = "SEND", [LK_ITEM_RECV] = "RECV"};
    if (!trace->types[kind])
        trace->types[kind] =
            1 + lk_adios_number(trace->adios, &trace->adios->event_types, "event_type", kind, names[kind]);
    return trace->types[kind] - 1;
}

static inline void put_item(struct trace *trace, const struct lk_trace_item *item)
{
    struct lk_adios *adios = trace->adios;
    struct lk_adios_thread *thread = lk_adios_thread_at(adios, item->thread);
    const uint64_t *owner = thread->is_numbered ? thread->numbers : lk_adios_number_thread(adios, thread);
    enum lk_trace_array array = lk_array_of(item->kind);
    size_t columns = array == LK_MESSAGE_ROWS ? WIDE : NARROW;
    uint64_t *row = lk_bp_new_row(&adios->bp, &trace->arrays[array], columns * sizeof *row);
    if (!row)
        return;
    memcpy(row, owner, sizeof thread->numbers);
    row[columns - 1] = item->time_ns / 1000;
    if (array == LK_TIMER_ROWS) {
        row[3] = type_of(trace, item->kind);
        row[4] = name_of(trace, item, 0)->number;
    } else if (array == LK_COUNTER_ROWS) {
        const struct name *name = name_of(trace, item, trace->functions * (item->kind == LK_ITEM_VALUE ? 2 : 1));
        row[3] = name->number;
        row[4] = name->is_memory ? item->amount / 1024 : item->amount;
    } else {
        row[3] = type_of(trace, item->kind);
        row[4] = (uint64_t)(int32_t)item->subject;
        row[5] = (uint64_t)item->partner;
        row[6] = item->amount;
    }
}

static void write_step(struct trace *trace, int64_t step)
{
    static const char *const count_names[LK_TRACE_ARRAYS] = {"timer_event_count", "counter_event_count", "comm_count"};
    struct lk_bp *bp = &trace->adios->bp;
    const struct lk_item_counts *counts = LK_MAP_FIND(trace->items.counts, struct lk_item_counts, (uint64_t)step);
    lk_bp_begin_step(bp);
    for (int i = 0; i < LK_TRACE_ARRAYS; i++)
        lk_bp_scalar(bp, count_names[i], trace->arrays[i].rows = counts ? counts->rows[i] : 0);
    for (; trace->batch && trace->batch->step == step && bp->status == LEKHA_OK;
         trace->batch = lk_item_merge_next(trace->merge)) {
        for (size_t i = 0; i < trace->batch->count; i++)
            put_item(trace, &trace->batch->items[i]);
    }
    lk_adios_put_counts(trace->adios);
    lk_bp_scalar(bp, "event_type_count", trace->adios->event_types.count);
    for (int i = 0; i < LK_TRACE_ARRAYS; i++)
        lk_bp_end_array(bp, &trace->arrays[i]);
    lk_bp_end_step(bp);
}

/* A log without items or frames still gets one empty step, since a file without steps cannot be read. */
static void write_steps(struct trace *trace)
{
    struct lk_adios *adios = trace->adios;
    uint64_t max_rows = 0;
    LK_EACH(const struct lk_item_counts, step, trace->items.counts.items)
        max_rows = MAX(max_rows, step->rows[LK_TIMER_ROWS] + step->rows[LK_COUNTER_ROWS] + step->rows[LK_MESSAGE_ROWS]);
    lk_bp_open(&adios->bp, LK_ITEM_COUNT(adios->steps, struct lk_frame_end), max_rows * WIDE * sizeof(uint64_t));
    trace->merge = lk_item_merge_open(&trace->items);
    for (trace->batch = lk_item_merge_next(trace->merge); adios->bp.status == LEKHA_OK;) {
        int64_t framed = lk_adios_next_framed_step(adios),
                step = trace->batch ? MIN(trace->batch->step, framed) : framed;
        if (step == INT64_MAX && (adios->bp.steps || adios->limit != INT64_MAX))
            break;
        write_step(trace, step);
        adios->next_step = step + (step < INT64_MAX);
    }
    lk_item_merge_close(trace->merge);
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
    struct trace trace = {.adios = adios,
                          .arrays = {{.name = "event_timestamps", .type = LK_BP_U64, .columns = NARROW},
                                     {.name = "counter_values", .type = LK_BP_U64, .columns = NARROW},
                                     {.name = "comm_timestamps", .type = LK_BP_U64, .columns = WIDE}}};
    lk_trace_items_open(&trace.items, adios);
    trace.functions = LK_FUNCTION_COUNT(&trace.items.timeline);
    size_t names = 2 * trace.functions + LK_COUNTER_COUNT(&trace.items.timeline);
    if (lk_bp_require(&adios->bp, lk_buffer_add(&trace.names, NULL, (names + 1) * sizeof(struct name))))
        write_steps(&trace);
    for (int i = 0; i < LK_TRACE_ARRAYS; i++)
        free(trace.arrays[i].block);
    lk_trace_items_close(&trace.items);
    lk_buffer_free(&trace.names);
}

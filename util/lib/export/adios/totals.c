/* The running totals of each thread's regions and counters, brought forward step by step. */
#include "export/adios/frames.h"

#include <math.h>
#include <string.h>

#define COLUMN(name, type)                                       \
    {                                                            \
        name, "", 0, LEKHA_##type, LK_UNIT_SIGNED, LK_NONE, 0, 0 \
    }

/* Those of struct lk_total. */
static const struct lk_column_schema columns[] = {
    COLUMN("step", I64), COLUMN("thread", I64), COLUMN("id", U64),   COLUMN("is_counter", I64),
    COLUMN("time", F64), COLUMN("a", F64),      COLUMN("b", F64),    COLUMN("c", F64),
    COLUMN("d", F64),    COLUMN("e", F64),      COLUMN("last", F64),
};
static const struct lekha_table table = {"totals", "", "", columns, LK_COUNT_OF(columns), 0, 1, LK_STORAGE};

enum { STEP, TIME = 4, BATCH_ROWS = 4096 };

struct gathering {
    struct lk_totals_stream *stream;
    const uint64_t *counter;
};

/* `row` is any that begins with the owner and the thread. */
static void add(struct lk_adios *adios, const struct gathering *gathering, const union lk_cell *row,
                struct lk_total total)
{
    if (gathering->counter && total.id != *gathering->counter)
        return;
    total.thread =
        lk_adios_thread(adios, row[LK_COL_JOB].i, row[LK_COL_PROCESS].i, row[LK_COL_RANK].i, row[LK_COL_THREAD].i);
    if (total.thread < 0)
        return;
    const struct lk_framed_thread *thread = lk_framed_thread_at(adios, (size_t)total.thread);
    total.step = lk_adios_step_of(adios, lk_framed_process_at(adios, thread->process), total.time);
    struct lk_totals_stream *stream = gathering->stream;
    if (total.step >= adios->limit)
        return;
    if (!lk_batch_add_row(&stream->pending, &total))
        lk_bp_note(&adios->bp, lk_no_memory(adios->bp.error));
    if (stream->pending.rows == BATCH_ROWS) {
        lk_bp_note(&adios->bp, lk_sorter_add(stream->sorter, &stream->pending));
        lk_batch_clear(&stream->pending);
    }
}

#define REGION_TOTAL(row, when)                      \
    (struct lk_total)                                \
    {                                                \
        .id = (row)->id, .time = (when), .values = { \
            (double)(row)->calls,                    \
            (row)->inclusive_time,                   \
            (row)->exclusive_time,                   \
            (double)(row)->bytes_read,               \
            (double)(row)->bytes_written             \
        }                                            \
    }
#define COUNTER_TOTAL(row, when)                                                              \
    (struct lk_total)                                                                         \
    {                                                                                         \
        .id = (row)->id, .is_counter = true, .time = (when), .last = (row)->last, .values = { \
            (double)(row)->samples,                                                           \
            (row)->minimum,                                                                   \
            (row)->maximum,                                                                   \
            (row)->sum,                                                                       \
            (row)->sum_of_squares                                                             \
        }                                                                                     \
    }

static void take_frame_region(struct lk_adios *adios, const void *fields, void *gathering)
{
    const struct lk_frame_regions_row *row = fields;
    add(adios, gathering, fields, REGION_TOTAL(row, row->end));
}

static void take_frame_counter(struct lk_adios *adios, const void *fields, void *gathering)
{
    const struct lk_frame_counters_row *row = fields;
    add(adios, gathering, fields, COUNTER_TOTAL(row, row->end));
}

static void take_region(struct lk_adios *adios, const void *fields, void *gathering)
{
    const struct lk_regions_row *row = fields;
    add(adios, gathering, fields, REGION_TOTAL(row, INFINITY));
}

static void take_counter(struct lk_adios *adios, const void *fields, void *gathering)
{
    const struct lk_counters_row *row = fields;
    if (row->samples > 0)
        add(adios, gathering, fields, COUNTER_TOTAL(row, INFINITY));
}

void lk_totals_stream_open(struct lk_adios *adios, struct lk_totals_stream *stream, const uint64_t *counter)
{
    struct lk_sort sort = {.table = &table, .keys = {{STEP, false}, {TIME, false}}, .key_count = 2};
    *stream = (struct lk_totals_stream){.sorter = lk_sorter_open(&sort, adios->bp.error), .pending.table = &table};
    struct gathering gathering = {stream, counter};
    if (!counter)
        lk_adios_scan(adios, LK_TABLE(frame_regions), take_frame_region, &gathering);
    lk_adios_scan(adios, LK_TABLE(frame_counters), take_frame_counter, &gathering);
    if (!counter && adios->limit == INT64_MAX) {
        lk_adios_scan(adios, LK_TABLE(regions), take_region, &gathering);
        lk_adios_scan(adios, LK_TABLE(counters), take_counter, &gathering);
    }
    if (stream->pending.rows)
        lk_bp_note(&adios->bp, lk_sorter_add(stream->sorter, &stream->pending));
    lk_batch_free(&stream->pending);
    stream->batch = adios->bp.status == LEKHA_OK ? lk_sorter_next(stream->sorter) : NULL;
}

int64_t lk_totals_stream_step(struct lk_totals_stream *stream)
{
    if (stream->batch && stream->next == stream->batch->rows) {
        stream->batch = lk_sorter_next(stream->sorter);
        stream->next = 0;
    }
    return stream->batch ? stream->batch->columns[STEP].cells[stream->next].i : INT64_MAX;
}

static bool differ(const struct lk_total *a, const struct lk_total *b)
{
    for (int i = 0; i < LK_TOTAL_VALUES; i++)
        if (a->values[i] != b->values[i])
            return true;
    return false;
}

bool lk_totals_stream_apply(struct lk_adios *adios, struct lk_totals_stream *stream, int64_t step)
{
    bool has_changed = false;
    for (struct lk_total change; lk_totals_stream_step(stream) <= step && stream->batch;) {
        lk_batch_get_row(stream->batch, stream->next++, &change);
        uint64_t key = lk_key_pair(2 * (uint64_t)change.thread + (uint64_t)change.is_counter, change.id);
        struct lk_total *total = lk_adios_entry(adios, &adios->totals, key, sizeof *total);
        if (!total)
            return false;
        has_changed |= isinf(change.time) && differ(total, &change);
        *total = change;
    }
    return has_changed;
}

void lk_totals_stream_close(struct lk_adios *adios, struct lk_totals_stream *stream)
{
    lk_bp_note(&adios->bp, stream->sorter ? lk_sorter_close(stream->sorter) : lk_no_memory(adios->bp.error));
}

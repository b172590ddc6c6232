/* Profile frames: the running totals of every region and counter at each step. */
#include "export/adios/writer.h"

#include <stdio.h>
#include <string.h>
#include <sys/param.h>

static const struct {
    const char *name;
    double scale;
} metrics[LK_TOTAL_VALUES] = {
    {"calls", 1},
    {"inclusive_TIME", 1e6},
    {"exclusive_TIME", 1e6},
    {"exclusive_BYTES_READ", 1},
    {"exclusive_BYTES_WRITTEN", 1},
};

static const char *const statistics[LK_TOTAL_VALUES] = {"NumEvents", "Min", "Max", "Mean", "SumSqr"};

enum { MEAN = 3, ROW_BYTES = 48 };

static void add_region(struct lk_adios *adios, struct lk_bp_array *array, const uint64_t *owner,
                       const struct lk_total *total)
{
    uint64_t timer = lk_adios_number(adios, &adios->timers, "timer", total->id, lekha_name(adios->log, total->id));
    for (uint64_t i = 0; i < LK_TOTAL_VALUES; i++) {
        uint64_t row[] = {owner[0], owner[1], owner[2],
                          i,        timer,    lk_adios_unsigned(total->values[i] * metrics[i].scale)};
        lk_bp_add_row(&adios->bp, array, row);
    }
}

static void add_counter(struct lk_adios *adios, struct lk_bp_array *array, const uint64_t *owner,
                        const struct lk_total *total)
{
    for (uint64_t i = 0; i < LK_TOTAL_VALUES; i++) {
        char name[2048] = "";
        uint64_t key = lk_key_pair(total->id, i);
        if (lk_index_find(&adios->counters, key) < 0)
            snprintf(name, sizeof name, "%s: %s", statistics[i], lekha_name(adios->log, total->id) ?: "(null)");
        double row[] = {(double)owner[0], (double)owner[1], (double)owner[2],
                        (double)lk_adios_number(adios, &adios->counters, "counter", key, name),
                        i == MEAN ? total->values[i] / MAX(total->values[0], 1) : total->values[i]};
        lk_bp_add_row(&adios->bp, array, row);
    }
}

static void write_step(struct lk_adios *adios)
{
    struct lk_bp *bp = &adios->bp;
    struct lk_bp_array arrays[] = {{.name = "timer_values", .type = LK_BP_U64, .columns = 6},
                                   {.name = "counter_values", .type = LK_BP_F64, .columns = 5}};
    const struct lk_total *totals = LK_ITEMS(adios->totals.items, struct lk_total);
    size_t count = LK_ITEM_COUNT(adios->totals.items, struct lk_total);
    for (size_t i = 0; i < count; i++)
        arrays[totals[i].is_counter].rows += LK_TOTAL_VALUES;
    lk_bp_begin_step(bp);
    for (int i = 0; !bp->steps && i < LK_TOTAL_VALUES; i++)
        lk_bp_attribute(bp, metrics[i].name, "metric %d", i);
    for (const struct lk_total *total = totals; count--; total++)
        (total->is_counter ? add_counter : add_region)(
            adios, &arrays[total->is_counter],
            lk_adios_number_thread(adios, lk_adios_thread_at(adios, (size_t)total->thread)), total);
    lk_adios_put_counts(adios);
    lk_bp_scalar(bp, "metric_count", LK_TOTAL_VALUES);
    lk_bp_scalar(bp, "timer_value_count", arrays[0].rows);
    lk_bp_scalar(bp, "counter_value_count", arrays[1].rows);
    for (size_t i = 0; i < LK_COUNT_OF(arrays); i++) {
        lk_bp_end_array(bp, &arrays[i]);
        free(arrays[i].block);
    }
    lk_bp_end_step(bp);
}

static uint64_t count_rows(struct lk_adios *adios, const struct lekha_table *table)
{
    uint64_t count = 0;
    struct lekha_scan *scan = lekha_scan_open(adios->log, table);
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));)
        count += batch->rows;
    lk_adios_note_log(adios, lekha_scan_close(scan));
    return count;
}

void lk_adios_write_profile(struct lk_adios *adios)
{
    uint64_t totals = count_rows(adios, LK_TABLE(regions)) + count_rows(adios, LK_TABLE(counters));
    if (!totals && !adios->bp.steps && adios->limit == INT64_MAX)
        lk_adios_note_log(adios, lk_fail(&adios->log->error, LEKHA_INVALID,
                                         "the log has no regions or counters, which --layout profile needs; annotate "
                                         "the program, or choose another layout"));
    struct lk_total_changes changes;
    lk_total_changes_open(adios, &changes, NULL);
    lk_bp_open(&adios->bp, LK_ITEM_COUNT(adios->steps, struct lk_frame_end), totals * LK_TOTAL_VALUES * ROW_BYTES);
    while (adios->bp.status == LEKHA_OK) {
        int64_t framed = lk_adios_next_framed_step(adios), changed = changes.next ? changes.next->step : INT64_MAX;
        int64_t step = MIN(framed, changed);
        if (step == INT64_MAX)
            break;
        if (lk_total_changes_apply(adios, &changes, step) || step == framed)
            write_step(adios);
        adios->next_step = step + 1;
    }
    lk_total_changes_close(adios, &changes);
}

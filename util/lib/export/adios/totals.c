/* The running totals of each thread's regions and counters, brought forward step by step. */
#include "export/adios/writer.h"

#include <math.h>

/* A table that holds totals, and the columns that fill a struct lk_total. */
struct totals_table {
    const struct lekha_table *table;
    bool is_counter;
    int id, last, values[LK_TOTAL_VALUES];
    int end; /* -1 in the tables of final totals, which come after every frame. */
};

#define REGIONS(t)                                                                                     \
    LK_TABLE(t), false, LK_COL(t, id), -1,                                                             \
    {                                                                                                  \
        LK_COL(t, calls), LK_COL(t, inclusive_time), LK_COL(t, exclusive_time), LK_COL(t, bytes_read), \
            LK_COL(t, bytes_written)                                                                   \
    }
#define COUNTERS(t)                                                                                           \
    LK_TABLE(t), true, LK_COL(t, id), LK_COL(t, last),                                                        \
    {                                                                                                         \
        LK_COL(t, samples), LK_COL(t, minimum), LK_COL(t, maximum), LK_COL(t, sum), LK_COL(t, sum_of_squares) \
    }

static const struct totals_table sources[] = {{REGIONS(frame_regions), LK_COL(frame_regions, end)},
                                              {COUNTERS(frame_counters), LK_COL(frame_counters, end)},
                                              {REGIONS(regions), -1},
                                              {COUNTERS(counters), -1}};

static void add(struct lk_adios *adios, struct lk_record_sorter *sorter, const struct totals_table *source,
                const union lk_cell *row)
{
    double time = source->end < 0 ? INFINITY : row[source->end].f, until;
    struct lk_total total = {.time_key = lk_real_key(time),
                             .thread = lk_adios_find_thread(adios, row[LK_COL_JOB].i, row[LK_COL_PROCESS].i,
                                                            row[LK_COL_RANK].i, row[LK_COL_THREAD].i),
                             .id = row[source->id].u,
                             .is_counter = source->is_counter,
                             .last = source->is_counter ? row[source->last].f : 0};
    if (total.thread < 0)
        return;
    for (int i = 0; i < LK_TOTAL_VALUES; i++) {
        int column = source->values[i];
        total.values[i] = source->table->columns[column].type == LEKHA_F64 ? row[column].f : (double)row[column].i;
    }
    const struct lk_adios_thread *thread = lk_adios_thread_at(adios, (size_t)total.thread);
    total.step = lk_adios_step_at(adios, lk_adios_process_at(adios, thread->process), time, &until);
    if (total.step < adios->limit)
        *(struct lk_total *)lk_sort_append(sorter, 0) = total;
}

void lk_total_changes_open(struct lk_adios *adios, struct lk_total_changes *changes, const uint64_t *counter)
{
    *changes = (struct lk_total_changes){LK_RECORD_SORTER(struct lk_total, 2, adios->bp.error),
                                         .reader.error = adios->bp.error};
    for (const struct totals_table *source = sources; source < sources + LK_COUNT_OF(sources); source++) {
        bool is_final = source->end < 0;
        if (counter ? is_final || !source->is_counter : is_final && adios->limit != INT64_MAX)
            continue;
        struct lk_rows rows = {.scan = lekha_scan_open(adios->log, source->table)};
        for (union lk_cell row[source->table->column_count]; adios->bp.status == LEKHA_OK && lk_rows_next(&rows, row);)
            if (counter ? row[source->id].u == *counter
                        : !(is_final && source->is_counter) || row[source->values[0]].i > 0)
                add(adios, &changes->sorter, source, row);
        lk_adios_note_log(adios, lekha_scan_close(rows.scan));
    }
    lk_sorted_include(&changes->reader, &changes->sorter, 0);
    changes->next = lk_sorted_next(&changes->reader);
    lk_bp_note(&adios->bp, changes->reader.status);
}

bool lk_total_changes_apply(struct lk_adios *adios, struct lk_total_changes *changes, int64_t step)
{
    bool has_changed = false;
    for (const struct lk_total *change; (change = changes->next) && change->step <= step;
         changes->next = lk_sorted_next(&changes->reader)) {
        uint64_t key = lk_key_pair(2 * (uint64_t)change->thread + change->is_counter, change->id);
        struct lk_total *total = lk_adios_entry(adios, &adios->totals, key, sizeof *total);
        if (!total)
            return false;
        for (int i = 0; i < LK_TOTAL_VALUES; i++)
            has_changed |= change->time_key == lk_real_key(INFINITY) && total->values[i] != change->values[i];
        *total = *change;
    }
    return has_changed;
}

void lk_total_changes_close(struct lk_adios *adios, struct lk_total_changes *changes)
{
    lk_bp_note(&adios->bp, lk_sorted_close(&changes->reader));
    lk_sort_free(&changes->sorter);
}

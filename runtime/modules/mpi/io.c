#include "modules/mpi/io.h"

#include "base/system.h"
#include "core/paths.h"
#include "core/tally.h"
#include "modules/posix/streak.h"

#include <string.h>
#include <unistd.h>

struct lk_file *lk_mpi_io_file(const char *name)
{
    /* "lustre:/a/b" names a driver and a file, but a file's own name may hold a colon too. */
    const char *colon = strchr(name, ':');
    if (colon && colon[1] && LK_SYS(faccessat, AT_FDCWD, name, F_OK) != 0)
        name = colon + 1;
    struct lk_path path = lk_path(AT_FDCWD, name);
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return &lk_nameless_file;
    struct lk_file *file = lk_file_of_path(recorder, &path, true, NULL, lk_now());
    lk_leave(recorder);
    return file;
}

/* Enters a recorder, unless the result is NULL. */
LK_INLINE struct lk_spool_row *enter_row(struct lk_file *file, struct lk_recorder **recorder)
{
    if (!(file->modules & LK_MODULE_MPIIO) || !(*recorder = lk_enter()))
        return NULL;
    struct lk_spool_row *row = LK_ROW_OF(*recorder, file, mpiio);
    if (!row)
        lk_leave(*recorder);
    return row;
}

static void add_counts(struct lk_change *change, struct lk_mpiio_cells *cells, const struct lk_span *span,
                       unsigned control)
{
    uint64_t *const counts[] = {&cells->indep_opens, &cells->coll_opens, NULL,
                                &cells->syncs,       &cells->views,      &cells->hints};
    for (size_t bit = 0; bit < LK_COUNT_OF(counts); bit++)
        if (control >> bit & 1 && counts[bit])
            lk_add(change, counts[bit], 1);
    if (control & (LK_IO_OPEN_ALONE | LK_IO_OPEN_TOGETHER)) {
        lk_set_min(change, &cells->f_open_start_timestamp, span->start);
        lk_set_max(change, &cells->f_open_end_timestamp, span->end);
    } else if (control & LK_IO_CLOSE) {
        lk_set_min(change, &cells->f_close_start_timestamp, span->start);
        lk_set_max(change, &cells->f_close_end_timestamp, span->end);
    } else if (control & (LK_IO_END_OF_READ | LK_IO_END_OF_WRITE)) {
        lk_set_max(change, control & LK_IO_END_OF_READ ? &cells->f_read_end_timestamp : &cells->f_write_end_timestamp,
                   span->end);
    }
}

void lk_mpi_io_count_control(struct lk_mpi_io_record *record, const struct lk_mpi_call *call, unsigned control)
{
    struct lk_recorder *recorder;
    struct lk_spool_row *row = enter_row(record->file, &recorder);
    if (!row)
        return;
    struct lk_mpiio_cells *cells = LK_CELLS_OF(row, mpiio);
    struct lk_span span = {call->span.start, call->span.end, 0};
    enum lk_activity activity = control & LK_IO_END_OF_READ                   ? LK_READING
                                : control & (LK_IO_END_OF_WRITE | LK_IO_SYNC) ? LK_WRITING
                                                                              : LK_META;
    uint64_t *const times[] = {&cells->f_read_time, &cells->f_write_time, &cells->f_meta_time};
    struct lk_change change = lk_change_begin(recorder);
    lk_add(&change, times[activity], lk_busy_add(record->file, &record->busy[activity], &span));
    add_counts(&change, cells, &span, control);
    bool opens = control & (LK_IO_OPEN_ALONE | LK_IO_OPEN_TOGETHER);
    if (opens || !cells->mode)
        lk_set(&change, &cells->mode, (uint64_t)record->mode);
    if (opens || (control & (LK_IO_CLOSE | LK_IO_SYNC))) {
        enum lekha_operation operation = opens ? LEKHA_OPEN : control & LK_IO_CLOSE ? LEKHA_CLOSE : LEKHA_SYNC;
        lk_timeline_commit(recorder, &change, record->file, row, &span,
                           (struct lk_access){.layer = LEKHA_LAYER_MPIIO, .operation = operation, .offset = -1});
    } else {
        lk_change_commit(&change);
    }
    lk_leave(recorder);
}

/* Untraced calls of one size and form make streaks (posix/streak.h). In place of a descriptor, theirs hold this. */
LK_INLINE int streak_mark(enum lekha_operation operation, enum lk_mpi_io_form form)
{
    return LK_FIRST_MPIIO_MARK - 2 * (int)form - (int)operation;
}

/* Ends those of this row, and returns a slot that is free, or -1. The library's system calls keep their own. */
static int end_streaks(struct lk_recorder *recorder, const struct lk_spool_row *row)
{
    int free_slot = -1;
    for (int slot = 0; slot < LK_STREAKS; slot++) {
        if (recorder->streaks[slot].row == row)
            lk_streak_end(recorder, &recorder->streaks[slot]);
        free_slot = recorder->streaks[slot].file ? free_slot : slot;
    }
    return free_slot;
}

LK_INLINE bool extend_streak(struct lk_mpi_io_record *record, const struct lk_span *span, enum lk_mpi_io_form form,
                             enum lekha_operation operation, uint64_t size)
{
    struct lk_recorder *recorder = lk_streak_enter();
    if (LK_UNLIKELY(!recorder))
        return false;
    struct lk_file *file = record->file;
    const struct lk_streak *streak = &recorder->streaks[LK_LOAD_RELAXED(record->streak_slot)];
    bool repeats = LK_LIKELY(
        streak->file == file && streak->fd == streak_mark(operation, form) && streak->size == (int64_t)size &&
        span->end - span->start <= streak->longest && span->end < recorder->horizon &&
        LK_LOAD_RELAXED(file->last_mpiio_operation) == 1 + operation && streak->saved->count < LK_LONGEST_STREAK);
    if (repeats) {
        uint64_t *cells = streak->row->cells + operation;
        *(volatile uint64_t *)&streak->saved->count += 1;
        __atomic_signal_fence(__ATOMIC_SEQ_CST);
        cells[LK_COL(mpiio, f_read_time)] += lk_busy_add(file, &record->busy[operation], span);
        cells[LK_COL(mpiio, f_read_end_timestamp)] = span->end;
    }
    lk_leave(recorder);
    return repeats;
}

static __attribute__((noinline)) void count_in_full(struct lk_mpi_io_record *record, const struct lk_span *span,
                                                    enum lk_mpi_io_form form, uint64_t size,
                                                    const struct lk_access *access, size_t count)
{
    struct lk_file *file = record->file;
    struct lk_recorder *recorder;
    struct lk_spool_row *row = enter_row(file, &recorder);
    if (!row)
        return;
    int slot = end_streaks(recorder, row);
    /* A column for writes follows that for reads. */
    uint64_t *cells = row->cells + access->operation, duration = span->end - span->start;
    uint64_t *size_count = size ? lk_tally_count(row, LK_TALLY_SIZES, size) : NULL;
    uint64_t busy = lk_busy_add(file, &record->busy[access->operation], span);
    int first_bin =
        access->operation == LEKHA_READ ? LK_COL(mpiio, size_read_agg_0_100) : LK_COL(mpiio, size_write_agg_0_100);
    uint64_t *calls = &cells[LK_COL(mpiio, indep_reads) + 2 * form], *bytes = &cells[LK_COL(mpiio, bytes_read)];
    uint64_t *bin = &row->cells[(unsigned)first_bin + lk_size_bin(size)];

    struct lk_change change = lk_change_begin(recorder);
    lk_add(&change, calls, 1);
    lk_add(&change, bytes, size);
    lk_add(&change, &cells[LK_COL(mpiio, f_read_time)], busy);
    lk_add(&change, bin, 1);
    lk_set_min(&change, &cells[LK_COL(mpiio, f_read_start_timestamp)], span->start);
    lk_set_max(&change, &cells[LK_COL(mpiio, f_read_end_timestamp)], span->end);
    if (size_count)
        lk_add(&change, size_count, 1);
    if (LK_UNLIKELY(duration > cells[LK_COL(mpiio, f_max_read_time)])) {
        lk_set(&change, &cells[LK_COL(mpiio, f_max_read_time)], duration);
        lk_set(&change, &cells[LK_COL(mpiio, max_read_time_size)], size);
        lk_set(&change, &LK_CELLS_OF(row, mpiio)->mode, (uint64_t)record->mode);
    }
    if (LK_LOAD_RELAXED(file->last_mpiio_operation) != 1 + access->operation) {
        if (LK_LOAD_RELAXED(file->last_mpiio_operation))
            lk_add(&change, &LK_CELLS_OF(row, mpiio)->rw_switches, 1);
        LK_STORE_RELAXED(file->last_mpiio_operation, (uint8_t)(1 + access->operation));
    }
    for (size_t i = 0; i < count; i++)
        lk_timeline_commit(recorder, &change, file, row, span, access[i]);

    /* Worth it if this size is the usual one. */
    uint64_t *heat = lk_heat_cell(recorder, LEKHA_LAYER_MPIIO, access->operation, span);
    if (slot >= 0 && size_count && *size_count > *calls / 2 + 2 && heat &&
        (file->modules & (LK_MODULE_HEATMAP | LK_MODULE_DXT_MPIIO)) == LK_MODULE_HEATMAP && !lk_thread.region) {
        struct lk_streak streak = {.file = file,
                                   .fd = streak_mark(access->operation, form),
                                   .size = (int64_t)size,
                                   .longest = cells[LK_COL(mpiio, f_max_read_time)],
                                   .row = row};
        *lk_streak_begin(recorder, slot, streak) = (struct lk_spool_streak){
            .highest_address = (uintptr_t)calls, /* No cell holds the highest byte, and 0 raises none. */
            .sums = {{(uintptr_t)calls, 1},
                     {(uintptr_t)bytes, size},
                     {(uintptr_t)bin, 1},
                     {(uintptr_t)size_count, 1},
                     {(uintptr_t)heat, size}}};
        LK_STORE_RELAXED(record->streak_slot, slot);
    }
    lk_leave(recorder);
}

void lk_mpi_io_count_transfer(struct lk_mpi_io_record *record, const struct lk_span *span, enum lk_mpi_io_form form,
                              uint64_t size, const struct lk_access *access, size_t count)
{
    if (!extend_streak(record, span, form, access->operation, size))
        count_in_full(record, span, form, size, access, count);
}

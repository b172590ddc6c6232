#include "modules/hdf5/account.h"

#include "core/tally.h"
#include "core/timeline.h"

/* The words of a common access, and the column that counts its kind of selection, or 0. */
struct selection {
    struct {
        uint64_t bytes, lengths[LK_H5_DIMENSIONS], strides[LK_H5_DIMENSIONS];
    } shape;
    int kind;
    bool is_collective;
};

static void apply(struct lk_change *change, uint64_t *cells, const struct lk_span *span, struct lk_h5_meta meta)
{
    if (meta.count)
        lk_add(change, &cells[meta.count], 1);
    if (meta.flag)
        lk_set(change, &cells[meta.flag], 1);
    if (meta.first_start) {
        lk_set_min(change, &cells[meta.first_start], span->start);
        lk_set_max(change, &cells[meta.last_end], span->end);
    }
}

static void commit(struct lk_recorder *recorder, struct lk_change *change, const struct lk_span *span)
{
    lk_change_commit(change);
    lk_timeline_keep(recorder, span->end);
}

/* A dataset's label has no other use for these; a file's POSIX calls do. */
static uint64_t busy_time(struct lk_file *record, enum lk_activity activity, const struct lk_span *span)
{
    return lk_busy_add(record, &record->busy[LEKHA_LAYER_POSIX][activity], span);
}

void lk_h5_count_on_file(struct lk_file *file, const struct lk_span *span, struct lk_h5_meta meta, uint64_t bytes)
{
    struct lk_recorder *recorder = file && file->modules & LK_MODULE_H5F ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_spool_row *row = LK_ROW_OF(recorder, file, h5f);
    if (row) {
        struct lk_h5f_cells *cells = LK_CELLS_OF(row, h5f);
        struct lk_change change = lk_change_begin(recorder);
        apply(&change, row->cells, span, meta);
        lk_add(&change, meta.bytes ? &cells->f_attribute_time : &cells->f_meta_time, span->end - span->start);
        if (meta.bytes)
            lk_add(&change, &row->cells[meta.bytes], bytes);
        commit(recorder, &change, span);
    }
    lk_leave(recorder);
}

/* With the dataset's present shape. */
static struct lk_spool_row *row_of(struct lk_recorder *recorder, const struct lk_h5_dataset *dataset,
                                   struct lk_file *record)
{
    struct lk_spool_row *row = LK_ROW_OF(recorder, record, h5d);
    if (!row)
        return NULL;
    struct lk_h5d_cells *cells = LK_CELLS_OF(row, h5d);
    cells->file_rec_id = dataset->file->id;
    cells->dataspace_ndims = dataset->points == LK_H5_UNKNOWN ? LK_H5_UNKNOWN : dataset->dimensions;
    cells->dataspace_npoints = dataset->points;
    cells->datatype_size = dataset->element_size;
    for (int i = 0; i < LK_H5_DIMENSIONS; i++)
        row->cells[LK_COL(h5d, chunk_size_d1) + i] = dataset->chunk[i];
    return row;
}

void lk_h5_count_on_dataset(const struct lk_h5_dataset *dataset, const struct lk_span *span, struct lk_h5_meta meta)
{
    struct lk_file *record = dataset ? dataset->record : NULL;
    struct lk_recorder *recorder = record && record->modules & LK_MODULE_H5D ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_spool_row *row = row_of(recorder, dataset, record);
    if (row) {
        struct lk_change change = lk_change_begin(recorder);
        apply(&change, row->cells, span, meta);
        lk_add(&change, &LK_CELLS_OF(row, h5d)->f_meta_time, busy_time(record, LK_META, span));
        commit(recorder, &change, span);
    }
    lk_leave(recorder);
}

/* Returns the points. As in Darshan, D5 is the first dimension. A space has no dimension whose count is 0. */
static uint64_t take_hyperslab(const struct lk_h5_api *api, lk_hid space, struct selection *selection)
{
    uint64_t strides[LK_H5_MAX_DIMENSIONS], counts[LK_H5_MAX_DIMENSIONS] = {0}, blocks[LK_H5_MAX_DIMENSIONS];
    api->H5Sget_regular_hyperslab(space, NULL, strides, counts, blocks);
    uint64_t points = counts[0] > 0;
    for (int i = 0; i < LK_H5_MAX_DIMENSIONS && counts[i]; i++) {
        points *= counts[i] * blocks[i];
        if (i < LK_H5_DIMENSIONS) {
            selection->shape.lengths[LK_H5_DIMENSIONS - 1 - i] = counts[i] * blocks[i];
            selection->shape.strides[LK_H5_DIMENSIONS - 1 - i] = strides[i];
        }
    }
    return points;
}

/* The transfer has just accepted these spaces, so nothing here can fail. */
static uint64_t selected_points(const struct lk_h5_api *api, const struct lk_h5_transfer *transfer,
                                struct lk_h5_dataset *dataset, struct selection *selection)
{
    lk_hid space = transfer->file_space;
    if (transfer->is_chunk)
        return dataset->chunk_points;
    if (space == LK_H5S_ALL) {
        if (LK_UNLIKELY(dataset->points == LK_H5_UNKNOWN))
            lk_h5_measure(api, dataset, transfer->dataset);
        return dataset->points;
    }
    if (LK_UNLIKELY(space <= LK_H5S_PLIST)) {
        /* HDF5 does not give back a selection that is in the transfer list. That in memory is as large. */
        space = transfer->memory_space;
        if (space <= LK_H5S_PLIST) {
            lk_lose_call();
            return 0;
        }
    } else {
        int type = api->H5Sget_select_type(space);
        if (type == LK_H5S_HYPERSLABS && api->H5Sis_regular_hyperslab(space) > 0) {
            selection->kind = LK_COL(h5d, regular_hyperslab_selects);
            return take_hyperslab(api, space, selection);
        }
        selection->kind = type == LK_H5S_HYPERSLABS ? LK_COL(h5d, irregular_hyperslab_selects)
                          : type == LK_H5S_POINTS   ? LK_COL(h5d, point_selects)
                                                    : 0;
    }
    int64_t points = api->H5Sget_select_npoints(space);
    return (uint64_t)MAX(points, 0);
}

static void add_transfer(struct lk_recorder *recorder, struct lk_spool_row *row, struct lk_file *record,
                         enum lekha_operation operation, const struct selection *selection, const struct lk_span *span)
{
    /* Each column for reads has the one for writes at a fixed distance. */
    int writes = operation == LEKHA_WRITE;
    uint64_t *cells = row->cells, size = selection->shape.bytes, duration = span->end - span->start;
    const uint64_t *words = (const uint64_t *)&selection->shape;
    uint64_t *common =
        size ? lk_tally_tuple(row, LK_TALLY_SIZES, words, sizeof selection->shape / sizeof *words) : NULL;
    struct lk_change change = lk_change_begin(recorder);
    apply(&change, cells, span,
          (struct lk_h5_meta){.count = LK_COL(h5d, reads) + writes,
                              .flag = selection->is_collective ? LK_COL(h5d, use_mpiio_collective) : 0,
                              .first_start = LK_COL(h5d, f_read_start_timestamp) + writes,
                              .last_end = LK_COL(h5d, f_read_end_timestamp) + writes});
    lk_add(&change, &cells[LK_COL(h5d, bytes_read) + writes], size);
    lk_add(&change, &cells[LK_COL(h5d, f_read_time) + writes],
           busy_time(record, writes ? LK_WRITING : LK_READING, span));
    int bins = writes ? LK_COL(h5d, size_write_agg_0_100) : LK_COL(h5d, size_read_agg_0_100);
    lk_add(&change, &cells[bins + (int)lk_size_bin(size)], 1);
    if (selection->kind)
        lk_add(&change, &cells[selection->kind], 1);
    if (common)
        lk_add(&change, common, 1);
    if (duration > cells[LK_COL(h5d, f_max_read_time) + writes]) {
        lk_set(&change, &cells[LK_COL(h5d, f_max_read_time) + writes], duration);
        lk_set(&change, &cells[LK_COL(h5d, max_read_time_size) + writes], size);
    }
    if (LK_LOAD_RELAXED(record->last_operation) == 1 + !writes)
        lk_add(&change, &cells[LK_COL(h5d, rw_switches)], 1);
    LK_STORE_RELAXED(record->last_operation, (uint8_t)(1 + writes));
    commit(recorder, &change, span);
}

void lk_h5_count_transfer(struct lk_h5_library *library, const struct lk_h5_transfer *transfer,
                          const struct lk_span *span)
{
    const struct lk_h5_api *api = &library->api;
    struct lk_h5_dataset *dataset = lk_h5_dataset_of(library, transfer->dataset);
    struct lk_file *record = dataset ? dataset->record : NULL;
    if (!record || !(record->modules & LK_MODULE_H5D))
        return;
    struct selection selection = {0};
    selection.shape.bytes = selected_points(api, transfer, dataset, &selection) * dataset->element_size;
    int mode;
    selection.is_collective = transfer->list && api->H5Pget_dxpl_mpio &&
                              api->H5Pget_dxpl_mpio(transfer->list, &mode) >= 0 && mode == LK_H5_COLLECTIVE;
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    struct lk_spool_row *row = row_of(recorder, dataset, record);
    if (row)
        add_transfer(recorder, row, record, transfer->operation, &selection, span);
    lk_leave(recorder);
}

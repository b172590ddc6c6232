#include "modules/hdf5/account.h"

#include "core/calls/journal.h"

#include <string.h>
#include <sys/param.h>

/* The words of a common access, and the column that counts its kind of selection, or 0. */
struct selection {
    struct {
        uint64_t bytes, lengths[LK_H5_DIMENSIONS], strides[LK_H5_DIMENSIONS];
    } shape;
    int kind;
};

_Static_assert(sizeof((struct selection *)0)->shape == LK_SHAPE_WORDS * sizeof(uint64_t), "a shape fills its entries");

static struct lk_file_call describe(struct lk_h5_meta meta, enum lk_activity activity)
{
    return (struct lk_file_call){meta.opens    ? LEKHA_OPEN
                                 : meta.closes ? LEKHA_CLOSE
                                               : LK_OTHER_CALL,
                                 (unsigned)meta.count, .activity = activity};
}

/* The calls on a file are summed, whether or not they overlap. */
void lk_h5_count_on_file(struct lk_file *file, const struct lk_span *span, struct lk_h5_meta meta, uint64_t bytes)
{
    struct lk_file_layer *layer = file ? lk_file_layer(file, &(struct lk_layer){LK_LAYER_H5F, LK_MODULE_H5F, 0}) : NULL;
    struct lk_recorder *recorder = layer ? lk_enter() : NULL;
    if (!recorder)
        return;
    struct lk_file_call call = describe(meta, LK_NO_ACTIVITY);
    call.time_column = meta.bytes ? LK_COL(h5f, f_attribute_time) : LK_COL(h5f, f_meta_time);
    const struct lk_cell_update updates[] = {{LK_SET_CELLS, (unsigned)meta.flag, meta.flag != 0},
                                             {LK_ADD_TO_CELLS, (unsigned)meta.bytes, meta.bytes ? bytes : 0}};
    lk_record_with(recorder, layer, span, call, updates, LK_COUNT_OF(updates));
    lk_leave(recorder);
}

/* Darshan's settings have no name for a trace of datasets, so it goes with the others. */
static struct lk_file_layer *layer_of(const struct lk_h5_dataset *dataset)
{
    return dataset && dataset->record
               ? lk_file_layer(dataset->record, &(struct lk_layer){LEKHA_LAYER_H5D, LK_MODULE_H5D, LK_MODULE_DXT_POSIX})
               : NULL;
}

/* Records a call on a dataset, with the dataset's present extent. `selection` is NULL unless it is a read or write. */
static void record(const struct lk_h5_dataset *dataset, struct lk_file_layer *layer, const struct lk_span *span,
                   struct lk_file_call call, int flag, const struct selection *selection)
{
    struct lk_recorder *recorder = lk_enter();
    if (!recorder)
        return;
    const uint64_t one = 1, extent[] = {dataset->points == LK_H5_UNKNOWN ? LK_H5_UNKNOWN : dataset->dimensions,
                                        dataset->points, dataset->element_size};
    struct lk_entry *first = lk_journal_reserve(recorder, LK_MAX_CALL_ENTRIES), *next = first + 1;
    lk_entry_fill(recorder, first, layer, span, call);
    lk_entry_fill_values(next++, first, LK_SET_CELLS, LK_COL(h5d, dataspace_ndims), extent, LK_COUNT_OF(extent));
    lk_entry_fill_values(next++, first, LK_SET_CELLS, LK_COL(h5d, chunk_size_d1), dataset->chunk, LK_H5_DIMENSIONS);
    lk_entry_fill_values(next++, first, LK_SET_CELLS, LK_COL(h5d, file_rec_id), &dataset->file->id, 1);
    if (flag)
        lk_entry_fill_values(next++, first, LK_SET_CELLS, (unsigned)flag, &one, 1);
    if (selection && selection->kind)
        lk_entry_fill_values(next++, first, LK_ADD_TO_CELLS, (unsigned)selection->kind, &one, 1);
    if (selection && selection->shape.bytes) {
        uint64_t words[2 * LK_ENTRY_VALUES] = {0};
        memcpy(words, &selection->shape, sizeof selection->shape);
        for (size_t half = 0; half < 2; half++)
            lk_entry_fill_values(next++, first, LK_SHAPE, 0, words + half * LK_ENTRY_VALUES, LK_ENTRY_VALUES);
    }
    lk_journal_commit(recorder, (size_t)(next - first), span->end);
    lk_leave(recorder);
}

void lk_h5_count_on_dataset(const struct lk_h5_dataset *dataset, const struct lk_span *span, struct lk_h5_meta meta)
{
    struct lk_file_layer *layer = layer_of(dataset);
    if (layer)
        record(dataset, layer, span, describe(meta, LK_META), meta.flag, NULL);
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

void lk_h5_count_transfer(struct lk_h5_library *library, const struct lk_h5_transfer *transfer,
                          const struct lk_span *span)
{
    const struct lk_h5_api *api = &library->api;
    struct lk_h5_dataset *dataset = lk_h5_dataset_of(library, transfer->dataset);
    struct lk_file_layer *layer = layer_of(dataset);
    if (!layer)
        return;
    struct selection selection = {0};
    selection.shape.bytes = selected_points(api, transfer, dataset, &selection) * dataset->element_size;
    int mode;
    bool is_collective = transfer->list && api->H5Pget_dxpl_mpio && api->H5Pget_dxpl_mpio(transfer->list, &mode) >= 0 &&
                         mode == LK_H5_COLLECTIVE;
    struct lk_file_call call = {.kind = transfer->operation,
                                .column = transfer->operation == LEKHA_READ ? LK_COL(h5d, reads) : LK_COL(h5d, writes),
                                .offset = -1,
                                .length = selection.shape.bytes};
    record(dataset, layer, span, call, is_collective ? LK_COL(h5d, use_mpiio_collective) : 0, &selection);
}

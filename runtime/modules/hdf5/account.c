#include "modules/hdf5/account.h"

#include "modules/hdf5/cached_chunks.h"

#include <sys/param.h>

static const struct lk_library_table files = LK_FILE_TABLE(h5f, LK_LAYER_H5F, LK_MODULE_H5F);
static const struct lk_library_table datasets = LK_VARIABLE_TABLE(h5d, LEKHA_LAYER_H5D, LK_MODULE_H5D);

static struct lk_file_call describe(struct lk_h5_meta meta, enum lk_activity activity)
{
    unsigned kind = meta.opens ? LEKHA_OPEN : meta.closes ? LEKHA_CLOSE : LK_OTHER_CALL;
    return (struct lk_file_call){kind, (unsigned)meta.count, .activity = activity};
}

void lk_h5_label_call(struct lk_adapted_call *call, const struct lk_h5_dataset *dataset, struct lk_file *file)
{
    lk_label_call(call, dataset ? &datasets : &files, dataset ? dataset->record : file);
}

/* The calls on a file are summed, whether or not they overlap. */
void lk_h5_count_on_file(struct lk_adapted_call *call, struct lk_file *file, struct lk_h5_meta meta)
{
    struct lk_row_call row = {&files, file, NULL, call->time, .call = describe(meta, LK_NO_ACTIVITY)};
    row.call.time_column = meta.bytes ? LK_COL(h5f, f_attribute_time) : LK_COL(h5f, f_meta_time);
    /* The time of attributes is in no total, so neither is its part in storage. */
    if (meta.bytes || (file && meta.flushes_chunks && lk_h5_share_flush(call, file)))
        row.time.storage = 0;
    struct lk_row_entries entries;
    if (!lk_row_begin(&entries, call, &row))
        return;
    lk_row_set(&entries, (unsigned)meta.flag, 1);
    lk_row_add(&entries, (unsigned)meta.bytes, call->bytes);
    lk_row_commit(&entries);
}

/* Begins to record a call on a dataset, with the dataset's present extent. */
static bool begin_row(struct lk_row_entries *entries, struct lk_adapted_call *call, struct lk_h5_dataset *dataset,
                      struct lk_call_time time, struct lk_file_call what)
{
    if (!dataset || !lk_row_begin(entries, call,
                                  &(struct lk_row_call){&datasets, dataset->record, dataset->file, time, what,
                                                        &dataset->described_in}))
        return false;
    if (!entries->needs_description)
        return true;
    const uint64_t extent[] = {dataset->points == LK_H5_UNKNOWN ? LK_H5_UNKNOWN : dataset->dimensions, dataset->points,
                               dataset->element_size};
    lk_row_set_all(entries, LK_COL(h5d, dataspace_ndims), extent, LK_COUNT_OF(extent));
    lk_row_set_all(entries, LK_COL(h5d, chunk_size_d1), dataset->chunk, LK_SHAPE_DIMENSIONS);
    lk_row_set(entries, LK_COL(h5d, filters), dataset->filters);
    return true;
}

void lk_h5_count_on_dataset(struct lk_adapted_call *call, struct lk_h5_dataset *dataset, struct lk_h5_meta meta)
{
    /* Such a call may have changed the dataset's extent. */
    if (dataset)
        LK_STORE_RELAXED(dataset->described_in, 0);
    struct lk_row_entries entries;
    if (!begin_row(&entries, call, dataset, call->time, describe(meta, LK_META)))
        return;
    lk_row_set(&entries, (unsigned)meta.flag, 1);
    lk_row_commit(&entries);
}

void lk_h5_count_deferred(struct lk_adapted_call *call, struct lk_h5_dataset *dataset, struct lk_call_time time)
{
    struct lk_row_entries entries;
    if (begin_row(&entries, call, dataset, time, lk_deferred_work(&datasets)))
        lk_row_commit(&entries);
}

/* Returns the points. As in Darshan, D5 is the first dimension. A space has no dimension whose count is 0. */
static uint64_t take_hyperslab(const struct lk_h5_api *api, lk_hid space, struct lk_shape *shape)
{
    uint64_t strides[LK_H5_MAX_DIMENSIONS], counts[LK_H5_MAX_DIMENSIONS] = {0}, blocks[LK_H5_MAX_DIMENSIONS];
    api->H5Sget_regular_hyperslab(space, NULL, strides, counts, blocks);
    uint64_t points = counts[0] > 0;
    for (int i = 0; i < LK_H5_MAX_DIMENSIONS && counts[i]; i++) {
        points *= counts[i] * blocks[i];
        if (i < LK_SHAPE_DIMENSIONS) {
            shape->lengths[LK_SHAPE_DIMENSIONS - 1 - i] = counts[i] * blocks[i];
            shape->strides[LK_SHAPE_DIMENSIONS - 1 - i] = strides[i];
        }
    }
    return points;
}

/* The transfer has just accepted these spaces, so nothing here can fail. */
static uint64_t selected_points(const struct lk_h5_api *api, struct lk_h5_transfer *transfer)
{
    struct lk_h5_dataset *dataset = transfer->dataset;
    lk_hid space = transfer->file_space;
    if (transfer->is_chunk)
        return dataset->chunk_points;
    if (space == LK_H5S_ALL) {
        if (LK_UNLIKELY(dataset->points == LK_H5_UNKNOWN))
            lk_h5_measure(api, dataset, transfer->id);
        return dataset->points;
    }
    if (LK_UNLIKELY(space <= LK_H5S_PLIST)) {
        /* HDF5 does not give back a selection that is in the transfer list. That in memory is as large. */
        space = transfer->memory_space;
        if (space <= LK_H5S_PLIST) {
            transfer->is_size_unknown = true;
            return 0;
        }
    } else {
        int type = api->H5Sget_select_type(space);
        if (type == LK_H5S_HYPERSLABS && api->H5Sis_regular_hyperslab(space) > 0) {
            transfer->selection = LK_COL(h5d, regular_hyperslab_selects);
            return take_hyperslab(api, space, &transfer->shape);
        }
        transfer->selection = type == LK_H5S_HYPERSLABS ? LK_COL(h5d, irregular_hyperslab_selects)
                              : type == LK_H5S_POINTS   ? LK_COL(h5d, point_selects)
                                                        : 0;
    }
    int64_t points = api->H5Sget_select_npoints(space);
    return (uint64_t)MAX(points, 0);
}

void lk_h5_measure_transfer(struct lk_h5_library *library, struct lk_h5_transfer *transfer)
{
    transfer->dataset = transfer->dataset ?: lk_h5_dataset_of(library, transfer->id);
    if (transfer->dataset && transfer->dataset->record->modules & LK_MODULE_H5D)
        transfer->shape.bytes = selected_points(&library->api, transfer) * transfer->dataset->element_size;
}

void lk_h5_count_transfer(struct lk_adapted_call *call, const struct lk_h5_transfer *transfer, struct lk_call_time time)
{
    struct lk_h5_library *library = (struct lk_h5_library *)call->library;
    const struct lk_h5_api *api = &library->api;
    bool reads = transfer->operation == LEKHA_READ;
    int mode;
    bool is_collective = transfer->list && api->H5Pget_dxpl_mpio && api->H5Pget_dxpl_mpio(transfer->list, &mode) >= 0 &&
                         mode == LK_H5_COLLECTIVE;
    if (transfer->is_size_unknown)
        lk_lose_call();
    if (!reads && !transfer->is_chunk && transfer->shape.bytes && transfer->dataset->chunk[0])
        lk_h5_note_cached_chunks(library, transfer->dataset, transfer->id, transfer->shape.bytes);
    struct lk_file_call what = {transfer->operation, reads ? LK_COL(h5d, reads) : LK_COL(h5d, writes), .offset = -1,
                                .length = transfer->shape.bytes};
    struct lk_row_entries entries;
    if (!begin_row(&entries, call, transfer->dataset, time, what))
        return;
    lk_row_set(&entries, LK_COL(h5d, use_mpiio_collective), is_collective);
    lk_row_add(&entries, transfer->selection, 1);
    lk_row_tally(&entries, &transfer->shape);
    lk_row_commit(&entries);
}

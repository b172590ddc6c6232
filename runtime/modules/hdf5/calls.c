/*
 * What each wrapped function means for the rows. A call is counted only if it succeeds. After a failure we ask HDF5
 * nothing, so its error stack stays as it is.
 */
#include "core/adapters/adapter.h"
#include "modules/hdf5/account.h"
#include "modules/hdf5/cached_chunks.h"

static enum lk_h5_action action_of(unsigned action)
{
    return action & ((1U << LK_H5_FIRST_SHIFT) - 1);
}

static struct lk_h5_library *library_of(const struct lk_adapted_call *call)
{
    return (struct lk_h5_library *)call->library;
}

static void file_opened(struct lk_adapted_call *call, lk_hid access_list)
{
    bool is_parallel;
    struct lk_file *file = lk_h5_file_opened(library_of(call), call->result, access_list, &is_parallel);
    struct lk_h5_meta meta = {LK_H5_OPENING(h5f), .flag = is_parallel ? LK_COL(h5f, use_mpiio) : 0};
    lk_h5_count_on_file(call, file, meta);
}

static void object_opened(struct lk_adapted_call *call, enum lk_h5_origin origin)
{
    if (library_of(call)->api.H5Iget_type(call->result) != LK_H5I_DATASET)
        return;
    enum lk_h5_action action = action_of(call->action);
    bool is_deprecated = action == LK_H5_CREATE_DEPRECATED || action == LK_H5_OPEN_DEPRECATED;
    struct lk_h5_meta meta = {LK_H5_OPENING(h5d), .flag = is_deprecated ? LK_COL(h5d, use_deprecated) : 0};
    lk_h5_count_on_dataset(call, lk_h5_dataset_opened(library_of(call), call->result, origin), meta);
}

/* The datasets of one call share its time equally. Its bytes must be known before the first of them is recorded. */
static void transferred_many(struct lk_adapted_call *call, enum lekha_operation operation)
{
    const int64_t *words = call->arguments;
    const lk_hid *datasets = (lk_hid *)words[1], *memory_spaces = (lk_hid *)words[3], *spaces = (lk_hid *)words[4];
    uint64_t count = (uint64_t)words[0], left = count;
    struct lk_call_time rest = call->time;
    for (int records = false; records <= true; records++) {
        for (uint64_t i = 0; i < count; i++) {
            struct lk_h5_transfer transfer = {datasets[i], memory_spaces[i], spaces[i], words[5],
                                              .operation = operation};
            lk_h5_measure_transfer(library_of(call), &transfer);
            if (records)
                lk_h5_count_transfer(call, &transfer, lk_take_time(&rest, 1, &left));
            else
                call->bytes += transfer.shape.bytes;
        }
    }
}

static void transferred(struct lk_adapted_call *call, enum lekha_operation operation, bool is_chunk)
{
    const int64_t *words = call->arguments;
    struct lk_h5_transfer transfer = {
        words[0], words[2], words[3], words[is_chunk ? 1 : 4], operation, is_chunk, .dataset = call->object};
    lk_h5_measure_transfer(library_of(call), &transfer);
    call->bytes = transfer.shape.bytes;
    lk_h5_count_transfer(call, &transfer, call->time);
}

/* H5Dread_chunk2(dataset, list, offset, filters, buffer, size_t *size) replaces *size with the size of the chunk. */
static size_t chunk_size_argument(const int64_t *arguments)
{
    const size_t *size = (const size_t *)arguments[5];
    return size ? *size : 0;
}

/* If the buffer is too small, or absent, the call succeeds without reading. That is how programs ask for the size. */
static void read_chunk_if_it_fits(struct lk_adapted_call *call)
{
    if (call->arguments[4] && chunk_size_argument(call->arguments) <= call->saved[0]) {
        transferred(call, LEKHA_READ, true);
    } else {
        lk_library_call_set_class(&call->flight, LK_TIME_METADATA);
        lk_h5_count_on_dataset(call, lk_h5_dataset_of(library_of(call), call->arguments[0]), (struct lk_h5_meta){0});
    }
}

static void resized(struct lk_adapted_call *call)
{
    struct lk_h5_dataset *dataset = lk_h5_dataset_of(library_of(call), call->arguments[0]);
    if (dataset && dataset->is_virtual)
        dataset->points = LK_H5_UNKNOWN;
    else if (dataset && dataset->record->modules & LK_MODULE_H5D)
        lk_h5_measure(&library_of(call)->api, dataset, call->arguments[0]);
    lk_h5_count_on_dataset(call, dataset, (struct lk_h5_meta){0});
}

static void flushed(struct lk_adapted_call *call)
{
    struct lk_h5_dataset *dataset = lk_h5_dataset_of(library_of(call), call->arguments[0]);
    if (dataset)
        lk_h5_forget_cached_chunks(library_of(call), dataset);
    lk_h5_count_on_dataset(call, dataset, (struct lk_h5_meta){.count = LK_COL(h5d, flushes)});
}

static void closed(struct lk_adapted_call *call)
{
    struct lk_h5_library *library = library_of(call);
    lk_hid id = call->arguments[0];
    struct lk_h5_dataset *dataset;
    struct lk_file *file;
    lk_h5_look_up(library, id, &dataset, &file);
    if (library->api.H5Iis_valid(id) > 0)
        return;
    if (dataset && LK_LOAD_RELAXED(dataset->ids) <= 1)
        lk_h5_forget_cached_chunks(library, dataset);
    lk_h5_forget(library, id);
    lk_h5_count_on_dataset(call, dataset, (struct lk_h5_meta){LK_H5_CLOSING(h5d)});
    lk_h5_count_on_file(call, file, (struct lk_h5_meta){LK_H5_CLOSING(h5f), .flushes_chunks = true});
}

static void used_file(struct lk_adapted_call *call, int count, int bytes)
{
    lk_hid id = call->arguments[0];
    call->bytes = bytes ? library_of(call)->api.H5Aget_storage_size(id) : 0;
    struct lk_h5_meta meta = {.count = count, .bytes = bytes, .flushes_chunks = !bytes};
    lk_h5_count_on_file(call, lk_h5_file_containing(library_of(call), id), meta);
    if (meta.flushes_chunks)
        lk_adapted_call_flushed(call);
}

static void count(struct lk_adapted_call *call)
{
    enum lk_h5_action action = action_of(call->action);
    if (action < LK_H5_FILE_FLUSH ? call->result < 0 : (int)call->result < 0)
        return;
    switch (action) {
    case LK_H5_FILE_CREATE: return file_opened(call, call->arguments[3]);
    case LK_H5_FILE_OPEN: return file_opened(call, call->arguments[2]);
    case LK_H5_FILE_REOPEN: return file_opened(call, LK_H5_DEFAULT);
    case LK_H5_CREATE:
    case LK_H5_CREATE_DEPRECATED: return object_opened(call, LK_H5_NEW);
    case LK_H5_CREATE_UNNAMED: return object_opened(call, LK_H5_NEW | LK_H5_UNNAMED);
    case LK_H5_OPEN:
    case LK_H5_OPEN_DEPRECATED: return object_opened(call, LK_H5_NAMED);
    case LK_H5_OPEN_UNNAMED: return object_opened(call, LK_H5_UNNAMED);
    case LK_H5_READ: return transferred(call, LEKHA_READ, false);
    case LK_H5_WRITE: return transferred(call, LEKHA_WRITE, false);
    case LK_H5_READ_CHUNK: return transferred(call, LEKHA_READ, true);
    case LK_H5_READ_CHUNK_IF_IT_FITS: return read_chunk_if_it_fits(call);
    case LK_H5_WRITE_CHUNK: return transferred(call, LEKHA_WRITE, true);
    case LK_H5_READ_MANY: return transferred_many(call, LEKHA_READ);
    case LK_H5_WRITE_MANY: return transferred_many(call, LEKHA_WRITE);
    case LK_H5_RESIZE: return resized(call);
    case LK_H5_GET_SPACE:
        lk_h5_measure_space(&library_of(call)->api, call->object, call->result);
        return lk_h5_count_on_dataset(call, call->object, (struct lk_h5_meta){0});
    case LK_H5_LINK: return lk_h5_dataset_linked(library_of(call), call->object, call->arguments[0]);
    case LK_H5_CLOSE: return closed(call);
    case LK_H5_FLUSH: return flushed(call);
    case LK_H5_FILE_FLUSH: return used_file(call, LK_COL(h5f, flushes), 0);
    case LK_H5_ATTRIBUTE_READ: return used_file(call, LK_COL(h5f, attribute_reads), LK_COL(h5f, attribute_bytes_read));
    case LK_H5_ATTRIBUTE_WRITE:
        return used_file(call, LK_COL(h5f, attribute_writes), LK_COL(h5f, attribute_bytes_written));
    }
}

/* Some functions matter only for an id that we know: h5py closes every dataspace and list with H5Idec_ref. */
static bool prepare(struct lk_adapted_call *call)
{
    enum lk_h5_action action = action_of(call->action);
    call->arguments += call->action >> LK_H5_FIRST_SHIFT;
    struct lk_h5_dataset *dataset = NULL;
    struct lk_file *file = NULL;
    if (action > LK_H5_FILE_OPEN)
        lk_h5_look_up(library_of(call), call->arguments[0], &dataset, &file);
    call->object = dataset;
    lk_h5_label_call(call, dataset, file);
    switch (action) {
    case LK_H5_READ_CHUNK_IF_IT_FITS: call->saved[0] = chunk_size_argument(call->arguments); /* fall through */
    case LK_H5_READ:
    case LK_H5_READ_MANY:
    case LK_H5_READ_CHUNK: call->label.time_class = LK_TIME_READ; return true;
    case LK_H5_WRITE:
    case LK_H5_WRITE_MANY:
    case LK_H5_WRITE_CHUNK:
    case LK_H5_FLUSH:
    case LK_H5_FILE_FLUSH: call->label.time_class = LK_TIME_WRITE; return true;
    case LK_H5_GET_SPACE: return dataset && dataset->is_virtual;
    case LK_H5_LINK: return dataset && dataset->is_unnamed;
    case LK_H5_CLOSE:
        if (dataset ? LK_LOAD_RELAXED(dataset->cached_bytes) : file && lk_h5_has_cached_chunks(library_of(call), file))
            call->label.time_class = LK_TIME_WRITE;
        return dataset || file;
    default: return true;
    }
}

static bool moves_data(unsigned action)
{
    return action_of(action) >= LK_H5_READ && action_of(action) <= LK_H5_WRITE_CHUNK;
}

struct lk_adapter lk_h5_adapter = {
    .hooks = {.name = "HDF5", .prefixes = {"H5"}, .marker = LK_H5_MARKER, .start_variables = {"HDF5_DEBUG"}},
    .modules = LK_MODULE_H5F | LK_MODULE_H5D,
    .library_size = sizeof(struct lk_h5_library),
    .known_versions = "complete releases from 1.10.3 to 2.x",
    .counts_own_calls = true,
    .examine = lk_h5_examine,
    .prepare = prepare,
    .count = count,
    .moves_data = moves_data,
};

LK_REGISTERS_HOOKS static void register_adapter(void)
{
    lk_adapter_register(&lk_h5_adapter);
}

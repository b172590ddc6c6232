/*
 * The exported names. In every release of HDF5, their arguments and results are integers or pointers. So each entry
 * passes on as many words as the longest function takes, and a function that takes fewer ignores the rest.
 *
 * A call is counted only if it succeeds. After a failure we ask HDF5 nothing, so its error stack stays as it is.
 */
#include "core/spool/spool.h"
#include "modules/hdf5/account.h"

#include <errno.h>
#include <stdio.h>

#define PARAMETERS                                                                                                \
    int64_t a, int64_t b, int64_t c, int64_t d, int64_t e, int64_t f, int64_t g, int64_t h, int64_t i, int64_t j, \
        int64_t k

/* What a wrapped function does. Those before FILE_FLUSH return an id, and the rest an int. */
enum action {
    FILE_CREATE,
    FILE_OPEN,
    FILE_REOPEN,
    CREATE,
    CREATE_DEPRECATED,
    CREATE_UNNAMED,
    OPEN,
    OPEN_DEPRECATED,
    OPEN_UNNAMED,
    GET_SPACE,
    FILE_FLUSH,
    LINK,
    READ,
    WRITE,
    READ_MANY,
    WRITE_MANY,
    READ_CHUNK,
    READ_CHUNK_IF_IT_FITS,
    WRITE_CHUNK,
    RESIZE,
    FLUSH,
    CLOSE,
    ATTRIBUTE_READ,
    ATTRIBUTE_WRITE,
};

/* Guards against re-entry: programs close files in signal handlers, and other tools may call HDF5 in our queries. */
static __thread volatile bool is_counting __attribute__((tls_model("initial-exec")));

struct call {
    struct lk_h5_library *library;
    enum action action;
    const int64_t *arguments;
    int64_t result;
    struct lk_span span;
    size_t buffer_size; /* For READ_CHUNK_IF_IT_FITS: the size as it was before the call. */
};

static void file_opened(const struct call *call, lk_hid access_list)
{
    bool is_parallel;
    struct lk_file *file = lk_h5_file_opened(call->library, call->result, access_list, &is_parallel);
    struct lk_h5_meta meta = {LK_H5_OPENING(h5f), .flag = is_parallel ? LK_COL(h5f, use_mpiio) : 0};
    lk_h5_count_on_file(file, &call->span, meta, 0);
}

static void object_opened(const struct call *call, enum lk_h5_origin origin)
{
    if (call->library->api.H5Iget_type(call->result) != LK_H5I_DATASET)
        return;
    bool is_deprecated = call->action == CREATE_DEPRECATED || call->action == OPEN_DEPRECATED;
    struct lk_h5_meta meta = {LK_H5_OPENING(h5d), .flag = is_deprecated ? LK_COL(h5d, use_deprecated) : 0};
    lk_h5_count_on_dataset(lk_h5_dataset_opened(call->library, call->result, origin), &call->span, meta);
}

/* The datasets of one call share its time equally. */
static void transferred_many(const struct call *call, enum lekha_operation operation)
{
    const int64_t *words = call->arguments;
    const lk_hid *datasets = (lk_hid *)words[1], *memory_spaces = (lk_hid *)words[3], *spaces = (lk_hid *)words[4];
    for (uint64_t i = 0, count = (uint64_t)words[0]; i < count; i++) {
        uint64_t share = (call->span.end - call->span.start) / count, start = call->span.start + i * share;
        struct lk_h5_transfer transfer = {datasets[i], memory_spaces[i], spaces[i], words[5], operation, false};
        lk_h5_count_transfer(call->library, &transfer, &(struct lk_span){start, start + share, 0});
    }
}

static void transferred(const struct call *call, enum lekha_operation operation, bool is_chunk)
{
    const int64_t *words = call->arguments;
    struct lk_h5_transfer transfer = {words[0], words[2], words[3], words[is_chunk ? 1 : 4], operation, is_chunk};
    lk_h5_count_transfer(call->library, &transfer, &call->span);
}

/* H5Dread_chunk2(dataset, list, offset, filters, buffer, size_t *size) replaces *size with the size of the chunk. */
static size_t chunk_size_argument(const int64_t *arguments)
{
    const size_t *size = (const size_t *)arguments[5];
    return size ? *size : 0;
}

/* If the buffer is too small, or absent, the call succeeds without reading. That is how programs ask for the size. */
static void read_chunk_if_it_fits(const struct call *call)
{
    if (call->arguments[4] && chunk_size_argument(call->arguments) <= call->buffer_size)
        transferred(call, LEKHA_READ, true);
    else
        lk_h5_count_on_dataset(lk_h5_dataset_of(call->library, call->arguments[0]), &call->span,
                               (struct lk_h5_meta){0});
}

static void resized(const struct call *call)
{
    struct lk_h5_dataset *dataset = lk_h5_dataset_of(call->library, call->arguments[0]);
    if (dataset && dataset->is_virtual)
        dataset->points = LK_H5_UNKNOWN;
    else if (dataset && dataset->record->modules & LK_MODULE_H5D)
        lk_h5_measure(&call->library->api, dataset, call->arguments[0]);
    lk_h5_count_on_dataset(dataset, &call->span, (struct lk_h5_meta){0});
}

/* Calls that matter only if their first argument is an id that we know. */
static void used_known_id(const struct call *call)
{
    struct lk_h5_library *library = call->library;
    lk_hid id = call->arguments[0];
    struct lk_h5_dataset *dataset;
    struct lk_file *file;
    lk_h5_look_up(library, id, &dataset, &file);
    if (call->action == GET_SPACE && dataset && dataset->is_virtual) {
        lk_h5_measure_space(&library->api, dataset, call->result);
        lk_h5_count_on_dataset(dataset, &call->span, (struct lk_h5_meta){0});
    } else if (call->action == LINK && dataset && dataset->is_unnamed) {
        lk_h5_dataset_linked(library, dataset, id);
    } else if (call->action == CLOSE && (dataset || file) && library->api.H5Iis_valid(id) <= 0) {
        lk_h5_forget(library, id);
        lk_h5_count_on_dataset(dataset, &call->span, (struct lk_h5_meta){LK_H5_CLOSING(h5d)});
        lk_h5_count_on_file(file, &call->span, (struct lk_h5_meta){LK_H5_CLOSING(h5f)}, 0);
    }
}

static void used_file(const struct call *call, int count, int bytes)
{
    lk_hid id = call->arguments[0];
    uint64_t size = bytes ? call->library->api.H5Aget_storage_size(id) : 0;
    struct lk_h5_meta meta = {.count = count, .bytes = bytes};
    lk_h5_count_on_file(lk_h5_file_containing(call->library, id), &call->span, meta, size);
}

static void count(const struct call *call)
{
    switch (call->action) {
    case FILE_CREATE: return file_opened(call, call->arguments[3]);
    case FILE_OPEN: return file_opened(call, call->arguments[2]);
    case FILE_REOPEN: return file_opened(call, LK_H5_DEFAULT);
    case CREATE:
    case CREATE_DEPRECATED: return object_opened(call, LK_H5_NEW);
    case CREATE_UNNAMED: return object_opened(call, LK_H5_NEW | LK_H5_UNNAMED);
    case OPEN:
    case OPEN_DEPRECATED: return object_opened(call, LK_H5_NAMED);
    case OPEN_UNNAMED: return object_opened(call, LK_H5_UNNAMED);
    case READ: return transferred(call, LEKHA_READ, false);
    case WRITE: return transferred(call, LEKHA_WRITE, false);
    case READ_CHUNK: return transferred(call, LEKHA_READ, true);
    case READ_CHUNK_IF_IT_FITS: return read_chunk_if_it_fits(call);
    case WRITE_CHUNK: return transferred(call, LEKHA_WRITE, true);
    case READ_MANY: return transferred_many(call, LEKHA_READ);
    case WRITE_MANY: return transferred_many(call, LEKHA_WRITE);
    case RESIZE: return resized(call);
    case GET_SPACE:
    case LINK:
    case CLOSE: return used_known_id(call);
    case FLUSH:
        return lk_h5_count_on_dataset(lk_h5_dataset_of(call->library, call->arguments[0]), &call->span,
                                      (struct lk_h5_meta){.count = LK_COL(h5d, flushes)});
    case FILE_FLUSH: return used_file(call, LK_COL(h5f, flushes), 0);
    case ATTRIBUTE_READ: return used_file(call, LK_COL(h5f, attribute_reads), LK_COL(h5f, attribute_bytes_read));
    case ATTRIBUTE_WRITE: return used_file(call, LK_COL(h5f, attribute_writes), LK_COL(h5f, attribute_bytes_written));
    }
}

static void warn_of_unknown_version(struct lk_h5_library *library)
{
    struct lk_h5_tables *tables = lk_h5_lock(library);
    bool has_warned = tables->has_warned;
    tables->has_warned = true;
    lk_h5_unlock(library);
    if (has_warned)
        return;
    char text[200];
    snprintf(text, sizeof text,
             "calls of HDF5 %s are passed on and not counted, as only complete releases from 1.10.3 to 2.x are known; "
             "its file I/O is still recorded",
             library->version);
    lk_spool_notice("unseen", text);
    lk_run_warn(&lk_run, text);
}

static __attribute__((noinline)) int64_t call_and_count(enum lk_h5_function function, enum action action, int first,
                                                        uintptr_t caller, const int64_t *words)
{
    struct lk_h5_library *library = lk_h5_library_for(caller, function);
    int64_t (*next)(PARAMETERS) = library ? library->next[function] : NULL;
    if (!next)
        return -1;
    bool records = lk_is_recording() && lk_is_attached() && lk_settings.modules & (LK_MODULE_H5F | LK_MODULE_H5D);
    struct call call = {library, action, words + first, .span.start = records ? lk_now() : 0};
    if (action == READ_CHUNK_IF_IT_FITS)
        call.buffer_size = chunk_size_argument(call.arguments);
    call.result = next(words[0], words[1], words[2], words[3], words[4], words[5], words[6], words[7], words[8],
                       words[9], words[10]);
    /* A callback may have forked, and this may be the child. */
    if (!records || !lk_is_attached())
        return call.result;
    lk_span_end(&call.span);
    if (LK_UNLIKELY(is_counting)) {
        if (action >= READ && action <= WRITE_CHUNK)
            lk_lose_call();
        return call.result;
    }
    int saved_errno = errno;
    is_counting = true;
    if (!library->is_supported)
        warn_of_unknown_version(library);
    else if (action < FILE_FLUSH ? call.result >= 0 : (int)call.result >= 0)
        count(&call);
    is_counting = false;
    errno = saved_errno;
    return call.result;
}

#define ENTRY(name, action, first)                                                                      \
    LK_WRAPPER(int64_t, name, (PARAMETERS))                                                             \
    {                                                                                                   \
        const int64_t words[] = {a, b, c, d, e, f, g, h, i, j, k};                                      \
        return call_and_count(LK_##name, action, first, (uintptr_t)__builtin_return_address(0), words); \
    }

LK_H5_WRAPPED(ENTRY)

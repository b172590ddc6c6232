/* The first pass over a module, which decides which of its records can be trusted. */
#include "base/threads.h"
#include "formats/darshan/read/reader.h"

#include <inttypes.h>

/* Darshan's own tools stop at 81,920 bytes. Trace segments are not held in memory, and have no limit. */
enum { MAX_ARRAY_BYTES = 1 << 20 };
#define MAX_ITEMS ((int64_t)1 << 48)

/* A smaller module is decompressed in the time that a thread takes to start; a larger one would not fit the cache. */
enum { MIN_PREFETCHED = 48 << 10, MAX_PREFETCHED = 4 << 20 };

struct record_check {
    uint64_t whole_bytes; /* Up to the end of the last whole record. */
    uint64_t bad_ranks;   /* Records of ranks that the job does not have. */
    bool is_complete;     /* No bytes follow the last whole record. */
};

static bool measure_arrays(const struct lk_stored_module *module, struct lk_darshan_record *record)
{
    for (size_t i = 0; i < LK_COUNT_OF(module->layout->arrays); i++) {
        const struct lk_record_array *array = &module->layout->arrays[i];
        if (!array->item_size || !lk_version_in(module->format.version, array->since, array->until))
            continue;
        int64_t items = (int64_t)lk_darshan_word(record->bytes, array->word, module->format.swapped);
        if (array->min_items && items < array->min_items)
            items = array->min_items;
        if (items < 0 || items > MAX_ITEMS)
            return false;
        record->arrays_size += (uint64_t)items * array->item_size;
    }
    return record->arrays_size <= MAX_ARRAY_BYTES || lk_module_is_trace(module);
}

bool lk_record_peek(struct lk_darshan_cursor *cursor, const struct lk_stored_module *module,
                    struct lk_darshan_record *record)
{
    const struct lk_darshan_module *layout = module->layout;
    bool swapped = module->format.swapped;
    bool is_header = layout->header && lk_darshan_need(cursor, (LK_HEADER_MAGIC_WORD + 1) * sizeof(uint64_t)) &&
                     lk_darshan_word(cursor->next, LK_HEADER_MAGIC_WORD, swapped) == layout->header_magic;
    size_t size = lk_fields_size(is_header ? layout->header : layout->record, module->format.version);
    if (!lk_darshan_need(cursor, size))
        return false;
    *record = (struct lk_darshan_record){cursor->next, size, .is_header = is_header};
    if (layout == &lk_darshan_cp && module->format.version < 200)
        record->rank = (int32_t)lk_darshan_u32(record->bytes + sizeof(uint64_t), swapped);
    else
        record->rank = (int64_t)lk_darshan_word(record->bytes, 1, swapped);
    record->has_valid_rank = record->rank >= -1 && record->rank < ((struct lk_darshan *)cursor->log->state)->nprocs;
    return measure_arrays(module, record);
}

/* Walks the records at the cursor. Of a trace, it appends each whole record's fixed part to `trace_records`. */
static struct record_check check_records(struct lk_darshan_cursor *cursor, struct lk_stored_module *module)
{
    struct record_check check = {0};
    for (struct lk_darshan_record record; lk_record_peek(cursor, module, &record);) {
        size_t size_before = module->trace_records.size;
        if (lk_module_is_trace(module))
            lk_buffer_add(&module->trace_records, record.bytes, record.size);
        if (!lk_darshan_skip(cursor, record.size + record.arrays_size)) {
            module->trace_records.size = size_before;
            return check;
        }
        check.whole_bytes += record.size + record.arrays_size;
        check.bad_ranks += !record.has_valid_rank;
    }
    check.is_complete = !cursor->available;
    return check;
}

void lk_module_open(struct lk_darshan_cursor *cursor, struct lekha_log *log, const struct lk_stored_module *module,
                    const struct lk_stream_range *range)
{
    lk_region_open(cursor, log, &module->region, range);
    lk_darshan_skip(cursor, range->at == module->region.at ? module->start : 0);
}

/* The header has no checksum. If intact streams fit another version than it states, the module is left out. */
static enum lekha_status check_version(struct lekha_log *log, struct lk_stored_module *module)
{
    enum lekha_status status = LEKHA_OK;
    unsigned stated = module->format.version;
    for (unsigned version = 1; version <= module->layout->newest && module->region.ranges.size && !status; version++) {
        struct lk_darshan_cursor cursor;
        module->format.version = version;
        lk_module_open(&cursor, log, module, lk_region_range(&module->region, 0));
        struct record_check check = check_records(&cursor, module);
        status = lk_darshan_cursor_close(&cursor);
        if (status == LEKHA_OK && check.is_complete && !check.bad_ranks) {
            lk_log_damage(log, "the %s is left out: the header says version %u, but its records fit version %u",
                          module->region.name, stated, version);
            module->region.ranges.size = 0;
        }
    }
    module->format.version = stated;
    return status;
}

/* A record may straddle two streams, so the stream after a damaged one need not begin with a record. */
static bool begins_with_record(struct lk_darshan_cursor *cursor, const struct lk_stored_module *module,
                               uint64_t raw_size)
{
    struct lk_darshan_record record;
    if (!lk_record_peek(cursor, module, &record) || !record.has_valid_rank)
        return false;
    bool has_fixed_size = !module->layout->arrays[0].item_size && !module->layout->header;
    uint64_t id = lk_darshan_word(record.bytes, 0, module->format.swapped);
    return (!has_fixed_size || raw_size % record.size == 0) &&
           (module->layout == &lk_darshan_cp || lekha_name(cursor->log, id));
}

static enum lekha_status trim_range(struct lekha_log *log, struct lk_stored_module *module,
                                    struct lk_stream_range *range)
{
    const char *name = module->region.name;
    bool is_first = range->at == module->region.at;
    struct record_check check = {0};
    struct lk_darshan_cursor cursor;
    lk_module_open(&cursor, log, module, range);
    if (is_first || begins_with_record(&cursor, module, range->raw_size))
        check = check_records(&cursor, module);
    enum lekha_status status = lk_darshan_cursor_close(&cursor);
    uint64_t whole_bytes = (is_first ? module->start : 0) + check.whole_bytes;
    if (status == LEKHA_OK && whole_bytes < range->raw_size) {
        lk_log_damage(
            log, "the %s is damaged: %" PRIu64 " bytes of its content do not form whole records%s and are left out",
            name, range->raw_size - whole_bytes, lk_module_is_trace(module) ? "" : " of at most 1 MiB,");
        range->raw_size = whole_bytes;
    }
    if (check.bad_ranks)
        lk_log_damage(log, "the %s is damaged: records of ranks that the job lacks are left out (%" PRIu64 ")", name,
                      check.bad_ranks);
    return status;
}

static enum lekha_status trim_to_whole_records(struct lekha_log *log, struct lk_stored_module *module)
{
    const struct lk_darshan_region *region = &module->region;
    bool has_intact_streams = !region->is_damaged && !region->is_cut;
    enum lekha_status status =
        has_intact_streams && module->layout != &lk_darshan_cp ? check_version(log, module) : LEKHA_OK;
    module->trace_records.size = 0;
    LK_EACH(struct lk_stream_range, range, region->ranges)
        status = status ?: trim_range(log, module, range);
    return status;
}

/* The log belongs to the main thread, so a failure here only closes the cursor; the first pass then starts again. */
static void *prefetch(void *argument)
{
    struct lk_darshan_cursor *cursor = argument;
    struct lekha_log *log = cursor->log, file = {.fd = log->fd};
    cursor->log = &file;
    lk_darshan_need(cursor, LK_DARSHAN_MAX_CACHED);
    cursor->log = log;
    if (cursor->status != LEKHA_OK)
        lk_darshan_cursor_close(cursor);
    return NULL;
}

void lk_module_prefetch(struct lekha_log *log, struct lk_stored_module *module)
{
    if (module->region.is_checked || module->region.size < MIN_PREFETCHED || module->region.size > MAX_PREFETCHED)
        return;
    lk_region_begin(&module->first_pass, log, &module->region);
    module->has_thread = lk_start_thread(&module->thread, prefetch, &module->first_pass);
}

static void wait_for_prefetch(struct lk_stored_module *module)
{
    if (module->has_thread)
        pthread_join(module->thread, NULL);
    module->has_thread = false;
}

/* The records of an intact module are checked while it is first decompressed. Only a faulty one takes more passes. */
enum lekha_status lk_module_verify(struct lekha_log *log, struct lk_stored_module *module)
{
    if (module->is_verified)
        return LEKHA_OK;
    enum lekha_status status = LEKHA_OK;
    struct record_check check = {0};
    wait_for_prefetch(module);
    if (!module->region.is_checked) {
        if (!module->first_pass.log)
            lk_region_begin(&module->first_pass, log, &module->region);
        module->trace_records.size = 0;
        check = check_records(&module->first_pass, module);
        status = lk_region_finish(&module->first_pass, &module->region);
    }
    if (status == LEKHA_OK && (module->region.is_damaged || !check.is_complete || check.bad_ranks))
        status = trim_to_whole_records(log, module);
    if (module->trace_records.failed)
        status = lk_no_memory(&log->error);
    module->is_verified = status == LEKHA_OK;
    return status;
}

void lk_module_free(struct lk_stored_module *module)
{
    wait_for_prefetch(module);
    lk_darshan_cursor_close(&module->first_pass);
    lk_region_free(&module->region);
    lk_buffer_free(&module->trace_records);
}

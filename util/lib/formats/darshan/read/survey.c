/* The first reading of a module, which decides what of it can be trusted. */
#include "formats/darshan/read/ahead.h"
#include "formats/darshan/read/reader.h"

#include <inttypes.h>

/* Darshan's own tools stop at 81,920 bytes. Segments are not held in memory, and have no limit. */
enum { MAX_TAIL_BYTES = 1 << 20, LEAD_MAGIC_WORD = 2 };
#define MAX_ITEMS ((int64_t)1 << 48)

struct walk {
    uint64_t whole_bytes; /* Up to the end of the last whole record. */
    uint64_t bad_ranks;
    bool is_complete;
};

static bool measure_tails(const struct lk_part *part, struct lk_raw_record *record)
{
    for (size_t i = 0; i < LK_COUNT_OF(part->module->tails); i++) {
        const struct lk_tail *tail = &part->module->tails[i];
        if (!tail->item_size || !lk_version_has(part->dialect.version, tail->since, tail->until))
            continue;
        int64_t items = (int64_t)lk_darshan_word(record->bytes, tail->word, part->dialect.swapped);
        if (tail->least_items && items < tail->least_items)
            items = tail->least_items;
        if (items < 0 || items > MAX_ITEMS)
            return false;
        record->tail_size += (uint64_t)items * tail->item_size;
    }
    return record->tail_size <= MAX_TAIL_BYTES || lk_part_is_trace(part);
}

bool lk_record_peek(struct lk_region_cursor *cursor, const struct lk_part *part, struct lk_raw_record *record)
{
    const struct lk_darshan_module *module = part->module;
    bool swapped = part->dialect.swapped;
    bool is_lead = module->lead && lk_cursor_need(cursor, (LEAD_MAGIC_WORD + 1) * sizeof(uint64_t)) &&
                   lk_darshan_word(cursor->next, LEAD_MAGIC_WORD, swapped) == module->lead_magic;
    size_t size = lk_spans_size(is_lead ? module->lead : module->record, part->dialect.version);
    if (!lk_cursor_need(cursor, size))
        return false;
    *record = (struct lk_raw_record){cursor->next, size, .is_lead = is_lead};
    if (module == &lk_darshan_cp && part->dialect.version < 200)
        record->rank = (int32_t)lk_darshan_u32(record->bytes + sizeof(uint64_t), swapped);
    else
        record->rank = (int64_t)lk_darshan_word(record->bytes, 1, swapped);
    return measure_tails(part, record);
}

/* Appends the fixed part of each whole record to `heads`, if the part is a trace and that is not NULL. */
static struct walk walk(struct lk_region_cursor *cursor, const struct lk_part *part, struct lk_buffer *heads)
{
    struct walk result = {0};
    struct lk_raw_record record;
    heads = lk_part_is_trace(part) ? heads : NULL;
    while (lk_record_peek(cursor, part, &record)) {
        bool has_head = heads && lk_buffer_add(heads, record.bytes, record.size);
        if (!lk_cursor_skip(cursor, record.size + record.tail_size)) {
            if (has_head)
                heads->size -= record.size;
            return result;
        }
        result.whole_bytes += record.size + record.tail_size;
        result.bad_ranks += !lk_darshan_has_rank(cursor->log->state, record.rank);
    }
    result.is_complete = !cursor->available;
    return result;
}

static size_t start_of(const struct lk_part *part, size_t extent)
{
    return lk_extent_at(&part->region, extent)->at == part->region.at ? part->start : 0;
}

void lk_part_open(struct lk_region_cursor *cursor, struct lekha_log *log, const struct lk_part *part, size_t extent)
{
    lk_cursor_open(cursor, log, &part->region, extent);
    lk_cursor_skip(cursor, start_of(part, extent));
}

/* The header has no checksum, so intact streams that suit another version show that the header is what is wrong. */
static enum lekha_status doubt_version(struct lekha_log *log, struct lk_part *part)
{
    struct lk_part other = *part;
    for (other.dialect.version = 1; other.dialect.version <= part->module->newest; other.dialect.version++) {
        struct lk_region_cursor cursor;
        lk_part_open(&cursor, log, &other, 0);
        struct walk result = walk(&cursor, &other, NULL);
        enum lekha_status status = lk_cursor_close(&cursor);
        if (status != LEKHA_OK)
            return status;
        if (result.is_complete && !result.bad_ranks) {
            lk_log_damage(log, "the %s is left out: the header says version %u, but its records fit version %u",
                          part->region.name, part->dialect.version, other.dialect.version);
            part->region.extents.size = 0;
            break;
        }
    }
    return LEKHA_OK;
}

/* A record may straddle two streams, so the stream after a damaged one need not begin with one. */
static bool begins_with_record(struct lk_region_cursor *cursor, const struct lk_part *part, uint64_t raw_size)
{
    struct lk_raw_record record;
    if (!lk_record_peek(cursor, part, &record) || !lk_darshan_has_rank(cursor->log->state, record.rank))
        return false;
    bool is_fixed = !part->module->tails[0].item_size && !part->module->lead;
    uint64_t id = lk_darshan_word(record.bytes, 0, part->dialect.swapped);
    return (!is_fixed || raw_size % record.size == 0) &&
           (part->module == &lk_darshan_cp || lekha_name(cursor->log, id));
}

static enum lekha_status trim_extent(struct lekha_log *log, struct lk_part *part, size_t index)
{
    struct lk_extent *extent = lk_extent_at(&part->region, index);
    struct walk result = {0};
    struct lk_region_cursor cursor;
    lk_part_open(&cursor, log, part, index);
    if (extent->at == part->region.at || begins_with_record(&cursor, part, extent->raw_size))
        result = walk(&cursor, part, &part->heads.cache);
    enum lekha_status status = lk_cursor_close(&cursor);
    uint64_t whole_bytes = start_of(part, index) + result.whole_bytes;
    if (status == LEKHA_OK && whole_bytes < extent->raw_size) {
        lk_log_damage(
            log, "the %s is damaged: %" PRIu64 " bytes of its content are no whole records%s and are left out",
            part->region.name, extent->raw_size - whole_bytes, lk_part_is_trace(part) ? "" : " of at most 1 MiB,");
        extent->raw_size = whole_bytes;
    }
    if (result.bad_ranks)
        lk_log_damage(log, "the %s is damaged: records of ranks that the job lacks are left out (%" PRIu64 ")",
                      part->region.name, result.bad_ranks);
    return status;
}

static enum lekha_status trim(struct lekha_log *log, struct lk_part *part)
{
    const struct lk_region *region = &part->region;
    enum lekha_status status = LEKHA_OK;
    if (!region->is_damaged && !region->is_cut && lk_extent_count(region) && part->module != &lk_darshan_cp)
        status = doubt_version(log, part);
    part->heads.cache.size = 0;
    for (size_t i = 0; i < lk_extent_count(region) && status == LEKHA_OK; i++)
        status = trim_extent(log, part, i);
    return status;
}

/* An intact module is unpacked once here, while its sizes are checked. Only a faulty one takes more passes. */
enum lekha_status lk_part_survey(struct lekha_log *log, struct lk_part *part)
{
    if (part->is_surveyed)
        return LEKHA_OK;
    enum lekha_status status = LEKHA_OK;
    struct walk result = {0};
    struct lk_region_cursor cursor;
    if (lk_ahead_finish(&part->region)) {
        lk_cursor_open(&cursor, log, &part->region, 0);
        result = walk(&cursor, part, &part->heads.cache);
    } else if (!part->region.is_checked) {
        part->heads.cache.size = 0;
        lk_region_begin(&cursor, log, &part->region);
        result = walk(&cursor, part, &part->heads.cache);
        status = lk_region_finish(&cursor, &part->region);
    }
    if (status == LEKHA_OK && (part->region.is_damaged || !result.is_complete || result.bad_ranks))
        status = trim(log, part);
    if (status != LEKHA_OK)
        return status;
    if (part->heads.cache.size)
        lk_buffer_add(&part->heads.extents, &(struct lk_extent){.raw_size = part->heads.cache.size},
                      sizeof(struct lk_extent));
    part->is_surveyed = !part->heads.cache.failed && !part->heads.extents.failed;
    return part->is_surveyed ? LEKHA_OK : lk_no_memory(&log->error);
}

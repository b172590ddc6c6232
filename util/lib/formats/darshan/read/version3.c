/* Logs of Darshan 3: a plain header that maps the regions of the job, the names and each module. */
#include "base/order.h"
#include "format/hash.h"
#include "formats/darshan/read/reader.h"
#include "formats/readers.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

enum { VERSION_SIZE = 8, CODEC_AT = 16, JOB = LK_DARSHAN_SLOTS, NAMES, ENTRIES };
enum { MAX_NAME = 1 << 20, ID_SIZE = sizeof(uint64_t) };

static const struct log_format {
    char version[VERSION_SIZE];
    size_t slots, flags_at, map_at;
    unsigned missing_slots[2]; /* Slots that later versions inserted. */
    bool has_name_lengths, has_nanoseconds;
} formats[] = {
    {"3.00", 16, 20, 24, {LK_SLOT_H5D, LK_SLOT_PNETCDF_VAR}, .has_name_lengths = true},
    {"3.10", 16, 20, 24, .missing_slots = {LK_SLOT_H5D, LK_SLOT_PNETCDF_VAR}},
    {"3.20", 16, 20, 24, .missing_slots = {LK_SLOT_PNETCDF_VAR}},
    {"3.21", 16, 20, 24, .missing_slots = {LK_SLOT_PNETCDF_VAR}},
    {"3.41", LK_DARSHAN_SLOTS, 24, 32, .has_nanoseconds = true},
};

struct map_entry {
    struct lk_darshan_region region;
    unsigned version;
    bool is_listed, is_partial;
};

struct log_header {
    const struct log_format *format;
    size_t size;
    bool swapped;
    struct map_entry entries[ENTRIES]; /* By slot, then the job and the names. */
};

static bool has_magic(const struct lekha_log *log, bool swapped)
{
    return lk_darshan_word(log->head, 1, swapped) == LK_DARSHAN_MAGIC;
}

static const struct log_format *find_format(const struct lekha_log *log)
{
    for (size_t i = 0; i < LK_COUNT_OF(formats); i++)
        if (memcmp(log->head, formats[i].version, sizeof "3.41") == 0)
            return &formats[i];
    return NULL;
}

static bool claims(const struct lekha_log *log)
{
    return find_format(log) || (log->head[0] != '2' && (has_magic(log, false) || has_magic(log, true)));
}

static void decode_map(struct log_header *header, const uint8_t *bytes)
{
    const struct log_format *format = header->format;
    const uint8_t *map = bytes + format->map_at, *versions = map + (format->slots + 1) * 2 * sizeof(uint64_t);
    uint64_t flags = format->slots == LK_DARSHAN_SLOTS ? lk_darshan_word(bytes + format->flags_at, 0, header->swapped)
                                                       : lk_darshan_u32(bytes + format->flags_at, header->swapped);
    for (size_t index = 0; index <= format->slots; index++) {
        size_t stored = index - 1, slot = index ? stored : NAMES;
        for (size_t i = 0; index && i < LK_COUNT_OF(format->missing_slots); i++)
            slot += format->missing_slots[i] && slot >= format->missing_slots[i];
        struct map_entry *entry = &header->entries[slot];
        entry->region.at = lk_darshan_word(map, 2 * index, header->swapped);
        entry->region.size = lk_darshan_word(map, 2 * index + 1, header->swapped);
        entry->is_partial = index && flags >> stored & 1;
        entry->is_listed = index && (entry->region.size || entry->is_partial);
        entry->version = index ? lk_darshan_u32(versions + stored * sizeof(uint32_t), header->swapped) : 0;
    }
}

/* The job region is not in the map: it ends where the first other region begins. */
static void locate_job(struct log_header *header, const struct lekha_log *log)
{
    uint64_t end = header->entries[NAMES].region.at;
    for (size_t slot = 0; !end && slot < LK_DARSHAN_SLOTS; slot++)
        end = header->entries[slot].region.at;
    header->entries[JOB].region.at = header->size;
    header->entries[JOB].region.size = (end >= header->size ? end : log->size) - header->size;
}

static enum lekha_status read_header(struct lekha_log *log, struct log_header *header)
{
    const struct log_format *format = header->format = find_format(log);
    const char *version = (const char *)log->head;
    if (!format && !version[4] && strspn(version, "0123456789.") == 4 && strcmp(version, "3.41") > 0)
        return lk_fail(&log->error, LEKHA_TOO_NEW, "Darshan log version %s is newer than 3.41, the newest known",
                       version);
    if (!format)
        return lk_fail(&log->error, LEKHA_DAMAGED, "the Darshan header is damaged: its version is unknown");
    header->size = format->map_at + (format->slots + 1) * 2 * sizeof(uint64_t) + format->slots * sizeof(uint32_t);
    if (log->size < header->size)
        return lk_fail(&log->error, LEKHA_DAMAGED, "the Darshan header is cut off after %" PRIu64 " bytes", log->size);
    header->swapped = has_magic(log, true);
    if ((!header->swapped && !has_magic(log, false)) || log->head[CODEC_AT] > LK_DARSHAN_PLAIN)
        return lk_fail(&log->error, LEKHA_DAMAGED, "the Darshan header is damaged: its %s",
                       log->head[CODEC_AT] > LK_DARSHAN_PLAIN ? "compression is unknown" : "magic number is wrong");
    uint8_t bytes[LK_DARSHAN_HEADER_SIZE];
    enum lekha_status status = lk_read_at(log, 0, bytes, header->size);
    if (status != LEKHA_OK)
        return status;
    decode_map(header, bytes);
    locate_job(header, log);
    memcpy(log->storage.version, format->version, VERSION_SIZE);
    return LEKHA_OK;
}

static bool is_known(size_t slot)
{
    return slot && slot < LK_SLOT_COUNT;
}

/* Gives the region its name and codec, and cuts off what lies outside the file. */
static void prepare_region(struct lekha_log *log, const struct log_header *header, size_t slot,
                           struct lk_darshan_region *region)
{
    region->codec = log->head[CODEC_AT];
    if (slot < JOB && !header->entries[slot].is_listed)
        return;
    if (slot >= JOB)
        stpcpy(region->name, slot == JOB ? "job region" : "name region");
    else if (is_known(slot))
        stpcpy(stpcpy(region->name, lk_darshan_modules[slot].name), " module");
    else
        snprintf(region->name, sizeof region->name, "unknown module in slot %zu", slot);
    if (!region->size)
        return;
    if (region->at < header->size) {
        lk_log_damage(log, "the header is damaged: it puts the %s inside itself", region->name);
        region->size = 0;
    } else if (region->at > log->size || region->size > log->size - region->at) {
        lk_log_damage(log, "the %s is cut off: it runs past the end of the file, at byte %" PRIu64, region->name,
                      log->size);
        region->is_cut = true;
        region->size = log->size - MIN(region->at, log->size);
    }
}

static int compare_starts(const void *a, const void *b)
{
    const struct lk_darshan_region *first = *(struct lk_darshan_region *const *)a,
                                   *second = *(struct lk_darshan_region *const *)b;
    return LK_COMPARE(first->at, second->at);
}

/* The header has no checksum, but regions never overlap, and compressed ones leave no gaps. */
static void check_map(struct lekha_log *log, struct log_header *header)
{
    struct lk_darshan_region *sorted[ENTRIES + 1], end_of_file = {.at = log->size}, *last = NULL;
    size_t count = 0;
    for (size_t slot = 0; slot < ENTRIES; slot++) {
        struct lk_darshan_region *region = &header->entries[slot].region;
        prepare_region(log, header, slot, region);
        if (region->size)
            sorted[count++] = region;
    }
    qsort((void *)sorted, count, sizeof(void *), compare_starts);
    sorted[count++] = &end_of_file;
    for (size_t i = 0; i < count; last = sorted[i++]) {
        uint64_t end = last ? last->at + last->size : header->size;
        if (last && sorted[i]->at < end) {
            lk_log_damage(log, "the header is damaged: the %s overlaps the %s", last->name, sorted[i]->name);
            last->size = sorted[i]->at - last->at;
        } else if (sorted[i]->at > end && log->head[CODEC_AT] != LK_DARSHAN_PLAIN) {
            lk_log_damage(log, "the header does not account for bytes %" PRIu64 " to %" PRIu64, end, sorted[i]->at - 1);
        }
    }
}

/* Consumes one name, or returns NULL. In version 3.00 it `has_length` before it, and no NUL after it. */
static const char *take_name(struct lk_darshan_cursor *cursor, bool swapped, bool has_length, uint64_t *id,
                             size_t *length)
{
    size_t start = ID_SIZE + (has_length ? sizeof(uint32_t) : 0);
    if (!lk_darshan_need(cursor, start))
        return NULL;
    *id = lk_darshan_word(cursor->next, 0, swapped);
    *length = has_length ? lk_darshan_u32(cursor->next + ID_SIZE, swapped) : 0;
    while (!has_length && *length <= MAX_NAME && lk_darshan_need(cursor, start + *length + 1) &&
           cursor->next[start + *length])
        *length += strnlen((const char *)cursor->next + start + *length, cursor->available - start - *length);
    const uint8_t *entry = *length <= MAX_NAME ? lk_darshan_take(cursor, start + *length + !has_length) : NULL;
    return entry ? (const char *)entry + start : NULL;
}

static enum lekha_status add_range_of_names(struct lekha_log *log, const struct lk_darshan_region *region,
                                            const struct lk_stream_range *range, bool swapped, bool has_length)
{
    /* After a damaged stream, only a name that hashes to its id shows that an entry begins here. */
    bool is_aligned = range->at == region->at;
    struct lk_darshan_cursor cursor;
    const char *name;
    uint64_t id;
    size_t length = 0;
    lk_region_open(&cursor, log, region, range);
    while ((name = take_name(&cursor, swapped, has_length, &id, &length)) &&
           (is_aligned = is_aligned || lk_hash(name, length, 0) == id)) {
        char *copy = has_length ? strndup(name, length) : NULL;
        log->catalog.failed |= has_length && !copy;
        lk_catalog_add_name(&log->catalog, id, copy ?: name);
        free(copy);
    }
    if (cursor.status == LEKHA_OK && is_aligned && length > MAX_NAME)
        lk_log_damage(log, "a name is past the limit of %d MiB; it and the later names are left out", MAX_NAME >> 20);
    else if (cursor.status == LEKHA_OK && (cursor.available || !is_aligned))
        lk_log_damage(log, "the %s is damaged: some of its content does not form whole names, and is left out",
                      region->name);
    return lk_darshan_cursor_close(&cursor);
}

static enum lekha_status add_names(struct lekha_log *log, struct log_header *header)
{
    struct lk_darshan_region *region = &header->entries[NAMES].region;
    enum lekha_status status = lk_region_check(log, region);
    LK_EACH(const struct lk_stream_range, range, region->ranges)
        status = status ?: add_range_of_names(log, region, range, header->swapped, header->format->has_name_lengths);
    lk_region_free(region);
    return status;
}

static void add_module(struct lekha_log *log, const struct log_header *header, size_t slot)
{
    const struct map_entry *entry = &header->entries[slot];
    if (!slot && entry->is_partial)
        lk_log_remark(log, "darshan-merge made this log, and did not keep which modules were incomplete; if any was, "
                           "its totals are too low");
    if (!is_known(slot)) {
        if (entry->region.size || (slot && entry->is_partial))
            lk_log_remark(log, "the unknown module in slot %zu (version %u, %" PRIu64 " bytes) is skipped", slot,
                          entry->version, entry->region.size);
        return;
    }
    const struct lk_darshan_module *module = &lk_darshan_modules[slot];
    struct lk_darshan *darshan = log->state;
    if (entry->region.size && lk_version_in(entry->version, 1, module->newest))
        darshan->modules[slot] =
            (struct lk_stored_module){module, {entry->version, header->swapped}, .region = entry->region};
    else if (entry->region.size)
        lk_log_damage(log, "the %s is left out: its version, %u, is damaged or newer than %u", entry->region.name,
                      entry->version, module->newest);
    struct lk_modules_row row = {0, module->name, entry->is_partial, entry->version, (int64_t)entry->region.size};
    lk_catalog_add(&log->catalog, LK_TABLE(modules), &row);
}

static enum lekha_status open_log(struct lekha_log *log)
{
    struct log_header header = {0};
    lk_log_hold(log);
    enum lekha_status status = read_header(log, &header);
    if (status != LEKHA_OK)
        return status;
    if (!lk_darshan_begin(log, log->head[CODEC_AT]))
        return lk_no_memory(&log->error);
    check_map(log, &header);
    status = lk_darshan_hash_range(log, 0, header.size);
    for (size_t slot = 0; slot < ENTRIES && status == LEKHA_OK; slot++)
        status = lk_darshan_hash_range(log, header.entries[slot].region.at, header.entries[slot].region.size);

    struct lk_job_format job = {.metadata_size = LK_DARSHAN_METADATA_SIZE,
                                .has_nanoseconds = header.format->has_nanoseconds};
    status = status ?: lk_darshan_add_job(log, &header.entries[JOB].region, &job, header.swapped);
    lk_region_free(&header.entries[JOB].region);
    status = status ?: add_names(log, &header);
    for (size_t slot = 0; slot < LK_DARSHAN_SLOTS && status == LEKHA_OK; slot++)
        if (header.entries[slot].is_listed)
            add_module(log, &header, slot);
    return status ?: lk_darshan_add_processes(log);
}

const struct lk_reader lk_darshan3_reader = {claims, open_log, lk_darshan_next, lk_darshan_end_scan, lk_darshan_close};

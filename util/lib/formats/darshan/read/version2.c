/* Logs of Darshan 1 and 2: a job block and then records, compressed as a whole. */
#include "formats/darshan/read/reader.h"
#include "formats/darshan/read/unpack.h"
#include "formats/readers.h"

#include <stdio.h>

enum { SNIFFED = 16, NUMBERS_AT = 16, METADATA_AT = 56, NUMBERS_AT_1X = 12, TEXT_AT_1X = 28, LAST_RAW_CLOCK = 202 };

static const struct format {
    unsigned first, last; /* Versions. */
    size_t job_size, metadata_size;
} formats[] = {{121, 124, 1024, 0}, {200, 200, 1024, 0}, {201, 203, 1024, 64}, {204, 206, 4096, 1024}};

struct kind {
    enum lk_packing packing;
    char version[8];
    const struct format *format; /* NULL if the version is unknown. */
    struct lk_dialect dialect;
};

/* Whether the file begins, once unpacked, with a version of 1.x or 2.x. */
static bool sniff(const struct lekha_log *log, struct kind *kind)
{
    *kind = (struct kind){.packing = lk_stream_may_begin(LK_PACKED_GZIP, log->head)    ? LK_PACKED_GZIP
                                     : lk_stream_may_begin(LK_PACKED_BZIP2, log->head) ? LK_PACKED_BZIP2
                                                                                       : LK_PACKED_NOT};
    struct lekha_log file = {.fd = log->fd};
    uint8_t head[SNIFFED];
    struct lk_unpacker *unpacker = lk_unpacker_open(&file, kind->packing, 0, log->size);
    size_t size = unpacker ? lk_unpack(unpacker, head, sizeof head) : 0;
    lk_unpacker_close(unpacker);
    if (size < sizeof head || (head[0] != '1' && head[0] != '2') || head[1] != '.' || head[4])
        return false;
    memcpy(kind->version, head, 4);
    size_t digits = strspn(kind->version + 2, "0123456789");
    if (!digits || kind->version[2 + digits])
        return false;

    /* Version 1 has no magic number, and ran on big-endian hosts. */
    kind->dialect.version = digits == 2 ? (head[0] - '0') * 100u + (head[2] - '0') * 10u + (head[3] - '0') : 0;
    kind->dialect.swapped =
        head[0] == '1' ? BYTE_ORDER == LITTLE_ENDIAN : lk_darshan_word(head, 1, true) == LK_DARSHAN_MAGIC;
    for (size_t i = 0; i < LK_COUNT_OF(formats); i++)
        if (lk_version_has(kind->dialect.version, formats[i].first, formats[i].last))
            kind->format = &formats[i];
    return head[0] == '1' || lk_darshan_word(head, 1, kind->dialect.swapped) == LK_DARSHAN_MAGIC;
}

static bool claims(const struct lekha_log *log)
{
    return !log->is_folder && sniff(log, &(struct kind){0});
}

static void decode_job(const struct kind *kind, char *bytes, char *metadata, struct lk_darshan_job *job)
{
    struct lk_jobs_row *row = &job->row;
    int64_t *fields[] = {&row->uid, &row->start_sec, &row->end_sec, &row->nprocs, &row->job_id};
    const uint8_t *raw = (const uint8_t *)bytes;
    job->has_devices = true;
    if (kind->dialect.version < 200) {
        for (size_t i = 0; i < LK_COUNT_OF(fields) - 1; i++)
            *fields[i] = lk_darshan_u32(raw + NUMBERS_AT_1X + i * sizeof(uint32_t), kind->dialect.swapped);
        row->job_id = 0;
        job->text = bytes + TEXT_AT_1X;
        return;
    }
    for (size_t i = 0; i < LK_COUNT_OF(fields); i++)
        *fields[i] = (int64_t)lk_darshan_word(raw + NUMBERS_AT, i, kind->dialect.swapped);
    job->metadata = memcpy(metadata, bytes + METADATA_AT, kind->format->metadata_size);
    job->text = bytes + METADATA_AT + kind->format->metadata_size;
}

static enum lekha_status read_job(struct lekha_log *log, const struct kind *kind, const struct lk_region *region,
                                  struct lk_darshan_job job)
{
    char bytes[LK_DARSHAN_JOB_SIZE + 1], metadata[LK_DARSHAN_METADATA_SIZE + 1] = "";
    size_t size;
    enum lekha_status status = lk_darshan_load(log, region, bytes, kind->format->job_size, &size);
    if (status != LEKHA_OK)
        return status;
    if (size == kind->format->job_size)
        decode_job(kind, bytes, metadata, &job);
    return lk_darshan_add_job(log, &job);
}

/* Adds the end of the file's name, and marks in `counts` each table for which the record has a row. */
static bool note_record(struct lekha_log *log, const struct lk_part *part, const struct lk_raw_record *record,
                        bool *counts)
{
    char room[LK_DARSHAN_TEXT_CAPACITY], name[LK_DARSHAN_TEXT_CAPACITY];
    struct lk_names_row suffix = {0};
    lk_spans_decode(lk_darshan_cp.record, part->dialect, record->bytes, LK_TABLE(names), &suffix, room);
    snprintf(name, sizeof name, "...%s", suffix.name);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++) {
        if (log->has_rows[i] && !counts[i]) {
            union lk_cell row[lk_tables[i].column_count];
            counts[i] = lk_spans_decode(lk_darshan_cp.record, part->dialect, record->bytes, &lk_tables[i], row, room) ||
                        i == LK_TABLE_INDEX_posix || i == LK_TABLE_INDEX_cp;
        }
    }
    return lk_catalog_add_name(&log->catalog, lk_darshan_word(record->bytes, 0, part->dialect.swapped), name);
}

static enum lekha_status note_records(struct lekha_log *log, const struct lk_part *part)
{
    bool counts[LK_TABLE_COUNT] = {0}, fits = true;
    enum lekha_status status = LEKHA_OK;
    for (size_t i = 0; i < lk_extent_count(&part->region) && fits && status == LEKHA_OK; i++) {
        struct lk_region_cursor cursor;
        struct lk_raw_record record;
        lk_part_open(&cursor, log, part, i);
        for (; fits && lk_record_peek(&cursor, part, &record); lk_cursor_skip(&cursor, record.size))
            fits = note_record(log, part, &record, counts);
        status = lk_cursor_close(&cursor);
    }
    memcpy(log->has_rows, counts, sizeof counts);
    return fits ? status : lk_no_memory(&log->error);
}

static enum lekha_status open_log(struct lekha_log *log)
{
    struct kind kind;
    struct lk_darshan_job job;
    if (!sniff(log, &kind) || !kind.format)
        return lk_fail(&log->error, LEKHA_INVALID, "Darshan log version %s is none of 1.21 to 2.06", kind.version);
    struct lk_darshan *darshan = lk_darshan_begin(log, kind.packing, &job);
    if (!darshan)
        return lk_no_memory(&log->error);
    memcpy(log->storage.version, kind.version, sizeof kind.version);
    struct lk_part *part = &darshan->parts[0];
    *part = (struct lk_part){&lk_darshan_cp,
                             kind.dialect,
                             {"log", .size = log->size, .packing = kind.packing},
                             .start = kind.format->job_size};

    enum lekha_status status = lk_darshan_identify(log, &job, 0, log->size);
    if (status == LEKHA_OK)
        status = lk_region_check(log, &part->region);
    if (status == LEKHA_OK)
        status = read_job(log, &kind, &part->region, job);
    if (status == LEKHA_OK)
        status = lk_darshan_finish(log);
    if (status == LEKHA_OK)
        status = lk_part_survey(log, part);
    if (status == LEKHA_OK)
        status = note_records(log, part);
    if (status == LEKHA_OK && kind.dialect.version <= LAST_RAW_CLOCK &&
        !lk_catalog_notice(&log->catalog, 0, -1, "clock",
                           "Darshan logs up to version 2.02 hold raw MPI_Wtime timestamps, which need not count from "
                           "the job's start."))
        return lk_no_memory(&log->error);
    return status;
}

const struct lk_reader lk_darshan2_reader = {claims, open_log, lk_darshan_next, lk_darshan_end_scan, lk_darshan_close};

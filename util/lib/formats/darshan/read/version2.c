/* Logs of Darshan 1 and 2: a job block and then records, compressed as a whole. */
#include "formats/darshan/read/reader.h"
#include "formats/readers.h"

#include <stdio.h>

enum { SIGNATURE_SIZE = 16, LAST_VERSION_WITH_RAW_CLOCK = 202 };

static const struct version_range {
    unsigned first, last;
    struct lk_job_format job;
} known_versions[] = {
    {121, 124, {.numbers_at = 12, .has_devices = true, .fixed_size = 1024, .is_version_1 = true}},
    {200, 200, {.numbers_at = 16, .has_devices = true, .fixed_size = 1024}},
    {201, 203, {.numbers_at = 16, .has_devices = true, .fixed_size = 1024, .metadata_size = 64}},
    {204, 206, {.numbers_at = 16, .has_devices = true, .fixed_size = 4096, .metadata_size = 1024}},
};

/* What the first bytes of a log say. */
struct signature {
    enum lk_darshan_codec codec;
    char version[8];
    struct lk_record_format format;
    const struct lk_job_format *job; /* NULL if the version is unknown. */
};

/* Returns whether the file, once decompressed, begins with a version of 1.x or 2.x. */
static bool read_signature(const struct lekha_log *log, struct signature *signature)
{
    *signature = (struct signature){.codec = lk_stream_may_begin(LK_DARSHAN_GZIP, log->head)    ? LK_DARSHAN_GZIP
                                             : lk_stream_may_begin(LK_DARSHAN_BZIP2, log->head) ? LK_DARSHAN_BZIP2
                                                                                                : LK_DARSHAN_PLAIN};
    struct lekha_log file = {.fd = log->fd};
    struct lk_darshan_cursor cursor;
    uint8_t head[SIGNATURE_SIZE] = {0};
    lk_darshan_cursor_open(&cursor, &file, signature->codec, (struct lk_stream_range){0, log->size, sizeof head});
    cursor.is_streaming = true;
    if (lk_darshan_need(&cursor, sizeof head))
        memcpy(head, cursor.next, sizeof head);
    lk_darshan_cursor_close(&cursor);
    if ((head[0] != '1' && head[0] != '2') || head[1] != '.' || head[4])
        return false;
    memcpy(signature->version, head, 4);
    size_t digits = strspn(signature->version + 2, "0123456789");
    if (!digits || signature->version[2 + digits])
        return false;

    /* Version 1 has no magic number, and ran on big-endian hosts. */
    struct lk_record_format *format = &signature->format;
    format->version = digits == 2 ? (head[0] - '0') * 100u + (head[2] - '0') * 10u + (head[3] - '0') : 0;
    format->swapped = head[0] == '1' ? BYTE_ORDER == LITTLE_ENDIAN : lk_darshan_word(head, 1, true) == LK_DARSHAN_MAGIC;
    for (size_t i = 0; i < LK_COUNT_OF(known_versions); i++)
        if (lk_version_in(format->version, known_versions[i].first, known_versions[i].last))
            signature->job = &known_versions[i].job;
    return head[0] == '1' || lk_darshan_word(head, 1, format->swapped) == LK_DARSHAN_MAGIC;
}

static bool claims(const struct lekha_log *log)
{
    return !log->is_folder && read_signature(log, &(struct signature){0});
}

/* Adds the stored end of the file's name to the catalog, and marks each table in which the record has a row. */
static void index_record(struct lekha_log *log, struct lk_record_format format, const uint8_t *bytes, bool *has_rows)
{
    char text[LK_DARSHAN_TEXT_CAPACITY], name[LK_DARSHAN_TEXT_CAPACITY];
    struct lk_names_row suffix = {0};
    lk_fields_decode(lk_darshan_cp.record, format, bytes, LK_TABLE(names), &suffix, text);
    snprintf(name, sizeof name, "...%s", suffix.name);
    for (size_t i = 0; i < LK_TABLE_COUNT; i++) {
        if (log->has_rows[i] && !has_rows[i]) {
            union lk_cell row[lk_tables[i].column_count];
            has_rows[i] = lk_fields_decode(lk_darshan_cp.record, format, bytes, &lk_tables[i], row, text) ||
                          i == LK_TABLE_INDEX_posix || i == LK_TABLE_INDEX_cp;
        }
    }
    lk_catalog_add_name(&log->catalog, lk_darshan_word(bytes, 0, format.swapped), name);
}

/* Adds the names, and makes log->has_rows exact. */
static enum lekha_status index_records(struct lekha_log *log, const struct lk_stored_module *module)
{
    bool has_rows[LK_TABLE_COUNT] = {0};
    enum lekha_status status = LEKHA_OK;
    LK_EACH(const struct lk_stream_range, range, module->region.ranges) {
        struct lk_darshan_cursor cursor;
        lk_module_open(&cursor, log, module, range);
        for (struct lk_darshan_record record; lk_record_peek(&cursor, module, &record);
             lk_darshan_skip(&cursor, record.size))
            index_record(log, module->format, record.bytes, has_rows);
        status = lk_darshan_cursor_close(&cursor) ?: status;
    }
    memcpy(log->has_rows, has_rows, sizeof has_rows);
    return status;
}

static enum lekha_status open_log(struct lekha_log *log)
{
    struct signature signature;
    if (!read_signature(log, &signature) || !signature.job)
        return lk_fail(&log->error, LEKHA_INVALID, "Darshan log version %s is none of 1.21 to 2.06", signature.version);
    struct lk_darshan *darshan = lk_darshan_begin(log, signature.codec);
    if (!darshan)
        return lk_no_memory(&log->error);
    memcpy(log->storage.version, signature.version, sizeof signature.version);
    struct lk_stored_module *module = &darshan->modules[0];
    *module = (struct lk_stored_module){&lk_darshan_cp, signature.format, .start = signature.job->fixed_size};
    module->region = (struct lk_darshan_region){"log", .size = log->size, .codec = signature.codec};

    enum lekha_status status = lk_darshan_hash_range(log, 0, log->size);
    status = status ?: lk_darshan_add_job(log, &module->region, signature.job, signature.format.swapped);
    status = status ?: lk_darshan_add_processes(log);
    status = status ?: lk_module_verify(log, module);
    status = status ?: index_records(log, module);
    if (status == LEKHA_OK && signature.format.version <= LAST_VERSION_WITH_RAW_CLOCK)
        lk_catalog_notice(&log->catalog, 0, -1, "clock",
                          "Darshan logs up to version 2.02 hold raw MPI_Wtime timestamps, which need not count from "
                          "the job's start.");
    return status ?: lk_log_check_catalog(log);
}

const struct lk_reader lk_darshan2_reader = {claims, open_log, lk_darshan_next, lk_darshan_end_scan, lk_darshan_close};

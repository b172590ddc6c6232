/* The reader of native logs. */
#include "formats/native/chunks.h"
#include "formats/native/headers.h"
#include "formats/readers.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

enum { CACHED_SCHEMAS = 64 };

static bool claims(const struct lekha_log *log)
{
    static const uint8_t zeros[LK_MAGIC_SIZE];
    if (log->is_folder || !log->size)
        return false;
    /* A log is also recognised if its file header was altered, or overwritten with zeros. */
    return memcmp(log->head, LK_FILE_MAGIC, MIN(log->size, LK_MAGIC_SIZE)) == 0 ||
           memcmp(log->head + LK_FILE_HEADER_SIZE, LK_CHUNK_MAGIC, LK_MAGIC_SIZE) == 0 ||
           (memcmp(log->head, zeros, sizeof zeros) == 0 && lk_chunks_begin_early(log));
}

static enum lekha_status read_file_header(struct lekha_log *log)
{
    struct lk_file_header header;
    bool is_intact = lk_file_header_get(log->head, &header);
    if (header.major > LK_FORMAT_MAJOR && memcmp(log->head, LK_FILE_MAGIC, LK_MAGIC_SIZE) == 0)
        return lk_fail(&log->error, LEKHA_TOO_NEW,
                       "the log has format version %u.%u, newer than the %d.x that this release reads%s; upgrade lekha",
                       header.major, header.minor, LK_FORMAT_MAJOR, is_intact ? "" : " (or its header is damaged)");
    if (!is_intact) {
        lk_log_damage(log, "the file header is damaged");
        header = (struct lk_file_header){LK_FORMAT_MAJOR, LK_FORMAT_MINOR, LK_CODEC_NONE, 0};
    }
    snprintf(log->storage.format, sizeof log->storage.format, "lekha");
    snprintf(log->storage.version, sizeof log->storage.version, "%u.%u", header.major, header.minor);
    log->storage.codec = lk_codec_name(header.codec < LK_CODEC_COUNT ? header.codec : LK_CODEC_NONE);
    log->ticks_per_second = header.ticks_per_second;
    return LEKHA_OK;
}

static void remark_on_unknown_columns(struct lekha_log *log, const struct lekha_batch *schemas)
{
    for (size_t i = 0; i < schemas->rows; i++) {
        struct lk_columns_row row;
        lk_batch_get_row(schemas, i, &row);
        const struct lekha_table *table = lk_table_by_id((uint64_t)row.table);
        if (!table)
            lk_log_remark(log, "table %s is newer than this release of lekha, and is skipped; upgrade lekha to read it",
                          row.table_name ?: "?");
        else if (lk_column_by_id(table, (uint64_t)row.column) < 0)
            lk_log_remark(log,
                          "column %s.%s is newer than this release of lekha, and is skipped; upgrade lekha to read it",
                          table->name, row.name ?: "?");
    }
}

static enum lekha_status load_catalog_chunk(struct lekha_log *log, const struct lk_chunks_row *chunk,
                                            const struct lekha_table *table)
{
    struct lekha_batch batch = {.table = table};
    enum lekha_status status = lk_chunk_load(log, chunk, &batch);
    if (((struct lk_native_log *)log->state)->expanded > LK_CATALOG_FIXED + LK_CATALOG_MULTIPLE * log->size)
        status = lk_fail(&log->error, LEKHA_TOO_LARGE,
                         "its jobs, processes and names expand past the limit of %d MiB plus %d times its size",
                         LK_CATALOG_FIXED >> 20, LK_CATALOG_MULTIPLE);
    else if (table == LK_TABLE(columns))
        remark_on_unknown_columns(log, &batch);
    else
        lk_catalog_add_batch(&log->catalog, &batch);
    lk_batch_free(&batch);
    return status ?: lk_log_check_catalog(log);
}

/*
 * Remarks on tables and columns that this release does not know. Small logs consist mostly of schemas, and a merge
 * meets the same ones in log after log, so the hashes of those that needed no remark are cached.
 */
static enum lekha_status check_schemas(struct lekha_log *log, const struct lk_chunks_row *chunk)
{
    static _Atomic uint64_t known[CACHED_SCHEMAS];
    uint64_t hash = lk_chunk_hash(log, chunk);
    if (hash && known[hash % CACHED_SCHEMAS] == hash)
        return LEKHA_OK;
    enum lekha_status status = load_catalog_chunk(log, chunk, LK_TABLE(columns));
    if (status == LEKHA_OK && !log->damage.size && !log->remarks.size)
        known[hash % CACHED_SCHEMAS] = hash;
    return status;
}

static enum lekha_status open_log(struct lekha_log *log)
{
    struct lk_native_log *native = log->state = calloc(1, sizeof *native);
    if (!native)
        return lk_no_memory(&log->error);
    lk_log_hold(log);
    enum lekha_status status = read_file_header(log) ?: lk_chunks_find(log);
    LK_EACH(const struct lk_chunks_row, chunk, native->index) {
        const struct lekha_table *table = lk_table_by_id((uint64_t)chunk->table);
        if (table == LK_TABLE(columns))
            status = status ?: check_schemas(log, chunk);
        else if (table && table->kind == LK_CATALOG)
            status = status ?: load_catalog_chunk(log, chunk, table);
        else if (table && table->kind >= LK_RECORDS)
            log->has_rows[lk_table_index(table)] = true;
    }
    return status;
}

static enum lekha_status next_batch(struct lekha_scan *scan)
{
    const struct lk_native_log *native = scan->log->state;
    enum lekha_status status = LEKHA_OK;
    while (status == LEKHA_OK && !scan->batch.rows &&
           scan->position < LK_ITEM_COUNT(native->index, struct lk_chunks_row)) {
        const struct lk_chunks_row *chunk = &LK_ITEMS(native->index, struct lk_chunks_row)[scan->position++];
        if (chunk->table == scan->batch.table->id)
            status = lk_chunk_load(scan->log, chunk, &scan->batch);
    }
    return status;
}

static void close_log(struct lekha_log *log)
{
    struct lk_native_log *native = log->state;
    lk_buffer_free(&native->index);
    lk_buffer_free(&native->stored);
    lk_buffer_free(&native->raw);
    lk_column_coder_free(&native->coder);
    lk_compressor_free(&native->compressor);
    free(native);
}

const struct lk_reader lk_native_reader = {.claims = claims, .open = open_log, .next = next_batch, .close = close_log};

#include "formats/native/writer.h"

#include "formats/native/columns.h"
#include "formats/native/headers.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Rows wait in a pool for each table. It is written once its text passes this size, far below a chunk's limit. */
enum { POOLED_TEXT = 4 << 20, SCRATCH_CHUNKS_PER_BATCH = 8 };

/* A codec takes tens of microseconds to start on a chunk, and gains next to nothing on one below this size. */
enum { SMALLEST_COMPRESSED = 256 };

struct lk_native_writer {
    struct lk_output *output;
    enum lekha_status status;
    struct lk_file_header header;
    uint32_t sequence;
    bool is_scratch;
    uint64_t catalog_size; /* As model/log.h counts it. */
    bool is_used[LK_TABLE_COUNT];
    struct lekha_batch pools[LK_TABLE_COUNT];
    struct lk_buffer index; /* struct lk_chunks_row */
    struct lk_buffer raw, column_ends, stored;
    struct lk_column_coder coder;
    struct lk_compressor compressor;
};

static void check_memory(struct lk_native_writer *writer, bool enough)
{
    if (!enough && writer->status == LEKHA_OK)
        writer->status = lk_no_memory(writer->output->error);
}

static void emit(struct lk_native_writer *writer, const void *bytes, size_t size)
{
    if (writer->status == LEKHA_OK)
        writer->status = lk_output_write(writer->output, bytes, size);
}

/* A catalog that would expand past the readers' limit is not compressed. */
static enum lk_codec choose_codec(struct lk_native_writer *writer, const struct lekha_batch *batch)
{
    enum lk_codec codec = writer->raw.size < SMALLEST_COMPRESSED ? LK_CODEC_NONE : writer->header.codec;
    if (batch->table->kind != LK_CATALOG)
        return codec;
    writer->catalog_size += writer->raw.size + batch->rows * (size_t)batch->table->column_count * sizeof(union lk_cell);
    bool is_within = writer->catalog_size <= LK_CATALOG_FIXED / 2 + LK_CATALOG_MULTIPLE * writer->output->size;
    return is_within ? codec : LK_CODEC_NONE;
}

static void write_chunk(struct lk_native_writer *writer, const struct lekha_batch *batch)
{
    if (writer->status != LEKHA_OK || !batch->rows)
        return;
    struct lk_buffer *raw = &writer->raw, *stored = &writer->stored;
    raw->size = stored->size = writer->column_ends.size = 0;
    bool encoded = lk_buffer_room(raw, 0) && lk_buffer_add(stored, NULL, LK_CHUNK_HEADER_SIZE) &&
                   lk_columns_encode(&writer->coder, batch, writer->header.ticks_per_second, raw, &writer->column_ends);
    enum lk_codec codec = choose_codec(writer, batch);
    if (encoded && raw->size > LK_CHUNK_MAX_BYTES / 2)
        writer->status = lk_fail(writer->output->error, LEKHA_TOO_LARGE, "a row of table %s holds over %d MiB of text",
                                 batch->table->name, (LK_CHUNK_MAX_BYTES / 2 - 2 * POOLED_TEXT) >> 20);
    else
        check_memory(writer, encoded && lk_compress(&writer->compressor, codec, raw, &writer->column_ends, stored));
    if (writer->status != LEKHA_OK)
        return;

    size_t size = stored->size - LK_CHUNK_HEADER_SIZE;
    struct lk_chunk_header header = {
        .table = batch->table->id,
        .table_version = batch->table->version,
        .codec = codec,
        .sequence = writer->sequence++,
        .rows = (uint32_t)batch->rows,
        .stored_size = (uint32_t)size,
        .raw_size = (uint32_t)raw->size,
        .checksum = lk_checksum(stored->bytes + LK_CHUNK_HEADER_SIZE, size),
    };
    lk_chunk_header_put(&header, stored->bytes);
    struct lk_chunks_row entry = {(int64_t)writer->output->size, (int64_t)stored->size, header.table, header.rows};
    check_memory(writer, lk_buffer_add(&writer->index, &entry, sizeof entry));
    emit(writer, stored->bytes, stored->size);
}

static void write_pool(struct lk_native_writer *writer, const struct lekha_table *table)
{
    write_chunk(writer, &writer->pools[lk_table_index(table)]);
    lk_batch_clear(&writer->pools[lk_table_index(table)]);
}

static size_t chunk_rows(const struct lk_native_writer *writer, const struct lekha_table *table)
{
    return lk_batch_target(table) / (writer->is_scratch ? SCRATCH_CHUNKS_PER_BATCH : 1);
}

static void write_pool_if_full(struct lk_native_writer *writer, const struct lekha_batch *pool)
{
    if (pool->rows >= chunk_rows(writer, pool->table) || pool->texts.total >= POOLED_TEXT)
        write_pool(writer, pool->table);
}

static bool has_text(const struct lekha_table *table)
{
    for (int c = 0; c < table->column_count; c++)
        if (table->columns[c].type == LEKHA_TEXT)
            return true;
    return false;
}

struct lk_native_writer *lk_native_begin(struct lk_output *output, enum lk_codec codec, uint64_t ticks_per_second)
{
    struct lk_native_writer *writer = calloc(1, sizeof *writer);
    if (!writer) {
        lk_no_memory(output->error);
        return NULL;
    }
    writer->output = output;
    writer->header = (struct lk_file_header){LK_FORMAT_MAJOR, LK_FORMAT_MINOR, codec, ticks_per_second};
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        writer->pools[i].table = &lk_tables[i];
    uint8_t bytes[LK_FILE_HEADER_SIZE];
    lk_file_header_put(&writer->header, bytes);
    emit(writer, bytes, sizeof bytes);
    return writer;
}

struct lk_native_writer *lk_native_begin_scratch(struct lk_output *output, uint64_t ticks_per_second)
{
    struct lk_native_writer *writer = lk_native_begin(output, LK_CODEC_NONE, ticks_per_second);
    if (writer)
        writer->is_scratch = writer->coder.samples_few_rows = true;
    return writer;
}

enum lekha_status lk_native_put(struct lk_native_writer *writer, const struct lekha_batch *batch)
{
    struct lekha_batch *pool = &writer->pools[lk_table_index(batch->table)];
    size_t target = chunk_rows(writer, batch->table);
    bool row_by_row = has_text(batch->table);
    writer->is_used[lk_table_index(batch->table)] |= batch->rows > 0;
    if (!row_by_row && !pool->rows && batch->rows > target / 2 && batch->rows <= lk_batch_target(batch->table)) {
        write_chunk(writer, batch);
        return writer->status;
    }
    for (size_t first = 0, count; first < batch->rows && writer->status == LEKHA_OK; first += count) {
        count = row_by_row ? 1 : MIN(batch->rows - first, target - pool->rows);
        /* A pool that is not small is likely to fill, and growing by steps would touch twice the memory. */
        bool has_room = pool->rows + count < target / 16 || lk_batch_reserve(pool, target);
        check_memory(writer, has_room && lk_batch_add_rows(pool, batch, first, count));
        write_pool_if_full(writer, pool);
    }
    return writer->status;
}

enum lekha_status lk_native_put_table(struct lk_native_writer *writer, struct lekha_log *log,
                                      const struct lekha_table *table)
{
    if (!lekha_has_rows(log, table))
        return writer->status;
    struct lekha_scan *scan = lekha_scan_open(log, table);
    for (const struct lekha_batch *batch; writer->status == LEKHA_OK && (batch = lekha_scan_next(scan));) {
        /* Rows that no others will join need not wait in the pool. */
        if (scan->is_last && !writer->pools[lk_table_index(table)].rows && batch->texts.total < POOLED_TEXT) {
            writer->is_used[lk_table_index(table)] = true;
            write_chunk(writer, batch);
        } else {
            lk_native_put(writer, batch);
        }
    }
    if (lekha_scan_close(scan) != LEKHA_OK && writer->status == LEKHA_OK)
        writer->status = lk_pass_on(writer->output->error, &log->error);
    return writer->status;
}

static void put_row(struct lk_native_writer *writer, const struct lekha_table *table, const void *row)
{
    struct lekha_batch *pool = &writer->pools[lk_table_index(table)];
    writer->is_used[lk_table_index(table)] = true;
    check_memory(writer, lk_batch_add_row(pool, row));
    write_pool_if_full(writer, pool);
}

static void write_schemas(struct lk_native_writer *writer)
{
    for (const struct lekha_table *table = lk_tables; table < lk_tables + LK_TABLE_COUNT; table++) {
        for (int c = 0; table->kind != LK_STORAGE && writer->is_used[lk_table_index(table)] && c < table->column_count;
             c++) {
            const struct lk_column_schema *column = &table->columns[c];
            struct lk_columns_row row = {
                table->id,
                table->name,
                table->version,
                column->id,
                column->name,
                lk_type_name(column->type),
                lk_unit_name(column->unit),
                lk_rule_name(column->rule),
            };
            put_row(writer, LK_TABLE(columns), &row);
        }
    }
    write_pool(writer, LK_TABLE(columns));
}

static void write_index(struct lk_native_writer *writer)
{
    struct lk_trailer trailer = {writer->output->size, writer->sequence};
    for (uint32_t i = 0; i < trailer.chunks && writer->status == LEKHA_OK; i++)
        put_row(writer, LK_TABLE(chunks), &LK_ITEMS(writer->index, struct lk_chunks_row)[i]);
    write_pool(writer, LK_TABLE(chunks));
    uint8_t bytes[LK_TRAILER_SIZE];
    lk_trailer_put(&trailer, bytes);
    emit(writer, bytes, sizeof bytes);
}

static enum lekha_status end_writing(struct lk_native_writer *writer, bool is_whole)
{
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        write_pool(writer, &lk_tables[i]);
    if (is_whole) {
        write_schemas(writer);
        write_index(writer);
    }

    enum lekha_status status = writer->status;
    for (size_t i = 0; i < LK_TABLE_COUNT; i++)
        lk_batch_free(&writer->pools[i]);
    lk_buffer_free(&writer->index);
    lk_buffer_free(&writer->raw);
    lk_buffer_free(&writer->column_ends);
    lk_buffer_free(&writer->stored);
    lk_column_coder_free(&writer->coder);
    lk_compressor_free(&writer->compressor);
    free(writer);
    return status;
}

enum lekha_status lk_native_end(struct lk_native_writer *writer)
{
    return end_writing(writer, true);
}

enum lekha_status lk_native_end_part(struct lk_native_writer *writer)
{
    return end_writing(writer, false);
}

/* Numbers and indexes the chunk that lies at output->size, and steps past it. Returns false if there is none. */
static bool adopt_chunk(struct lk_native_writer *writer)
{
    struct lk_output *output = writer->output;
    struct lk_chunk_header header;
    uint8_t bytes[LK_CHUNK_HEADER_SIZE];
    if (pread(output->fd, bytes, sizeof bytes, (off_t)output->size) != sizeof bytes ||
        !lk_chunk_header_get(bytes, &header) || !lk_table_by_id(header.table))
        return false;
    writer->is_used[lk_table_index(lk_table_by_id(header.table))] = true;
    header.sequence = writer->sequence++;
    lk_chunk_header_put(&header, bytes);
    struct lk_chunks_row entry = {(int64_t)output->size, (int64_t)sizeof bytes + header.stored_size, header.table,
                                  header.rows};
    if (!lk_buffer_add(&writer->index, &entry, sizeof entry) ||
        pwrite(output->fd, bytes, sizeof bytes, entry.at) != sizeof bytes)
        return false;
    output->size += (uint64_t)entry.size;
    return true;
}

enum lekha_status lk_native_join_parts(struct lk_output *output)
{
    struct lk_file_header header;
    uint8_t bytes[LK_FILE_HEADER_SIZE];
    if (pread(output->fd, bytes, sizeof bytes, 0) != sizeof bytes || !lk_file_header_get(bytes, &header))
        return lk_fail(output->error, LEKHA_DAMAGED, "the first part has no header");
    struct lk_native_writer *writer = lk_native_begin(output, header.codec, header.ticks_per_second);
    if (!writer)
        return LEKHA_NO_MEMORY;
    while (adopt_chunk(writer))
        continue;
    if (lseek(output->fd, 0, SEEK_END) != (off_t)output->size)
        writer->status = lk_fail(output->error, LEKHA_DAMAGED, "the parts do not fit together");
    return lk_native_end(writer);
}

/* Whether a notice already holds the line, as it does for the damage of each input of a merge. */
static bool has_notice(const struct lk_catalog *catalog, const char *line)
{
    size_t length = strlen(line);
    LK_EACH_ROW(catalog, notices, notice) {
        const char *text = notice->text;
        if (text && *text && strlen(text) <= length && strcmp(line + length - strlen(text), text) == 0)
            return true;
    }
    return false;
}

enum lekha_status lk_write_native(struct lekha_log *log, struct lk_output *output, enum lk_codec codec)
{
    struct lk_native_writer *writer = lk_native_begin(output, codec, log->ticks_per_second);
    if (!writer)
        return LEKHA_NO_MEMORY;
    /* The catalog first and the events last, so that a log cut short keeps what matters most. */
    for (enum lk_table_kind kind = LK_CATALOG; kind <= LK_EVENTS; kind++) {
        for (size_t i = 0; i < LK_TABLE_COUNT; i++) {
            if (lk_tables[i].kind != kind)
                continue;
            lk_native_put_table(writer, log, &lk_tables[i]);
            write_pool(writer, &lk_tables[i]);
            lk_batch_free(&writer->pools[i]);
        }
    }
    /* Damage may come to light only as the rows are read. The path is left out: the copy may be anonymised. */
    int64_t job = LK_CATALOG_COUNT(&log->catalog, jobs) ? LK_CATALOG_ROWS(&log->catalog, jobs)[0].job : 0;
    if (log->is_anonymous && lekha_damage(log, 0))
        put_row(writer, LK_TABLE(notices),
                &(struct lk_notices_row){job, -1, "damaged", "Parts of the input were damaged."});
    for (size_t i = 0; !log->is_anonymous && lekha_damage(log, i); i++) {
        const char *text = lk_log_without_path(log, lekha_damage(log, i));
        if (text != lekha_damage(log, i) || !has_notice(&log->catalog, text))
            put_row(writer, LK_TABLE(notices), &(struct lk_notices_row){job, -1, "damaged", text});
    }
    return lk_native_end(writer);
}

#include "formats/native/chunks.h"

#include "format/hash.h"
#include "formats/native/headers.h"

#include <inttypes.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

enum { SEARCH_WINDOW = 64 << 10 };

/* If the chunk is damaged, returns LEKHA_DAMAGED and sets *fault to the words that the caller reports. */
static enum lekha_status decode_chunk(struct lekha_log *log, const struct lk_chunks_row *chunk,
                                      struct lekha_batch *batch, const char **fault)
{
    struct lk_native_log *native = log->state;
    uint8_t *stored = lk_buffer_room(&native->stored, (size_t)chunk->size);
    if (!stored)
        return lk_no_memory(&log->error);
    *fault = "is cut off";
    enum lekha_status status = lk_read_at(log, (uint64_t)chunk->at, stored, (size_t)chunk->size);
    if (status != LEKHA_OK)
        return status;

    struct lk_chunk_header header;
    *fault = "fails its checksum";
    if (!lk_chunk_header_get(stored, &header) || header.stored_size != chunk->size - LK_CHUNK_HEADER_SIZE ||
        header.checksum != lk_checksum(stored + LK_CHUNK_HEADER_SIZE, header.stored_size))
        return LEKHA_DAMAGED;
    *fault = "does not match the index";
    if (header.table != batch->table->id || header.rows != chunk->rows)
        return LEKHA_DAMAGED;
    *fault = "is past the limit of 64 MiB, 65,536 rows or 4,194,304 fields";
    uint64_t cells = (uint64_t)header.rows * (uint64_t)batch->table->column_count;
    if (header.raw_size > LK_CHUNK_MAX_BYTES || header.rows > LK_CHUNK_MAX_ROWS || cells > LK_CHUNK_MAX_CELLS)
        return LEKHA_DAMAGED;
    native->expanded += header.raw_size + cells * sizeof(union lk_cell);

    uint8_t *raw = lk_buffer_room(&native->raw, header.raw_size);
    if (!raw)
        return lk_no_memory(&log->error);
    *fault = "cannot be decoded";
    if (!lk_decompress(&native->compressor, header.codec, stored + LK_CHUNK_HEADER_SIZE, header.stored_size, raw,
                       header.raw_size))
        return LEKHA_DAMAGED;
    status = lk_columns_decode(&native->coder, raw, header.raw_size, header.rows, batch);
    return status == LEKHA_NO_MEMORY ? lk_no_memory(&log->error) : status;
}

enum lekha_status lk_chunk_load(struct lekha_log *log, const struct lk_chunks_row *chunk, struct lekha_batch *batch)
{
    const char *fault = "";
    enum lekha_status status = decode_chunk(log, chunk, batch, &fault);
    if (status != LEKHA_DAMAGED)
        return status;
    lk_log_damage(log, "the chunk at byte %" PRId64 " %s; %" PRId64 " rows of table %s are lost", chunk->at, fault,
                  chunk->rows, batch->table->name);
    return LEKHA_OK;
}

static bool lies_within(const struct lk_chunks_row *chunk, uint64_t end)
{
    return chunk->size >= LK_CHUNK_HEADER_SIZE && chunk->size <= LK_CHUNK_HEADER_SIZE + LK_CHUNK_MAX_BYTES &&
           (uint64_t)chunk->at <= end && (uint64_t)chunk->size <= end - (uint64_t)chunk->at;
}

/* LEKHA_DAMAGED if no chunk header stands at `at`. */
static enum lekha_status read_header(struct lekha_log *log, uint64_t at, struct lk_chunks_row *chunk,
                                     uint32_t *sequence)
{
    uint8_t bytes[LK_CHUNK_HEADER_SIZE];
    struct lk_chunk_header header;
    enum lekha_status status = lk_read_at(log, at, bytes, sizeof bytes);
    if (status != LEKHA_OK)
        return status;
    if (!lk_chunk_header_get(bytes, &header))
        return LEKHA_DAMAGED;
    *chunk = (struct lk_chunks_row){(int64_t)at, (int64_t)sizeof bytes + header.stored_size, header.table, header.rows};
    *sequence = header.sequence;
    return LEKHA_OK;
}

/* The entries must list adjacent chunks from offset *listed on. Moves *listed past them. */
static enum lekha_status add_index_entries(struct lekha_log *log, const struct lekha_batch *batch, uint64_t index_at,
                                           uint64_t *listed)
{
    struct lk_native_log *native = log->state;
    for (size_t row = 0; row < batch->rows; row++) {
        struct lk_chunks_row entry;
        lk_batch_get_row(batch, row, &entry);
        if ((uint64_t)entry.at != *listed || !lies_within(&entry, index_at))
            return LEKHA_DAMAGED;
        if (!lk_buffer_add(&native->index, &entry, sizeof entry))
            return lk_no_memory(&log->error);
        *listed += (uint64_t)entry.size;
    }
    return LEKHA_OK;
}

static enum lekha_status read_index(struct lekha_log *log)
{
    uint8_t bytes[LK_TRAILER_SIZE];
    struct lk_trailer trailer;
    if (log->size < LK_FILE_HEADER_SIZE + sizeof bytes)
        return LEKHA_DAMAGED;
    uint64_t end = log->size - sizeof bytes, listed = LK_FILE_HEADER_SIZE;
    enum lekha_status status = lk_read_at(log, end, bytes, sizeof bytes);
    if (status != LEKHA_OK || !lk_trailer_get(bytes, &trailer) || trailer.index_at > end)
        return status != LEKHA_OK ? status : LEKHA_DAMAGED;

    struct lekha_batch batch = {.table = LK_TABLE(chunks)};
    struct lk_chunks_row chunk = {0};
    for (uint64_t at = trailer.index_at; status == LEKHA_OK && at < end; at += (uint64_t)chunk.size) {
        const char *fault;
        uint32_t sequence;
        lk_batch_clear(&batch);
        status = read_header(log, at, &chunk, &sequence);
        if (status == LEKHA_OK)
            status = lies_within(&chunk, end) ? decode_chunk(log, &chunk, &batch, &fault) : LEKHA_DAMAGED;
        if (status == LEKHA_OK)
            status = add_index_entries(log, &batch, trailer.index_at, &listed);
    }
    lk_batch_free(&batch);
    return status == LEKHA_OK && listed != trailer.index_at ? LEKHA_DAMAGED : status;
}

/* The offset of the next chunk magic in [from, until), or `until`. */
static uint64_t find_magic(const struct lekha_log *log, uint64_t from, uint64_t until)
{
    char window[4096];
    for (; from < until; from += sizeof window - LK_MAGIC_SIZE) {
        ssize_t got = pread(log->fd, window, sizeof window, (off_t)from);
        const char *found = memmem(window, (size_t)MAX(got, 0), LK_CHUNK_MAGIC, LK_MAGIC_SIZE);
        if (found)
            return MIN(from + (uint64_t)(found - window), until);
    }
    return until;
}

bool lk_chunks_begin_early(const struct lekha_log *log)
{
    uint64_t until = MIN(log->size, SEARCH_WINDOW);
    return find_magic(log, 0, until) < until;
}

/* Rebuilds the index. It searches for each magic and trusts no size, so a shortened chunk cannot hide the next. */
static enum lekha_status search_chunks(struct lekha_log *log)
{
    struct lk_native_log *native = log->state;
    uint64_t intact_until = LK_FILE_HEADER_SIZE;
    int64_t last_sequence = -1;
    native->index.size = 0;
    for (uint64_t at = 0; (at = find_magic(log, at, log->size)) < log->size; at += LK_MAGIC_SIZE) {
        struct lk_chunks_row chunk;
        uint32_t sequence;
        enum lekha_status status = read_header(log, at, &chunk, &sequence);
        if (status == LEKHA_DAMAGED || (status == LEKHA_OK && !lies_within(&chunk, log->size)))
            continue;
        if (status != LEKHA_OK)
            return status;
        if (sequence <= last_sequence) {
            lk_log_damage(log, "the chunk at byte %" PRIu64 " is out of sequence, and is left out", at);
            continue;
        }
        if (sequence > last_sequence + 1)
            lk_log_damage(log, "%" PRId64 " chunk(s) before byte %" PRIu64 " are lost", sequence - last_sequence - 1,
                          at);
        if (!lk_buffer_add(&native->index, &chunk, sizeof chunk))
            return lk_no_memory(&log->error);
        last_sequence = sequence;
        intact_until = at + (uint64_t)chunk.size;
    }
    lk_log_damage(log, "the log is cut short or its index is damaged; what followed byte %" PRIu64 " is lost",
                  MIN(intact_until, log->size));
    return LEKHA_OK;
}

uint64_t lk_chunk_hash(const struct lekha_log *log, const struct lk_chunks_row *chunk)
{
    struct lk_chunk_header header;
    if (!log->held || !lk_chunk_header_get(log->held + chunk->at, &header))
        return 0;
    uint64_t seed =
        lk_key_pair(lk_key_pair(header.checksum, header.rows), (uint64_t)header.raw_size << 8 | header.codec);
    return lk_hash(log->held + chunk->at + LK_CHUNK_HEADER_SIZE, (size_t)chunk->size - LK_CHUNK_HEADER_SIZE, seed);
}

enum lekha_status lk_chunks_find(struct lekha_log *log)
{
    enum lekha_status status = read_index(log);
    return status == LEKHA_DAMAGED ? search_chunks(log) : status;
}

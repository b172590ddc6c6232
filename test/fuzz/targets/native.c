/* Native logs. The mutator changes a cell, a payload or a chunk's header, and then makes every checksum right. */
#include "formats/native/columns.h"
#include "formats/native/headers.h"
#include "fuzz/fuzz.h"

#include <string.h>

enum { GROWTH = 256, MAX_ROWS = 256, MAX_RAW = 1 << 16 };

struct chunk {
    struct lk_chunk_header header;
    const uint8_t *stored;
};

static struct lk_column_coder coder;
static struct lk_compressor compressor;
static struct lk_buffer raw, seams, packed, chunks, out;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    lk_fuzz_log(&lk_native_reader, lk_fuzz_file(data, size), data, size);
    return 0;
}

/* Lists the chunks before the index. */
static size_t split(const uint8_t *data, size_t size)
{
    struct chunk chunk;
    chunks.size = 0;
    for (size_t at = LK_FILE_HEADER_SIZE; at + LK_CHUNK_HEADER_SIZE <= size; at += chunk.header.stored_size) {
        lk_chunk_header_get(data + at, &chunk.header);
        chunk.stored = data + (at += LK_CHUNK_HEADER_SIZE);
        if (chunk.header.stored_size <= size - at && chunk.header.table != LK_TABLE(chunks)->id)
            lk_buffer_add(&chunks, &chunk, sizeof chunk);
    }
    return LK_ITEM_COUNT(chunks, struct chunk);
}

static void change_cell(struct lekha_batch *batch, unsigned *seed)
{
    static char text[GROWTH + 1];
    int c = (int)lk_fuzz_below(seed, (size_t)batch->table->column_count);
    size_t row = lk_fuzz_below(seed, batch->rows), choice = lk_fuzz_below(seed, 8);
    union lk_cell cell = batch->columns[c].cells[lk_fuzz_below(seed, batch->rows)];
    enum lekha_type type = batch->table->columns[c].type;
    if (type == LEKHA_TEXT) {
        strncpy(text, cell.text, GROWTH);
        text[LLVMFuzzerMutate((uint8_t *)text, strlen(text), GROWTH)] = '\0';
        cell.text = text;
    } else if (choice > 2) {
        cell.u = lk_fuzz_word(seed, cell.u, type == LEKHA_F64);
    }
    if (choice == 0)
        lk_batch_fill_absent(batch, c, row, 1);
    else
        lk_batch_fill(batch, c, row, choice % 2 ? 1 : batch->rows - row, cell);
}

static bool change_rows(struct lk_chunk_header *header, unsigned *seed)
{
    struct lekha_batch batch = {.table = lk_table_by_id(header->table)};
    bool is_sound = batch.table && header->rows && header->rows <= MAX_ROWS &&
                    lk_columns_decode(&coder, raw.bytes, raw.size, header->rows, &batch) == LEKHA_OK;
    if (is_sound) {
        if (lk_fuzz_below(seed, 8) == 0 && lk_batch_reserve(&batch, batch.rows + 1))
            lk_batch_add_rows(&batch, &batch, lk_fuzz_below(seed, batch.rows), 1);
        change_cell(&batch, seed);
        header->rows = (uint32_t)batch.rows;
        raw.size = 0;
        lk_columns_encode(&coder, &batch, 0, &raw, &seams);
    }
    lk_batch_free(&batch);
    return is_sound;
}

static void change_chunk(struct chunk *chunk, unsigned *seed)
{
    struct lk_chunk_header *header = &chunk->header;
    size_t choice = lk_fuzz_below(seed, 16);
    raw.size = seams.size = packed.size = 0;
    if (choice == 0 || header->raw_size > MAX_RAW || !lk_buffer_room(&raw, header->raw_size + GROWTH) ||
        !lk_decompress(&compressor, header->codec, chunk->stored, header->stored_size, raw.bytes, header->raw_size)) {
        uint32_t size = header->stored_size;
        LLVMFuzzerMutate((uint8_t *)header, sizeof *header, sizeof *header);
        header->stored_size = size;
        return;
    }
    raw.size = header->raw_size;
    if (choice < 4 || !change_rows(header, seed))
        raw.size = LLVMFuzzerMutate(raw.bytes, raw.size, raw.size + GROWTH);
    lk_compress(&compressor, header->codec, &raw, &seams, &packed);
    chunk->stored = packed.bytes;
    header->stored_size = (uint32_t)packed.size;
    header->raw_size = (uint32_t)raw.size;
}

static void put_chunk(struct chunk chunk, struct lekha_batch *index)
{
    chunk.header.sequence = (uint32_t)index->rows;
    chunk.header.checksum = lk_checksum(chunk.stored, chunk.header.stored_size);
    lk_batch_add_row(index, &(struct lk_chunks_row){(int64_t)out.size, LK_CHUNK_HEADER_SIZE + chunk.header.stored_size,
                                                    chunk.header.table, chunk.header.rows});
    lk_chunk_header_put(&chunk.header, lk_buffer_add(&out, NULL, LK_CHUNK_HEADER_SIZE));
    lk_buffer_add(&out, chunk.stored, chunk.header.stored_size);
}

static void join(const uint8_t *file_header, size_t left_out)
{
    struct lekha_batch index = {.table = LK_TABLE(chunks)};
    out.size = raw.size = 0;
    lk_buffer_add(&out, file_header, LK_FILE_HEADER_SIZE);
    for (size_t i = 0; i < LK_ITEM_COUNT(chunks, struct chunk); i++)
        if (i != left_out)
            put_chunk(LK_ITEMS(chunks, struct chunk)[i], &index);
    struct lk_trailer trailer = {out.size, (uint32_t)index.rows};
    lk_columns_encode(&coder, &index, 0, &raw, &seams);
    struct lk_chunk_header header = {
        .table = index.table->id, .rows = trailer.chunks, .stored_size = raw.size, .raw_size = raw.size};
    put_chunk((struct chunk){header, raw.bytes}, &index);
    lk_trailer_put(&trailer, lk_buffer_add(&out, NULL, LK_TRAILER_SIZE));
    lk_batch_free(&index);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t most, unsigned seed)
{
    size_t count = split(data, size), choice = lk_fuzz_below(&seed, 32);
    if (!count || choice == 0)
        return LLVMFuzzerMutate(data, size, most);
    size_t chosen = lk_fuzz_below(&seed, count);
    change_chunk(&LK_ITEMS(chunks, struct chunk)[chosen], &seed);
    join(data, choice == 1 ? chosen : count);
    if (out.size > most)
        return size;
    memcpy(data, out.bytes, out.size);
    return out.size;
}

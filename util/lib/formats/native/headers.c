#include "formats/native/headers.h"

#include <string.h>
#include <zlib.h>

enum { CHECKSUM_SIZE = 4 };

static void put(uint8_t *out, uint64_t value, int size)
{
    for (int i = 0; i < size; i++)
        out[i] = (uint8_t)(value >> 8 * i);
}

static uint64_t get(const uint8_t *in, int size)
{
    uint64_t value = 0;
    for (int i = 0; i < size; i++)
        value |= (uint64_t)in[i] << 8 * i;
    return value;
}

uint32_t lk_checksum(const void *bytes, size_t size)
{
    return (uint32_t)crc32_z(0, bytes, size);
}

/* Each part begins with its magic and ends with a checksum of all before it. */
static void add_magic_and_checksum(uint8_t *part, const char *magic, size_t size)
{
    memcpy(part, magic, LK_MAGIC_SIZE);
    put(part + size - CHECKSUM_SIZE, lk_checksum(part, size - CHECKSUM_SIZE), CHECKSUM_SIZE);
}

static bool is_intact(const uint8_t *part, const char *magic, size_t size)
{
    return memcmp(part, magic, LK_MAGIC_SIZE) == 0 &&
           get(part + size - CHECKSUM_SIZE, CHECKSUM_SIZE) == lk_checksum(part, size - CHECKSUM_SIZE);
}

void lk_file_header_put(const struct lk_file_header *header, uint8_t out[LK_FILE_HEADER_SIZE])
{
    put(out + 8, header->major, 2);
    put(out + 10, header->minor, 2);
    put(out + 12, header->codec, 4);
    put(out + 16, header->ticks_per_second, 8);
    put(out + 24, 0, 4);
    add_magic_and_checksum(out, LK_FILE_MAGIC, LK_FILE_HEADER_SIZE);
}

bool lk_file_header_get(const uint8_t in[LK_FILE_HEADER_SIZE], struct lk_file_header *header)
{
    *header = (struct lk_file_header){get(in + 8, 2), get(in + 10, 2), get(in + 12, 1), get(in + 16, 8)};
    return is_intact(in, LK_FILE_MAGIC, LK_FILE_HEADER_SIZE);
}

void lk_chunk_header_put(const struct lk_chunk_header *header, uint8_t out[LK_CHUNK_HEADER_SIZE])
{
    put(out + 8, header->table, 2);
    put(out + 10, header->table_version, 2);
    put(out + 12, header->codec, 4);
    put(out + 16, header->sequence, 4);
    put(out + 20, header->rows, 4);
    put(out + 24, header->stored_size, 4);
    put(out + 28, header->raw_size, 4);
    put(out + 32, header->checksum, 4);
    add_magic_and_checksum(out, LK_CHUNK_MAGIC, LK_CHUNK_HEADER_SIZE);
}

bool lk_chunk_header_get(const uint8_t in[LK_CHUNK_HEADER_SIZE], struct lk_chunk_header *header)
{
    *header = (struct lk_chunk_header){get(in + 8, 2),  get(in + 10, 2), get(in + 12, 1), get(in + 16, 4),
                                       get(in + 20, 4), get(in + 24, 4), get(in + 28, 4), get(in + 32, 4)};
    return is_intact(in, LK_CHUNK_MAGIC, LK_CHUNK_HEADER_SIZE);
}

void lk_trailer_put(const struct lk_trailer *trailer, uint8_t out[LK_TRAILER_SIZE])
{
    put(out + 8, trailer->index_at, 8);
    put(out + 16, trailer->chunks, 4);
    add_magic_and_checksum(out, LK_TRAILER_MAGIC, LK_TRAILER_SIZE);
}

bool lk_trailer_get(const uint8_t in[LK_TRAILER_SIZE], struct lk_trailer *trailer)
{
    *trailer = (struct lk_trailer){get(in + 8, 8), get(in + 16, 4)};
    return is_intact(in, LK_TRAILER_MAGIC, LK_TRAILER_SIZE);
}

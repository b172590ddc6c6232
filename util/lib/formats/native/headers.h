/* The fixed parts of a native log: file header, chunk header and trailer. docs/reference/formats.md specifies them. */
#ifndef LK_FORMATS_NATIVE_HEADERS_H
#define LK_FORMATS_NATIVE_HEADERS_H

#include "base/compress.h"

#define LK_FILE_MAGIC "\x89LEKHA\r\n"
#define LK_CHUNK_MAGIC "\xf1LKCHUNK"
#define LK_TRAILER_MAGIC "\xf2LKINDEX"

enum {
    LK_FORMAT_MAJOR = 1,
    LK_FORMAT_MINOR = 0,
    LK_MAGIC_SIZE = 8,
    LK_FILE_HEADER_SIZE = 32,
    LK_CHUNK_HEADER_SIZE = 40,
    LK_TRAILER_SIZE = 24,
    LK_CHUNK_MAX_BYTES = 64 << 20, /* Stored or raw. */
    LK_CHUNK_MAX_ROWS = 1 << 16,
    LK_CHUNK_MAX_CELLS = 1 << 22,
};

struct lk_file_header {
    unsigned major, minor;
    enum lk_codec codec;
    uint64_t ticks_per_second;
};

struct lk_chunk_header {
    unsigned table, table_version;
    enum lk_codec codec;
    uint32_t sequence, rows, stored_size, raw_size, checksum;
};

struct lk_trailer {
    uint64_t index_at;
    uint32_t chunks; /* The number of chunks before the index. */
};

uint32_t lk_checksum(const void *bytes, size_t size);

/* Each `get` returns false if the magic or the checksum is wrong. */
void lk_file_header_put(const struct lk_file_header *header, uint8_t out[LK_FILE_HEADER_SIZE]);
bool lk_file_header_get(const uint8_t in[LK_FILE_HEADER_SIZE], struct lk_file_header *header);
void lk_chunk_header_put(const struct lk_chunk_header *header, uint8_t out[LK_CHUNK_HEADER_SIZE]);
bool lk_chunk_header_get(const uint8_t in[LK_CHUNK_HEADER_SIZE], struct lk_chunk_header *header);
void lk_trailer_put(const struct lk_trailer *trailer, uint8_t out[LK_TRAILER_SIZE]);
bool lk_trailer_get(const uint8_t in[LK_TRAILER_SIZE], struct lk_trailer *trailer);

#endif

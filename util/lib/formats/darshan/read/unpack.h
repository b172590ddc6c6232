/* Decompresses the streams in a range of a file, one after another. */
#ifndef LK_FORMATS_DARSHAN_READ_UNPACK_H
#define LK_FORMATS_DARSHAN_READ_UNPACK_H

#include "formats/darshan/read/region.h"

#include <bzlib.h>
#include <zlib.h>

struct lk_unpacker {
    struct lekha_log *log;
    enum lk_packing packing;
    enum lekha_status status; /* LEKHA_DAMAGED once a stream has failed. */
    uint64_t at, end;         /* Of what is not yet in `input`. */
    uint64_t raw_size;        /* Bytes put out. */
    struct lk_extent intact;  /* The streams that have ended well. */

    bool is_quick;
    struct libdeflate_decompressor *inflater;
    struct lk_buffer ahead; /* The stored bytes from `ahead_at`. */
    uint64_t ahead_at;

    bool is_in_stream, has_zlib;
    z_stream zlib;
    bz_stream bzip2;
    size_t input_used, input_size;
    uint8_t input[1 << 16];
};

/* NULL if memory ran out. */
struct lk_unpacker *lk_unpacker_open(struct lekha_log *log, enum lk_packing packing, uint64_t at, uint64_t size);

/* Returns how many bytes it put out: fewer than `size` only at the end or on failure. */
size_t lk_unpack(struct lk_unpacker *unpacker, uint8_t *raw, size_t size);

/*
 * The quick way, while `is_quick` is set: puts out whole streams, until they make `least` bytes. A stream that is
 * damaged or does not fit clears `is_quick`, and is left to lk_unpack with all that follow it.
 */
size_t lk_unpack_whole(struct lk_unpacker *unpacker, uint8_t *raw, size_t least, size_t most);

static inline bool lk_unpacker_is_done(const struct lk_unpacker *unpacker)
{
    return unpacker->at == unpacker->end && unpacker->input_used == unpacker->input_size && !unpacker->is_in_stream;
}

/* Unpacks zlib streams that lie in memory. Returns their size, or 0 unless all are intact and fit. */
size_t lk_unpack_all(const uint8_t *stored, size_t size, uint8_t *raw, size_t room);

/* Whether a stream could begin with these LK_STREAM_MARK_SIZE bytes. */
enum { LK_STREAM_MARK_SIZE = 3 };
bool lk_stream_may_begin(enum lk_packing packing, const uint8_t *bytes);

void lk_unpacker_close(struct lk_unpacker *unpacker);

#endif

#include "read/darshan/unpack.h"

#include "containers/pages.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#ifdef LK_HAS_LIBDEFLATE
#include <libdeflate.h>
#endif

/* A small region is not worth a huge page. */
enum { GZIP_FRAMING = 16, LEAST_FOR_HUGE_PAGES = 32 << 10 };

struct lk_unpacker *lk_unpacker_open(struct lekha_log *log, enum lk_packing packing, uint64_t at, uint64_t size)
{
    struct lk_unpacker *unpacker = malloc(sizeof *unpacker);
    if (!unpacker)
        return NULL;
    memset(unpacker, 0, offsetof(struct lk_unpacker, input));
    unpacker->log = log;
    unpacker->packing = packing;
    unpacker->at = unpacker->intact.at = at;
    unpacker->end = at + size;
    return unpacker;
}

static bool begin_stream(struct lk_unpacker *unpacker)
{
    if (unpacker->packing == LK_PACKED_BZIP2)
        return BZ2_bzDecompressInit(&unpacker->bzip2, 0, 0) == BZ_OK;
    if (unpacker->has_zlib)
        return inflateReset(&unpacker->zlib) == Z_OK;
    int bits = MAX_WBITS + (unpacker->packing == LK_PACKED_GZIP ? GZIP_FRAMING : 0);
    return unpacker->has_zlib = inflateInit2(&unpacker->zlib, bits) == Z_OK;
}

static void end_stream(struct lk_unpacker *unpacker)
{
    if (unpacker->is_in_stream && unpacker->packing == LK_PACKED_BZIP2)
        BZ2_bzDecompressEnd(&unpacker->bzip2);
    unpacker->is_in_stream = false;
}

static void mark_intact(struct lk_unpacker *unpacker)
{
    unpacker->intact.size = unpacker->at - (unpacker->input_size - unpacker->input_used) - unpacker->intact.at;
    unpacker->intact.raw_size = unpacker->raw_size;
}

enum step { STEP_MORE, STEP_END, STEP_BAD, STEP_NO_MEMORY };

/* Both lower the two sizes by what they used. */
static enum step step_zlib(z_stream *stream, uint8_t *in, unsigned *in_size, uint8_t *out, unsigned *out_size)
{
    stream->next_in = in;
    stream->avail_in = *in_size;
    stream->next_out = out;
    stream->avail_out = *out_size;
    int result = inflate(stream, Z_NO_FLUSH);
    *in_size = stream->avail_in;
    *out_size = stream->avail_out;
    return result == Z_OK           ? STEP_MORE
           : result == Z_STREAM_END ? STEP_END
           : result == Z_MEM_ERROR  ? STEP_NO_MEMORY
                                    : STEP_BAD;
}

static enum step step_bzip2(bz_stream *stream, uint8_t *in, unsigned *in_size, uint8_t *out, unsigned *out_size)
{
    stream->next_in = (char *)in;
    stream->avail_in = *in_size;
    stream->next_out = (char *)out;
    stream->avail_out = *out_size;
    int result = BZ2_bzDecompress(stream);
    bool moved = *in_size != stream->avail_in || *out_size != stream->avail_out;
    *in_size = stream->avail_in;
    *out_size = stream->avail_out;
    return result == BZ_OK && moved  ? STEP_MORE
           : result == BZ_STREAM_END ? STEP_END
           : result == BZ_MEM_ERROR  ? STEP_NO_MEMORY
                                     : STEP_BAD;
}

static size_t step(struct lk_unpacker *unpacker, uint8_t *raw, size_t size)
{
    uint8_t *in = unpacker->input + unpacker->input_used;
    unsigned room = (unsigned)MIN(size, UINT_MAX), out_left = room;
    unsigned in_left = (unsigned)(unpacker->input_size - unpacker->input_used);
    enum step result = STEP_NO_MEMORY;
    if (unpacker->is_in_stream || (unpacker->is_in_stream = begin_stream(unpacker)))
        result = unpacker->packing == LK_PACKED_BZIP2 ? step_bzip2(&unpacker->bzip2, in, &in_left, raw, &out_left)
                                                      : step_zlib(&unpacker->zlib, in, &in_left, raw, &out_left);
    unpacker->input_used = unpacker->input_size - in_left;
    unpacker->raw_size += room - out_left;
    if (result == STEP_END) {
        end_stream(unpacker);
        mark_intact(unpacker);
    } else if (result != STEP_MORE) {
        unpacker->status = result == STEP_BAD ? LEKHA_DAMAGED : lk_no_memory(&unpacker->log->error);
    }
    return room - out_left;
}

static size_t load(struct lk_unpacker *unpacker, uint8_t *bytes, size_t size)
{
    size = (size_t)MIN(size, unpacker->end - unpacker->at);
    unpacker->status = lk_read_at(unpacker->log, unpacker->at, bytes, size);
    size = unpacker->status == LEKHA_OK ? size : 0;
    unpacker->at += size;
    return size;
}

size_t lk_unpack(struct lk_unpacker *unpacker, uint8_t *raw, size_t size)
{
    size_t done = 0;
    if (unpacker->packing == LK_PACKED_NOT && unpacker->status == LEKHA_OK) {
        unpacker->raw_size += done = load(unpacker, raw, size);
        mark_intact(unpacker);
        return done;
    }
    while (done < size && unpacker->status == LEKHA_OK) {
        bool has_input = unpacker->input_used < unpacker->input_size;
        if (!has_input && unpacker->at < unpacker->end) {
            unpacker->input_size = load(unpacker, unpacker->input, sizeof unpacker->input);
            unpacker->input_used = 0;
        } else if (has_input || unpacker->is_in_stream) {
            done += step(unpacker, raw + done, size - done);
        } else {
            break;
        }
    }
    return done;
}

#ifdef LK_HAS_LIBDEFLATE
static bool inflate_streams(enum lk_packing packing, const uint8_t *stored, size_t size, struct lk_buffer *raw)
{
    struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
    size_t done = 0, taken, given;
    while (inflater && done < size &&
           (packing == LK_PACKED_GZIP ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
               inflater, stored + done, size - done, raw->bytes + raw->size, raw->capacity - raw->size, &taken,
               &given) == LIBDEFLATE_SUCCESS) {
        done += taken;
        raw->size += given;
    }
    libdeflate_free_decompressor(inflater);
    return done == size;
}
#else
#define inflate_streams(packing, stored, size, raw) false
#endif

bool lk_unpack_whole(struct lk_unpacker *unpacker, struct lk_buffer *raw, size_t most)
{
    uint64_t size = unpacker->end - unpacker->at;
    if ((unpacker->packing != LK_PACKED_ZLIB && unpacker->packing != LK_PACKED_GZIP) || !size || size > most / 2)
        return false;
    uint8_t *stored = malloc(size);
    *raw = (struct lk_buffer){size < LEAST_FOR_HUGE_PAGES ? malloc(most) : lk_alloc_huge(most), .capacity = most};
    bool is_whole = stored && raw->bytes && lk_read_at(unpacker->log, unpacker->at, stored, size) == LEKHA_OK &&
                    inflate_streams(unpacker->packing, stored, size, raw);
    free(stored);
    if (!is_whole) {
        lk_buffer_free(raw);
        return false;
    }
    unpacker->at = unpacker->end;
    unpacker->raw_size = raw->size;
    mark_intact(unpacker);
    raw->capacity = raw->size + 1;
    uint8_t *trimmed = realloc(raw->bytes, raw->capacity);
    raw->bytes = trimmed ?: raw->bytes;
    return true;
}

bool lk_stream_may_begin(enum lk_packing packing, const uint8_t *bytes)
{
    if (packing == LK_PACKED_ZLIB)
        return bytes[0] == 0x78 && (bytes[0] << 8 | bytes[1]) % 31 == 0;
    return memcmp(bytes, packing == LK_PACKED_GZIP ? "\x1f\x8b\x08" : "BZh", LK_STREAM_MARK_SIZE) == 0;
}

void lk_unpacker_close(struct lk_unpacker *unpacker)
{
    if (!unpacker)
        return;
    end_stream(unpacker);
    if (unpacker->has_zlib)
        inflateEnd(&unpacker->zlib);
    free(unpacker);
}

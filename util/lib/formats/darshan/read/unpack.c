#include "formats/darshan/read/unpack.h"

#include "model/limits.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#ifdef LK_HAS_LIBDEFLATE
#include <libdeflate.h>
#endif

enum { GZIP_FRAMING = 16, MAX_AHEAD = 4 << 20 };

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
    uint64_t used = unpacker->at - in_left - unpacker->intact.at;
    if (unpacker->status == LEKHA_OK && unpacker->raw_size > LK_UNPACKED_FIXED + LK_UNPACKED_MULTIPLE * used)
        unpacker->status = lk_fail(&unpacker->log->error, LEKHA_TOO_LARGE,
                                   "expands to over 64 MiB plus 10,000 times its size, the limit for a Darshan log");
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
/* The last one freed waits here, as making one takes a good part of the time of a small stream. */
static struct libdeflate_decompressor *_Atomic spare_inflater;

static struct libdeflate_decompressor *new_inflater(void)
{
    return atomic_exchange(&spare_inflater, NULL) ?: libdeflate_alloc_decompressor();
}

static void free_inflater(struct libdeflate_decompressor *inflater)
{
    if (inflater)
        libdeflate_free_decompressor(atomic_exchange(&spare_inflater, inflater));
}

/* Holds at least half of MAX_AHEAD from the next stream on, or all that is left. */
static bool read_ahead(struct lk_unpacker *unpacker)
{
    struct lk_buffer *ahead = &unpacker->ahead;
    uint64_t held_end = unpacker->ahead_at + ahead->size;
    if (ahead->size && (held_end == unpacker->end || held_end - unpacker->at >= MAX_AHEAD / 2))
        return true;
    size_t size = (size_t)MIN(MAX_AHEAD, unpacker->end - unpacker->at);
    unpacker->ahead_at = unpacker->at;
    ahead->size = 0;
    if (!lk_buffer_room(ahead, size) || lk_read_at(unpacker->log, unpacker->at, ahead->bytes, size) != LEKHA_OK)
        return false;
    ahead->size = size;
    return true;
}

static bool inflate_stream(struct lk_unpacker *unpacker, uint8_t *raw, size_t room, size_t *given)
{
    if (!(unpacker->inflater = unpacker->inflater ?: new_inflater()) || !read_ahead(unpacker))
        return false;
    size_t used = (size_t)(unpacker->at - unpacker->ahead_at), taken;
    if ((unpacker->packing == LK_PACKED_GZIP ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
            unpacker->inflater, unpacker->ahead.bytes + used, unpacker->ahead.size - used, raw, room, &taken, given) !=
        LIBDEFLATE_SUCCESS)
        return false;
    unpacker->at += taken;
    return true;
}

size_t lk_unpack_all(const uint8_t *stored, size_t size, uint8_t *raw, size_t room)
{
    struct libdeflate_decompressor *inflater = new_inflater();
    size_t used = 0, done = 0;
    for (size_t taken, given; inflater && used < size; used += taken, done += given)
        if (libdeflate_zlib_decompress_ex(inflater, stored + used, size - used, raw + done, room - done, &taken,
                                          &given) != LIBDEFLATE_SUCCESS)
            break;
    free_inflater(inflater);
    return used == size ? done : 0;
}
#else
size_t lk_unpack_all(const uint8_t *stored, size_t size, uint8_t *raw, size_t room)
{
    size_t used = 0, done = 0;
    while (used < size) {
        uLong taken = size - used, given = room - done;
        if (uncompress2(raw + done, &given, stored + used, &taken) != Z_OK || done == room)
            return 0;
        used += taken;
        done += given;
    }
    return done;
}

#define inflate_stream(unpacker, raw, room, given) ((void)(raw), (void)(room), false)
#define free_inflater(inflater) (void)(inflater)
#endif

size_t lk_unpack_whole(struct lk_unpacker *unpacker, uint8_t *raw, size_t least, size_t most)
{
    size_t done = 0, given = 0;
    while (done < least && unpacker->at < unpacker->end &&
           (unpacker->is_quick = inflate_stream(unpacker, raw + done, most - done, &given))) {
        done += given;
        unpacker->raw_size += given;
        mark_intact(unpacker);
    }
    return done;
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
    free_inflater(unpacker->inflater);
    lk_buffer_free(&unpacker->ahead);
    free(unpacker);
}

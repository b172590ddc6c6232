/*
 * All decompression of Darshan logs happens in refill(). libdeflate is several times as fast as zlib, but needs a whole
 * stream in memory. From the first stream that it rejects, as too large or as damaged, zlib continues in small steps.
 */
#include "formats/darshan/read/cursor.h"

#include "base/pages.h"

#include <string.h>

#ifdef LK_HAS_LIBDEFLATE
#include <libdeflate.h>
#endif

enum {
    MIN_STEP = 4 << 10,
    MAX_STEP = 128 << 10,
    STREAMING_INPUT = 64 << 10,
    WHOLE_STREAM_INPUT = 4 << 20,
    MAX_WHOLE_STREAM = 12 << 20,
    GZIP_FRAMING = 16, /* Added to zlib's window bits. */
};

void lk_darshan_cursor_open(struct lk_darshan_cursor *cursor, struct lekha_log *log, enum lk_darshan_codec codec,
                            struct lk_stream_range range)
{
    *cursor = (struct lk_darshan_cursor){log, .left = range.raw_size, .codec = codec, .end = range.at + range.size};
    cursor->at = cursor->input_at = cursor->intact.at = range.at;
    cursor->is_streaming = codec != LK_DARSHAN_ZLIB && codec != LK_DARSHAN_GZIP;
}

/* Records the outcome of a step, and returns whether reading can continue. */
static bool succeeds(struct lk_darshan_cursor *cursor, enum lekha_status status)
{
    if (status == LEKHA_DAMAGED)
        cursor->is_damaged = true;
    else if (status != LEKHA_OK)
        cursor->status = status == LEKHA_NO_MEMORY ? lk_no_memory(&cursor->log->error) : status;
    return status == LEKHA_OK;
}

static size_t input_left(const struct lk_darshan_cursor *cursor)
{
    return (size_t)(cursor->input_at + cursor->input.size - cursor->at);
}

/* Reads more of the file when the input buffer is empty, or may be too short for the next whole stream. */
static bool load_input(struct lk_darshan_cursor *cursor)
{
    uint64_t remaining = cursor->end - cursor->at;
    if (input_left(cursor) >= MIN(cursor->is_streaming ? 1 : WHOLE_STREAM_INPUT / 2, remaining))
        return true;
    cursor->input_at = cursor->at;
    cursor->input.size = 0;
    size_t size = (size_t)MIN(cursor->is_streaming ? STREAMING_INPUT : WHOLE_STREAM_INPUT, remaining);
    uint8_t *bytes = lk_buffer_room(&cursor->input, size);
    cursor->input.size = size;
    return succeeds(cursor, bytes ? lk_read_at(cursor->log, cursor->at, bytes, size) : LEKHA_NO_MEMORY);
}

/* One call of a decompressor. `in_size` and `out_size` are the bytes that it may use, and afterwards those it used. */
struct step {
    uint8_t *in, *out;
    size_t in_size, out_size;
};

/* Returns false, and leaves `step` alone, unless the next stream is intact and fits in both buffers. */
static bool decompress_whole(struct lk_darshan_cursor *cursor, struct step *step)
{
#ifdef LK_HAS_LIBDEFLATE
    size_t taken, given, capacity = MIN(MAX_WHOLE_STREAM, cursor->window.capacity - cursor->window.size);
    cursor->libdeflate = cursor->libdeflate ?: libdeflate_alloc_decompressor();
    if (cursor->libdeflate &&
        (cursor->codec == LK_DARSHAN_GZIP ? libdeflate_gzip_decompress_ex : libdeflate_zlib_decompress_ex)(
            cursor->libdeflate, step->in, step->in_size, step->out, capacity, &taken, &given) == LIBDEFLATE_SUCCESS) {
        step->in_size = taken;
        step->out_size = given;
        return true;
    }
#endif
    (void)step;
    cursor->is_streaming = true;
    return false;
}

static void end_stream(struct lk_darshan_cursor *cursor)
{
    if (cursor->is_in_stream && cursor->codec == LK_DARSHAN_BZIP2)
        BZ2_bzDecompressEnd(&cursor->bzip2);
    else if (cursor->is_in_stream)
        inflateEnd(&cursor->zlib);
    cursor->is_in_stream = false;
}

static enum lekha_status step_zlib(struct lk_darshan_cursor *cursor, struct step *step)
{
    z_stream *stream = &cursor->zlib;
    int bits = MAX_WBITS + (cursor->codec == LK_DARSHAN_GZIP ? GZIP_FRAMING : 0);
    cursor->is_in_stream = cursor->is_in_stream || inflateInit2(stream, bits) == Z_OK;
    stream->next_in = step->in, stream->avail_in = (unsigned)step->in_size;
    stream->next_out = step->out, stream->avail_out = (unsigned)step->out_size;
    int result = cursor->is_in_stream ? inflate(stream, Z_NO_FLUSH) : Z_MEM_ERROR;
    step->in_size -= stream->avail_in;
    step->out_size -= stream->avail_out;
    if (result == Z_STREAM_END)
        end_stream(cursor);
    return result == Z_OK || result == Z_STREAM_END ? LEKHA_OK
           : result == Z_MEM_ERROR                  ? LEKHA_NO_MEMORY
                                                    : LEKHA_DAMAGED;
}

static enum lekha_status step_bzip2(struct lk_darshan_cursor *cursor, struct step *step)
{
    bz_stream *stream = &cursor->bzip2;
    cursor->is_in_stream = cursor->is_in_stream || BZ2_bzDecompressInit(stream, 0, 0) == BZ_OK;
    stream->next_in = (char *)step->in, stream->avail_in = (unsigned)step->in_size;
    stream->next_out = (char *)step->out, stream->avail_out = (unsigned)step->out_size;
    int result = cursor->is_in_stream ? BZ2_bzDecompress(stream) : BZ_MEM_ERROR;
    step->in_size -= stream->avail_in;
    step->out_size -= stream->avail_out;
    if (result == BZ_STREAM_END)
        end_stream(cursor);
    bool has_advanced = result == BZ_STREAM_END || (result == BZ_OK && (step->in_size || step->out_size));
    return has_advanced ? LEKHA_OK : result == BZ_MEM_ERROR ? LEKHA_NO_MEMORY : LEKHA_DAMAGED;
}

/* Address space is reserved for a whole stream; only the pages that get filled cost anything. */
static void reserve_window(struct lk_darshan_cursor *cursor)
{
    enum { TINY_RANGE = 2 << 10, TINY_WINDOW = 32 << 10, MIN_RANGE_FOR_HUGE_PAGES = 32 << 10 };
    uint64_t stored = cursor->end - cursor->at;
    size_t capacity = stored < TINY_RANGE ? TINY_WINDOW : LK_DARSHAN_MAX_CACHED + MAX_WHOLE_STREAM;
    cursor->window.bytes = stored < MIN_RANGE_FOR_HUGE_PAGES ? malloc(capacity) : lk_alloc_huge(capacity);
    cursor->window.capacity = cursor->window.bytes ? capacity : 0;
}

/* Returns room for `size` bytes directly after the available ones; NULL if memory ran out. */
static uint8_t *extend_window(struct lk_darshan_cursor *cursor, size_t size)
{
    struct lk_buffer *window = &cursor->window;
    if (!window->bytes && !cursor->is_streaming)
        reserve_window(cursor);
    cursor->keeps_all &= window->size < LK_DARSHAN_MAX_CACHED;
    if (!cursor->keeps_all && window->size > cursor->available) {
        memmove(window->bytes, cursor->next, cursor->available);
        window->size = cursor->available;
    }
    uint8_t *end = lk_buffer_room(window, size);
    if (succeeds(cursor, end ? LEKHA_OK : LEKHA_NO_MEMORY))
        cursor->next = end - cursor->available;
    return end;
}

/* Decompresses one stream, or a part of one. Returns false if nothing was left to do. */
static bool refill(struct lk_darshan_cursor *cursor)
{
    if (!cursor->left || cursor->status || cursor->is_damaged || (cursor->at == cursor->end && !cursor->is_in_stream))
        return false;
    /* Most ranges are small, so steps start small. */
    struct step step = {.out_size = (size_t)MIN(MIN(MAX_STEP, MIN_STEP + cursor->raw_size), cursor->left)};
    if (!load_input(cursor) || !(step.out = extend_window(cursor, step.out_size)))
        return false;
    step.in = cursor->input.bytes + (cursor->at - cursor->input_at);
    step.in_size = input_left(cursor);
    if (cursor->codec == LK_DARSHAN_PLAIN)
        memcpy(step.out, step.in, step.in_size = step.out_size = MIN(step.in_size, step.out_size));
    else if (cursor->is_streaming || !decompress_whole(cursor, &step))
        succeeds(cursor, (cursor->codec == LK_DARSHAN_BZIP2 ? step_bzip2 : step_zlib)(cursor, &step));

    size_t delivered = (size_t)MIN(step.out_size, cursor->left);
    cursor->at += step.in_size;
    cursor->raw_size += step.out_size;
    cursor->window.size += delivered;
    cursor->available += delivered;
    cursor->left -= delivered;
    uint64_t consumed = cursor->at - cursor->intact.at;
    if (!cursor->is_in_stream)
        cursor->intact = (struct lk_stream_range){cursor->intact.at, consumed, cursor->raw_size};
    if (!cursor->is_damaged && cursor->raw_size > LK_UNPACKED_FIXED + LK_UNPACKED_MULTIPLE * consumed)
        cursor->status = lk_fail(&cursor->log->error, LEKHA_TOO_LARGE,
                                 "expands to over 64 MiB plus 10,000 times its size, the limit for a Darshan log");
    return true;
}

bool lk_darshan_need(struct lk_darshan_cursor *cursor, size_t size)
{
    while (cursor->available < size)
        if (!refill(cursor))
            return false;
    return true;
}

const uint8_t *lk_darshan_take(struct lk_darshan_cursor *cursor, size_t size)
{
    if (!lk_darshan_need(cursor, size))
        return NULL;
    cursor->next += size;
    cursor->available -= size;
    return cursor->next - size;
}

bool lk_darshan_skip(struct lk_darshan_cursor *cursor, uint64_t size)
{
    while (size && lk_darshan_need(cursor, 1)) {
        size_t part = (size_t)MIN(size, cursor->available);
        lk_darshan_take(cursor, part);
        size -= part;
    }
    return !size;
}

enum lekha_status lk_darshan_cursor_close(struct lk_darshan_cursor *cursor)
{
    enum lekha_status status = cursor->status;
    end_stream(cursor);
#ifdef LK_HAS_LIBDEFLATE
    if (cursor->libdeflate)
        libdeflate_free_decompressor(cursor->libdeflate);
#endif
    lk_buffer_free(&cursor->input);
    lk_buffer_free(&cursor->window);
    *cursor = (struct lk_darshan_cursor){0};
    return status;
}

bool lk_stream_may_begin(enum lk_darshan_codec codec, const uint8_t *bytes)
{
    if (codec == LK_DARSHAN_ZLIB)
        return bytes[0] == 0x78 && (bytes[0] << 8 | bytes[1]) % 31 == 0;
    return memcmp(bytes, codec == LK_DARSHAN_GZIP ? "\x1f\x8b\x08" : "BZh", LK_STREAM_MAGIC_SIZE) == 0;
}

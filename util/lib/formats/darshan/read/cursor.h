/* Reads a range of a file that holds compressed streams back to back, as one sequence of decompressed bytes. */
#ifndef LK_FORMATS_DARSHAN_READ_CURSOR_H
#define LK_FORMATS_DARSHAN_READ_CURSOR_H

#include "model/log.h"

#include <bzlib.h>
#include <zlib.h>

/* The first three are the codes in the header of a 3.x log. */
enum lk_darshan_codec { LK_DARSHAN_ZLIB, LK_DARSHAN_BZIP2, LK_DARSHAN_PLAIN, LK_DARSHAN_GZIP };

enum { LK_DARSHAN_MAX_CACHED = 12 << 20, LK_STREAM_MAGIC_SIZE = 3 };

/* Adjacent streams. */
struct lk_stream_range {
    uint64_t at, size; /* In the file. */
    uint64_t raw_size; /* The decompressed bytes to deliver; UINT64_MAX for all. */
};

/* It must not be moved once it has been read from. One with only the first three fields set reads from memory. */
struct lk_darshan_cursor {
    struct lekha_log *log;
    const uint8_t *next; /* The first of `available` decompressed bytes. */
    size_t available;
    uint64_t left;                 /* Bytes to deliver after those. */
    enum lekha_status status;      /* Never LEKHA_DAMAGED: a damaged stream just ends the bytes. */
    struct lk_stream_range intact; /* The streams that have passed their checksums so far. */

    /* Callers may set these before the first read. */
    bool keeps_all;    /* `window` keeps all output. Cleared once that exceeds LK_DARSHAN_MAX_CACHED. */
    bool is_streaming; /* Decompress in small steps, and not a whole stream at a time. */

    enum lk_darshan_codec codec;
    uint64_t at, end;  /* The stored bytes that are not yet consumed. */
    uint64_t input_at; /* Where `input` begins in the file. */
    uint64_t raw_size; /* Bytes decompressed so far. */
    struct lk_buffer input, window;
    bool is_in_stream, is_damaged;
    struct libdeflate_decompressor *libdeflate;
    z_stream zlib;
    bz_stream bzip2;
};

void lk_darshan_cursor_open(struct lk_darshan_cursor *cursor, struct lekha_log *log, enum lk_darshan_codec codec,
                            struct lk_stream_range range);

/* Makes `size` bytes available at cursor->next. Returns false if fewer are left; those are then all available. */
bool lk_darshan_need(struct lk_darshan_cursor *cursor, size_t size);

/* Consumes `size` bytes and returns them, valid until the cursor is used again; NULL if fewer are left. */
const uint8_t *lk_darshan_take(struct lk_darshan_cursor *cursor, size_t size);

/* Returns false if fewer than `size` bytes were left. */
bool lk_darshan_skip(struct lk_darshan_cursor *cursor, uint64_t size);

/* Returns cursor->status and zeroes the cursor. Accepts a zeroed one. */
enum lekha_status lk_darshan_cursor_close(struct lk_darshan_cursor *cursor);

/* Whether a stream of that codec could begin with these LK_STREAM_MAGIC_SIZE bytes. */
bool lk_stream_may_begin(enum lk_darshan_codec codec, const uint8_t *bytes);

#endif

/* Finding the chunks of a native log, and loading one. */
#ifndef LK_FORMATS_NATIVE_CHUNKS_H
#define LK_FORMATS_NATIVE_CHUNKS_H

#include "base/compress.h"
#include "formats/native/columns.h"
#include "model/log.h"

/* The log's state. A zeroed one is ready. */
struct lk_native_log {
    struct lk_buffer index; /* struct lk_chunks_row */
    struct lk_buffer stored, raw;
    uint64_t expanded; /* The decoded size of all chunks loaded so far, as model/log.h counts it. */
    struct lk_column_coder coder;
    struct lk_compressor compressor;
};

/* Fills the index from the log's own or, if that is damaged, by searching the file. */
enum lekha_status lk_chunks_find(struct lekha_log *log);

/* Fills an empty batch. If the chunk is damaged, notes that, leaves the batch empty and returns LEKHA_OK. */
enum lekha_status lk_chunk_load(struct lekha_log *log, const struct lk_chunks_row *chunk, struct lekha_batch *batch);

/* A hash of an indexed chunk's content, but not of its position; 0 unless the log is held in memory. */
uint64_t lk_chunk_hash(const struct lekha_log *log, const struct lk_chunks_row *chunk);

/* Whether a chunk is found within the first 64 KiB, as in a log that has lost its header. */
bool lk_chunks_begin_early(const struct lekha_log *log);

#endif

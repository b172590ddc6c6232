/* Whole buffers through zlib, bzip2 or zstd. */
#ifndef LK_BASE_COMPRESS_H
#define LK_BASE_COMPRESS_H

#include "base/buffer.h"

/* Chunks store these numbers. */
enum lk_codec { LK_CODEC_NONE, LK_CODEC_ZLIB, LK_CODEC_BZIP2, LK_CODEC_ZSTD, LK_CODEC_COUNT };

/* State that is worth keeping between calls. A zeroed one is ready. */
struct lk_compressor {
    struct ZSTD_CCtx_s *packing;
    struct ZSTD_DCtx_s *unpacking;
};

const char *lk_codec_name(enum lk_codec codec);

/* In any letter case; LK_CODEC_COUNT if there is none of that name. */
enum lk_codec lk_codec_find(const char *name);

/*
 * Appends `raw` to `out` as one compressed stream; false if memory ran out. `boundaries` lists rising offsets (size_t)
 * at which the statistics of the bytes change.
 */
bool lk_compress(struct lk_compressor *compressor, enum lk_codec codec, const struct lk_buffer *raw,
                 const struct lk_buffer *boundaries, struct lk_buffer *out);

/* False unless the stream yields exactly `raw_size` bytes. */
bool lk_decompress(struct lk_compressor *compressor, enum lk_codec codec, const void *stored, size_t stored_size,
                   void *raw, size_t raw_size);

void lk_compressor_free(struct lk_compressor *compressor);

#endif

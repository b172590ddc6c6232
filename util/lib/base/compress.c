#include "base/compress.h"

#include <bzlib.h>
#include <stdatomic.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>
#include <zstd.h>

/* Columns are already predicted, so higher levels gain little and cost much. */
enum { ZSTD_LEVEL = 1, ZLIB_LEVEL = 4, BZIP2_BLOCK = 9, SMALLEST_OWN_BLOCK = 2048 };

/* Below this size, zstd's own choice of hash table takes longer to clear than the data to compress. */
enum { SMALL_INPUT = 16 << 10, SMALL_HASH_BITS = 11 };

static const char *const names[LK_CODEC_COUNT] = {"none", "zlib", "bzip2", "zstd"};

/* Making a context takes longer than reading a small log, so the last one freed waits here for the next log. */
static ZSTD_DCtx *_Atomic spare_context;

const char *lk_codec_name(enum lk_codec codec)
{
    return names[codec];
}

enum lk_codec lk_codec_find(const char *name)
{
    enum lk_codec codec = 0;
    while (codec < LK_CODEC_COUNT && strcasecmp(name, names[codec]) != 0)
        codec++;
    return codec;
}

/* Ends a block at each boundary, so that each large column gets an entropy table of its own. Returns 0 on failure. */
static size_t pack_zstd(struct lk_compressor *compressor, const struct lk_buffer *raw,
                        const struct lk_buffer *boundaries, void *space, size_t capacity)
{
    ZSTD_CCtx *context = compressor->packing = compressor->packing ?: ZSTD_createCCtx();
    if (!context)
        return 0;
    ZSTD_CCtx_reset(context, ZSTD_reset_session_only);
    ZSTD_CCtx_setParameter(context, ZSTD_c_compressionLevel, ZSTD_LEVEL);
    ZSTD_CCtx_setParameter(context, ZSTD_c_hashLog, raw->size < SMALL_INPUT ? SMALL_HASH_BITS : 0);
    ZSTD_CCtx_setPledgedSrcSize(context, raw->size);
    ZSTD_outBuffer out = {space, capacity, 0};
    ZSTD_inBuffer in = {raw->bytes, 0, 0};
    for (size_t i = 0; i < LK_ITEM_COUNT(*boundaries, size_t); i++) {
        in.size = LK_ITEMS(*boundaries, size_t)[i];
        if (in.size - in.pos >= SMALLEST_OWN_BLOCK && ZSTD_compressStream2(context, &out, &in, ZSTD_e_flush))
            return 0;
    }
    in.size = raw->size;
    return ZSTD_compressStream2(context, &out, &in, ZSTD_e_end) ? 0 : out.pos;
}

bool lk_compress(struct lk_compressor *compressor, enum lk_codec codec, const struct lk_buffer *raw,
                 const struct lk_buffer *boundaries, struct lk_buffer *out)
{
    size_t capacity = raw->size + raw->size / 32 + 1024, size = 0;
    void *space = lk_buffer_room(out, capacity);
    if (!space)
        return false;
    if (codec == LK_CODEC_NONE)
        return lk_buffer_add(out, raw->bytes, raw->size);
    if (codec == LK_CODEC_ZSTD) {
        size = pack_zstd(compressor, raw, boundaries, space, capacity);
    } else if (codec == LK_CODEC_ZLIB) {
        uLongf done = capacity;
        size = compress2(space, &done, raw->bytes, raw->size, ZLIB_LEVEL) == Z_OK ? done : 0;
    } else {
        unsigned done = (unsigned)capacity;
        int status = BZ2_bzBuffToBuffCompress(space, &done, (char *)raw->bytes, (unsigned)raw->size, BZIP2_BLOCK, 0, 0);
        size = status == BZ_OK ? done : 0;
    }
    out->size += size;
    return size > 0;
}

bool lk_decompress(struct lk_compressor *compressor, enum lk_codec codec, const void *stored, size_t stored_size,
                   void *raw, size_t raw_size)
{
    uLongf zlib_size = raw_size;
    unsigned bzip2_size = (unsigned)raw_size;
    switch (codec) {
    case LK_CODEC_NONE: return stored_size == raw_size && memcpy(raw, stored, raw_size);
    case LK_CODEC_ZLIB: return uncompress(raw, &zlib_size, stored, stored_size) == Z_OK && zlib_size == raw_size;
    case LK_CODEC_BZIP2:
        return BZ2_bzBuffToBuffDecompress(raw, &bzip2_size, (char *)stored, (unsigned)stored_size, 0, 0) == BZ_OK &&
               bzip2_size == raw_size;
    case LK_CODEC_ZSTD:
        compressor->unpacking = compressor->unpacking ?: atomic_exchange(&spare_context, NULL) ?: ZSTD_createDCtx();
        return compressor->unpacking &&
               ZSTD_decompressDCtx(compressor->unpacking, raw, raw_size, stored, stored_size) == raw_size;
    default: return false;
    }
}

void lk_compressor_free(struct lk_compressor *compressor)
{
    ZSTD_freeCCtx(compressor->packing);
    if (compressor->unpacking)
        ZSTD_freeDCtx(atomic_exchange(&spare_context, compressor->unpacking));
    *compressor = (struct lk_compressor){0};
}

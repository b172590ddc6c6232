/* Compresses chunks outside the library, which is faster than its filters. */
#include "export/hdf5/objects.h"

#include <string.h>

#ifdef LK_HAS_LIBDEFLATE
#include <libdeflate.h>
#else
#include <zlib.h>
#endif

static void shuffle(const uint64_t *words, size_t count, uint8_t *restrict planes)
{
    uint64_t varying = 0;
    for (size_t i = 0; i < count; i++)
        varying |= words[i] ^ words[0];
    for (unsigned shift = 0; shift < 64; shift += 8, planes += count) {
        if (!(uint8_t)(varying >> shift))
            memset(planes, (uint8_t)(words[0] >> shift), count);
        else
            for (size_t i = 0; i < count; i++)
                planes[i] = (uint8_t)(words[i] >> shift);
    }
}

/* Returns the compressed size; 0 if memory ran out. */
static size_t deflate_into(struct lk_h5 *h5, const void *bytes, size_t size, void *packed, size_t capacity)
{
#ifdef LK_HAS_LIBDEFLATE
    h5->compressor = h5->compressor ?: libdeflate_alloc_compressor(LK_H5_DEFLATE_LEVEL);
    return h5->compressor ? libdeflate_zlib_compress(h5->compressor, bytes, size, packed, capacity) : 0;
#else
    (void)h5;
    uLongf used = capacity;
    return compress2(packed, &used, bytes, size, LK_H5_DEFLATE_LEVEL) == Z_OK ? used : 0;
#endif
}

void lk_h5_pack(struct lk_h5 *h5, const void *chunk, size_t size, bool holds_numbers)
{
    size_t capacity = size + size / 64 + 1024;
    h5->packed.size = 0;
    uint8_t *planes = lk_buffer_room(&h5->shuffled, size), *packed = lk_buffer_room(&h5->packed, capacity);
    if (!planes || !packed) {
        lk_h5_require(h5, false);
        return;
    }
    if (holds_numbers)
        shuffle(chunk, size / sizeof(uint64_t), planes);
    h5->packed.size = deflate_into(h5, holds_numbers ? planes : chunk, size, packed, capacity);
    lk_h5_require(h5, h5->packed.size > 0);
}

void lk_h5_write_packed(struct lk_h5 *h5, hid_t dataset, const hsize_t *start, const struct lk_buffer *packed)
{
    if (h5->status == LEKHA_OK)
        H5Dwrite_chunk(dataset, H5P_DEFAULT, 0, start, packed->size, packed->bytes);
}

void lk_h5_free_packing(struct lk_h5 *h5)
{
    lk_buffer_free(&h5->shuffled);
    lk_buffer_free(&h5->packed);
#ifdef LK_HAS_LIBDEFLATE
    libdeflate_free_compressor(h5->compressor);
#endif
}

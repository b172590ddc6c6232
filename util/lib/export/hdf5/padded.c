/*
 * Loupe's datasets are contiguous, and so are these unless they are large and mostly padding. Then they are chunked,
 * and a chunk of nothing but padding is never written. Either way, memory holds one band of ranks without padding.
 */
#include "export/hdf5/padded.h"

#include <string.h>
#include <sys/param.h>

enum { SMALL_BYTES = 1 << 20, MAX_PADDING = 4, MIN_TILE_ROWS = 16, MAX_TILE_ROWS = 1024 };

void lk_padded_count(struct lk_padded *padded, hsize_t rank)
{
    padded->latest_rows = rank == padded->latest_rank ? padded->latest_rows + 1 : 1;
    padded->latest_rank = rank;
    padded->widest = MAX(padded->widest, padded->latest_rows);
    padded->rows++;
}

void lk_padded_open(struct lk_h5 *h5, struct lk_padded *padded, hid_t group, const char *name)
{
    hsize_t all_rows = padded->ranks * padded->widest;
    struct lk_h5_shape shape = {3, {padded->ranks, padded->widest, padded->values}, {0}};
    padded->is_sparse = all_rows > MAX(SMALL_BYTES / sizeof(int64_t) / padded->values, MAX_PADDING * padded->rows);
    padded->tile_rows = MIN(padded->widest, MAX_TILE_ROWS);
    if (padded->is_sparse) {
        padded->tile_rows = MIN(padded->tile_rows, MAX(padded->rows / padded->ranks + 1, MIN_TILE_ROWS));
        shape.chunk[0] = MIN(padded->ranks, LK_BAND_RANKS);
        shape.chunk[1] = padded->tile_rows;
        shape.chunk[2] = padded->values;
    }
    padded->dataset = lk_h5_dataset(h5, group, name, H5T_STD_I64LE, &shape);
}

static void write_tile(struct lk_h5 *h5, struct lk_padded *padded, hsize_t first_row)
{
    hsize_t start[] = {padded->band * LK_BAND_RANKS, first_row, 0};
    hsize_t size[] = {MIN(padded->ranks, LK_BAND_RANKS), padded->tile_rows, padded->values};
    if (!padded->is_sparse) {
        size[0] = MIN(size[0], padded->ranks - start[0]);
        size[1] = MIN(size[1], padded->widest - start[1]);
    }
    size_t row_bytes = padded->values * sizeof(int64_t), rank_bytes = size[1] * row_bytes, from = first_row * row_bytes;
    padded->tile.size = 0;
    uint8_t *tile = lk_buffer_add(&padded->tile, NULL, size[0] * rank_bytes);
    if (!lk_h5_require(h5, tile))
        return;
    for (size_t i = 0; i < size[0]; i++)
        if (padded->held[i].size > from)
            memcpy(tile + i * rank_bytes, padded->held[i].bytes + from, MIN(padded->held[i].size - from, rank_bytes));
    if (padded->is_sparse) {
        lk_h5_pack(h5, tile, padded->tile.size, true);
        lk_h5_write_packed(h5, padded->dataset, start, &h5->packed);
    } else {
        lk_h5_write(h5, padded->dataset, H5T_NATIVE_INT64, start, size, tile);
    }
}

/* Writes the bands before number `next`. */
static void advance(struct lk_h5 *h5, struct lk_padded *padded, hsize_t next)
{
    for (; padded->band < next && h5->status == LEKHA_OK; padded->band = padded->is_sparse ? next : padded->band + 1) {
        hsize_t rows = padded->is_sparse ? 0 : padded->widest;
        for (size_t i = 0; i < LK_BAND_RANKS; i++)
            rows = MAX(rows, padded->held[i].size / sizeof(int64_t) / padded->values);
        for (hsize_t row = 0; row < rows; row += padded->tile_rows)
            write_tile(h5, padded, row);
        for (size_t i = 0; i < LK_BAND_RANKS; i++)
            padded->held[i].size = 0;
    }
}

void lk_padded_add(struct lk_h5 *h5, struct lk_padded *padded, hsize_t rank, const int64_t *values)
{
    advance(h5, padded, rank / LK_BAND_RANKS);
    lk_h5_require(h5, lk_buffer_add(&padded->held[rank % LK_BAND_RANKS], values, padded->values * sizeof *values));
}

void lk_padded_close(struct lk_h5 *h5, struct lk_padded *padded)
{
    advance(h5, padded, howmany(padded->ranks, LK_BAND_RANKS));
    lk_h5_close(padded->dataset);
    for (size_t i = 0; i < LK_BAND_RANKS; i++)
        lk_buffer_free(&padded->held[i]);
    lk_buffer_free(&padded->tile);
}

/* A batch as the payload of a chunk, before compression. docs/reference/formats.md specifies the bytes. */
#ifndef LK_FORMATS_NATIVE_COLUMNS_H
#define LK_FORMATS_NATIVE_COLUMNS_H

#include "base/buffer.h"
#include "model/batch.h"

/* Payloads store the numbers of these two. */
enum lk_encoding { LK_CONSTANT, LK_INTEGERS, LK_DICTIONARY, LK_PLANES, LK_STRINGS };
enum lk_predictor { LK_FROM_ZERO, LK_FROM_ROW_ABOVE, LK_FROM_COLUMN_BEFORE, LK_FROM_SAME_KEY, LK_PREDICTOR_COUNT };

/*
 * What a column may be predicted from, in encoding and decoding alike: the integers of the last LK_INTEGERS column and
 * the entry numbers of the first LK_DICTIONARY one. A zeroed one is ready, and can be used for one chunk after another.
 */
struct lk_column_coder {
    struct lk_buffer integers, integers_before, keys, latest_of_key; /* uint64_t each. */
    struct lk_buffer skipped; /* struct lk_cursor: columns of integers that the decoder has stepped over. */
    bool has_integers_before;
    bool samples_few_rows; /* Chooses predictors by a few rows, as suits a scratch file. */
    size_t key_count;      /* 0 until there is a dictionary. */
};

/*
 * Appends the payload to `out`, and the offset at which each column ends (size_t) to `column_ends`; false if memory ran
 * out. Reals that are multiples of 1 / ticks_per_second are stored as integers. Nothing is ever rounded.
 */
bool lk_columns_encode(struct lk_column_coder *coder, const struct lekha_batch *batch, uint64_t ticks_per_second,
                       struct lk_buffer *out, struct lk_buffer *column_ends);

/*
 * Fills the needed columns of an empty batch with `rows` rows. For a malformed payload it returns LEKHA_DAMAGED and
 * leaves the batch empty.
 */
enum lekha_status lk_columns_decode(struct lk_column_coder *coder, const uint8_t *payload, size_t size, size_t rows,
                                    struct lekha_batch *batch);

/* Readies the coder for a chunk; false if memory ran out. */
bool lk_column_coder_reset(struct lk_column_coder *coder, size_t rows);

/* After a column of integers: makes `integers` the next column's `integers_before`. */
void lk_column_coder_advance(struct lk_column_coder *coder);

void lk_column_coder_free(struct lk_column_coder *coder);

#endif

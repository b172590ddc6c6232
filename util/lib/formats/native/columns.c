#include "formats/native/columns.h"

bool lk_column_coder_reset(struct lk_column_coder *coder, size_t rows)
{
    coder->has_integers_before = false;
    coder->key_count = coder->skipped.size = 0;
    size_t size = rows * sizeof(uint64_t);
    return lk_buffer_room(&coder->integers, size) && lk_buffer_room(&coder->integers_before, size) &&
           lk_buffer_room(&coder->keys, size) && lk_buffer_room(&coder->latest_of_key, size);
}

void lk_column_coder_advance(struct lk_column_coder *coder)
{
    struct lk_buffer spare = coder->integers_before;
    coder->integers_before = coder->integers;
    coder->integers = spare;
    coder->has_integers_before = true;
}

void lk_column_coder_free(struct lk_column_coder *coder)
{
    lk_buffer_free(&coder->integers);
    lk_buffer_free(&coder->integers_before);
    lk_buffer_free(&coder->keys);
    lk_buffer_free(&coder->skipped);
    lk_buffer_free(&coder->latest_of_key);
}

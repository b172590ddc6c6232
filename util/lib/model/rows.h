/* A scan taken a row at a time. */
#ifndef LK_MODEL_ROWS_H
#define LK_MODEL_ROWS_H

#include "model/log.h"

/* Starts as {.scan = lekha_scan_open(...)}, and ends with lekha_scan_close. */
struct lk_rows {
    struct lekha_scan *scan;
    const struct lekha_batch *batch;
    size_t next;
};

/* Fills a row struct, whose text lasts until the next call; false at the end or on failure. */
static inline bool lk_rows_next(struct lk_rows *rows, void *row)
{
    if (!rows->batch || rows->next == rows->batch->rows) {
        rows->next = 0;
        if (!(rows->batch = lekha_scan_next(rows->scan)))
            return false;
    }
    lk_batch_get_row(rows->batch, rows->next++, row);
    return true;
}

#endif

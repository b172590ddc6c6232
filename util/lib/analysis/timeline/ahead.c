#include "analysis/timeline/ahead.h"

enum { LEAST_ROWS = 8192 }; /* Fewer are decoded in less time than a thread takes to start. */

static void *fetch(void *scan)
{
    return (void *)lekha_scan_next(scan);
}

static void *finish(struct lk_scan_ahead *ahead)
{
    void *batch = NULL;
    pthread_join(ahead->thread, &batch);
    ahead->is_busy = false;
    return batch;
}

const struct lekha_batch *lk_scan_ahead_next(struct lk_scan_ahead *ahead)
{
    struct lekha_batch *batch = ahead->is_busy ? finish(ahead) : fetch(ahead->scan);
    if (!batch || batch->rows < LEAST_ROWS)
        return batch;
    struct lekha_batch spent = ahead->given;
    spent.table = batch->table;
    ahead->given = *batch;
    *batch = spent;
    ahead->is_busy = pthread_create(&ahead->thread, NULL, fetch, ahead->scan) == 0;
    return &ahead->given;
}

enum lekha_status lk_scan_ahead_close(struct lk_scan_ahead *ahead)
{
    if (ahead->is_busy)
        finish(ahead);
    lk_batch_free(&ahead->given);
    return lekha_scan_close(ahead->scan);
}

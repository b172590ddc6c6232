#include "trace/prefetch_scan.h"

enum { LEAST_ROWS = 8192 }; /* Fewer are decoded in less time than a thread takes to start. */

/* The scan gets a spent batch in exchange for its own. */
static bool fetch(void *context, size_t slot)
{
    struct lk_prefetch_scan *ahead = context;
    struct lekha_batch *batch = (struct lekha_batch *)lekha_scan_next(ahead->scan), spent = ahead->batches[slot];
    if (!batch)
        return false;
    spent.table = batch->table;
    ahead->batches[slot] = *batch;
    *batch = spent;
    return true;
}

void lk_prefetch_scan_open(struct lk_prefetch_scan *ahead, struct lekha_log *log, const struct lekha_table *table)
{
    *ahead = (struct lk_prefetch_scan){.scan = lekha_scan_open(log, table),
                                       .queue = {.fill = fetch, .context = ahead, .slots = LK_BATCHES_AHEAD}};
}

const struct lekha_batch *lk_prefetch_scan_next(struct lk_prefetch_scan *ahead)
{
    ssize_t slot = lk_prefetch_next(&ahead->queue);
    if (slot >= 0 && ahead->batches[slot].rows >= LEAST_ROWS)
        lk_prefetch_start(&ahead->queue);
    return slot < 0 ? NULL : &ahead->batches[slot];
}

enum lekha_status lk_prefetch_scan_close(struct lk_prefetch_scan *ahead)
{
    lk_prefetch_stop(&ahead->queue);
    for (int i = 0; i < LK_BATCHES_AHEAD; i++)
        lk_batch_free(&ahead->batches[i]);
    return lekha_scan_close(ahead->scan);
}

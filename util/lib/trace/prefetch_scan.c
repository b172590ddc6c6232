#include "trace/prefetch_scan.h"

enum { MIN_ROWS = 8192 }; /* Fewer are decoded in less time than a thread takes to start. */

/* Swaps the scan's batch with the slot's used one, so that no rows are copied. */
static bool fetch(void *context, size_t slot)
{
    struct lk_prefetch_scan *prefetch = context;
    struct lekha_batch *batch = (struct lekha_batch *)lekha_scan_next(prefetch->scan), spent = prefetch->batches[slot];
    if (!batch)
        return false;
    spent.table = batch->table;
    prefetch->batches[slot] = *batch;
    *batch = spent;
    return true;
}

void lk_prefetch_scan_open(struct lk_prefetch_scan *prefetch, struct lekha_log *log, const struct lekha_table *table)
{
    *prefetch = (struct lk_prefetch_scan){.scan = lekha_scan_open(log, table),
                                          .queue = {.fill = fetch, .context = prefetch, .slots = LK_BATCHES_AHEAD}};
}

const struct lekha_batch *lk_prefetch_scan_next(struct lk_prefetch_scan *prefetch)
{
    ssize_t slot = lk_prefetch_next(&prefetch->queue);
    if (slot >= 0 && prefetch->batches[slot].rows >= MIN_ROWS)
        lk_prefetch_start(&prefetch->queue);
    return slot < 0 ? NULL : &prefetch->batches[slot];
}

enum lekha_status lk_prefetch_scan_close(struct lk_prefetch_scan *prefetch)
{
    lk_prefetch_stop(&prefetch->queue);
    for (int i = 0; i < LK_BATCHES_AHEAD; i++)
        lk_batch_free(&prefetch->batches[i]);
    return lekha_scan_close(prefetch->scan);
}

#include "trace/ahead.h"

enum { LEAST_ROWS = 8192 }; /* Fewer are decoded in less time than a thread takes to start. */

/* The scan gets a spent batch in exchange for its own. */
static bool fetch(void *context, size_t slot)
{
    struct lk_scan_ahead *ahead = context;
    struct lekha_batch *batch = (struct lekha_batch *)lekha_scan_next(ahead->scan), spent = ahead->batches[slot];
    if (!batch)
        return false;
    spent.table = batch->table;
    ahead->batches[slot] = *batch;
    *batch = spent;
    return true;
}

void lk_scan_ahead_open(struct lk_scan_ahead *ahead, struct lekha_log *log, const struct lekha_table *table)
{
    *ahead = (struct lk_scan_ahead){.scan = lekha_scan_open(log, table),
                                    .relay = {.fill = fetch, .context = ahead, .slots = LK_BATCHES_AHEAD}};
}

const struct lekha_batch *lk_scan_ahead_next(struct lk_scan_ahead *ahead)
{
    ssize_t slot = lk_relay_next(&ahead->relay);
    if (slot >= 0 && ahead->batches[slot].rows >= LEAST_ROWS)
        lk_relay_start(&ahead->relay);
    return slot < 0 ? NULL : &ahead->batches[slot];
}

enum lekha_status lk_scan_ahead_close(struct lk_scan_ahead *ahead)
{
    lk_relay_stop(&ahead->relay);
    for (int i = 0; i < LK_BATCHES_AHEAD; i++)
        lk_batch_free(&ahead->batches[i]);
    return lekha_scan_close(ahead->scan);
}

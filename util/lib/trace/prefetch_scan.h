/* A scan that decodes its next batches on another thread while the caller works on the last. */
#ifndef LK_TRACE_PREFETCH_SCAN_H
#define LK_TRACE_PREFETCH_SCAN_H

#include "base/threads.h"
#include "model/log.h"

enum { LK_BATCHES_AHEAD = 3 };

struct lk_prefetch_scan {
    struct lekha_scan *scan;
    struct lk_prefetch_queue queue;
    struct lekha_batch batches[LK_BATCHES_AHEAD];
};

/* These work like lekha_scan_open, _next and _close. Meanwhile the caller may use only the catalog of the log. */
void lk_prefetch_scan_open(struct lk_prefetch_scan *prefetch, struct lekha_log *log, const struct lekha_table *table);
const struct lekha_batch *lk_prefetch_scan_next(struct lk_prefetch_scan *prefetch);
enum lekha_status lk_prefetch_scan_close(struct lk_prefetch_scan *prefetch);

#endif

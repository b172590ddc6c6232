/* A scan that decodes its next batches on another thread while the caller works on the last. */
#ifndef LK_TRACE_AHEAD_H
#define LK_TRACE_AHEAD_H

#include "model/log.h"
#include "trace/relay.h"

enum { LK_BATCHES_AHEAD = 3 };

struct lk_scan_ahead {
    struct lekha_scan *scan;
    struct lk_relay relay;
    struct lekha_batch batches[LK_BATCHES_AHEAD];
};

/* As lekha_scan_open and its kin. Until it is closed, the caller may use only the catalog of the log. */
void lk_scan_ahead_open(struct lk_scan_ahead *ahead, struct lekha_log *log, const struct lekha_table *table);
const struct lekha_batch *lk_scan_ahead_next(struct lk_scan_ahead *ahead);
enum lekha_status lk_scan_ahead_close(struct lk_scan_ahead *ahead);

#endif

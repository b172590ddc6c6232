/* A scan that decodes its next batch on another thread while the caller works on the last. */
#ifndef LK_ANALYSIS_TIMELINE_AHEAD_H
#define LK_ANALYSIS_TIMELINE_AHEAD_H

#include "model/log.h"

#include <pthread.h>

/* Starts as {.scan = lekha_scan_open(...)}. Until it is closed, the caller may use only the catalog of the log. */
struct lk_scan_ahead {
    struct lekha_scan *scan;
    struct lekha_batch given;
    pthread_t thread;
    bool is_busy;
};

/* As lekha_scan_next and lekha_scan_close. */
const struct lekha_batch *lk_scan_ahead_next(struct lk_scan_ahead *ahead);
enum lekha_status lk_scan_ahead_close(struct lk_scan_ahead *ahead);

#endif

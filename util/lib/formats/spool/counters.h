/* The part of the spool reader that recovers counters, heatmaps and events. */
#ifndef LK_FORMATS_SPOOL_COUNTERS_H
#define LK_FORMATS_SPOOL_COUNTERS_H

#include "formats/spool/spool.h"

/* Adds what the recorders hold to their processes. Gives false if memory ran out. */
bool lk_spool_take_recorders(struct lekha_log *log);

/* A hash that changes with every call that is recorded. */
uint64_t lk_spool_digest_counters(struct lk_spool *spool);

void lk_spool_free_counters(struct lk_spool *spool);

#endif

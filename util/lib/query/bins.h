/* Adding up neighbouring rows of a heatmap that have come to describe the same bin. */
#ifndef LK_QUERY_BINS_H
#define LK_QUERY_BINS_H

#include "model/log.h"

/* Starts zeroed. */
struct lk_bin_folder {
    struct lk_heatmap_row held;
    bool holds;
};

/* A reader's `next` for such rows, which `fill` puts in scan->batch. `fill` may be called again after its end. */
enum lekha_status lk_bins_next(struct lk_bin_folder *folder, struct lekha_scan *scan,
                               enum lekha_status (*fill)(struct lekha_scan *));

#endif

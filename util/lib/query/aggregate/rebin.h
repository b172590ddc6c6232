/*
 * Moves heatmaps to other bins. An old bin's bytes go to the new bins that it overlaps, in proportion, and what lies
 * outside them goes to the first or the last. The totals stay exact. Rows on equal bins can be added up by group-by.
 */
#ifndef LK_QUERY_AGGREGATE_REBIN_H
#define LK_QUERY_AGGREGATE_REBIN_H

#include "model/log.h"

/* As a part of a bin. Widths such as 0.1 have no exact double, so edges that should coincide differ by a little. */
#define LK_BIN_TOLERANCE 1e-7

struct lk_bins {
    double width;
    int64_t count; /* 0 leaves rows on the bins that they have. */
    double shift;  /* Seconds from the start of the new bin 0 to that of the old one. */
};

/* One old bin that is being divided. */
struct lk_bin_split {
    struct lk_heatmap_row rest; /* The next new bin, and the bytes that have not been handed out. */
    int64_t bytes[2];           /* All that the old bin held. */
    double end, length;         /* Of the old bin, in new bins. */
    bool is_done;
};

/*
 * The parts of one row, by rising bin:
 *     for (struct lk_bin_split split = lk_bin_split(&row, bins); lk_bin_split_next(&split, &part);)
 */
struct lk_bin_split lk_bin_split(const struct lk_heatmap_row *row, struct lk_bins bins);
bool lk_bin_split_next(struct lk_bin_split *split, struct lk_heatmap_row *part);

/* Re-bins a scan of the table `heatmap`. It starts zeroed; free `finished` with lk_batch_free. */
struct lk_rebinner {
    struct lekha_batch finished;
    struct lk_heatmap_row pending; /* The bins of a map rise, so only the latest can still get more bytes. */
    bool has_pending;
};

/*
 * Serves as a reader's `next`. `fill` puts old rows in scan->batch, and may be called again after its end. `bins_of`
 * gives a row's new bins; if it is NULL, neighbouring rows of the same bin are just added up.
 */
enum lekha_status lk_rebinner_next(struct lk_rebinner *rebinner, struct lekha_scan *scan,
                                   enum lekha_status (*fill)(struct lekha_scan *),
                                   struct lk_bins (*bins_of)(const struct lekha_log *, const struct lk_heatmap_row *));

#endif

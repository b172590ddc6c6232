#include "query/aggregate/rebin.h"

#include "model/combine.h"

#include <math.h>
#include <sys/param.h>

struct lk_bin_split lk_bin_split(const struct lk_heatmap_row *row, struct lk_bins bins)
{
    struct lk_bin_split split = {*row, {row->bytes_read, row->bytes_written}, .end = -INFINITY};
    if (!bins.count)
        return split;
    split.length = row->bin_width / bins.width;
    double start = bins.shift / bins.width + (double)row->bin * split.length;
    if (split.length > 0)
        split.end = start + split.length;
    split.rest.bin_width = bins.width;
    split.rest.bins = bins.count;
    split.rest.bin = (int64_t)fmin(fmax(start + LK_BIN_TOLERANCE, 0), (double)(bins.count - 1));
    return split;
}

/* Leaves in *part what is not due to later bins, and returns the rest. An absent count stays absent in both. */
static int64_t divide(int64_t *part, int64_t all, double later_share)
{
    if (*part <= 0)
        return *part == -1 ? -1 : 0;
    int64_t later = MIN(llround((double)all * later_share), *part);
    *part -= later;
    return later;
}

bool lk_bin_split_next(struct lk_bin_split *split, struct lk_heatmap_row *part)
{
    if (split->is_done)
        return false;
    *part = split->rest;
    double overhang = split->end - ((double)part->bin + 1);
    split->is_done = !(overhang > LK_BIN_TOLERANCE) || part->bin + 1 == part->bins;
    if (split->is_done)
        return true;
    double later_share = fmin(overhang / split->length, 1 - LK_BIN_TOLERANCE);
    split->rest.bin++;
    split->rest.bytes_read = divide(&part->bytes_read, split->bytes[LEKHA_READ], later_share);
    split->rest.bytes_written = divide(&part->bytes_written, split->bytes[LEKHA_WRITE], later_share);
    split->is_done = split->rest.bytes_read <= 0 && split->rest.bytes_written <= 0;
    return true;
}

static bool is_same_bin(const struct lk_heatmap_row *a, const struct lk_heatmap_row *b)
{
    return a->bin == b->bin && a->id == b->id && a->rank == b->rank && a->process == b->process && a->job == b->job &&
           a->bin_width == b->bin_width;
}

static bool finish_pending(struct lk_rebinner *rebinner)
{
    bool had_pending = rebinner->has_pending;
    rebinner->has_pending = false;
    return !had_pending || lk_batch_add_row(&rebinner->finished, &rebinner->pending);
}

static bool add_row(struct lk_rebinner *rebinner, const struct lk_heatmap_row *row, struct lk_bins bins)
{
    struct lk_heatmap_row part;
    for (struct lk_bin_split split = lk_bin_split(row, bins); lk_bin_split_next(&split, &part);) {
        if (rebinner->has_pending && is_same_bin(&rebinner->pending, &part)) {
            lk_combine(LK_TABLE(heatmap), &rebinner->pending, &part);
            continue;
        }
        if (!finish_pending(rebinner))
            return false;
        rebinner->pending = part;
        rebinner->has_pending = true;
    }
    return true;
}

enum lekha_status lk_rebinner_next(struct lk_rebinner *rebinner, struct lekha_scan *scan,
                                   enum lekha_status (*fill)(struct lekha_scan *),
                                   struct lk_bins (*bins_of)(const struct lekha_log *, const struct lk_heatmap_row *))
{
    rebinner->finished.table = LK_TABLE(heatmap);
    /* Re-binning needs every column, whichever the scan chose. */
    rebinner->finished.chosen = scan->batch.chosen = NULL;
    for (bool has_more = true; has_more && !rebinner->finished.rows; lk_batch_clear(&scan->batch)) {
        enum lekha_status status = fill(scan);
        if (status != LEKHA_OK)
            return status;
        has_more = scan->batch.rows;
        bool has_memory = has_more || finish_pending(rebinner);
        for (size_t i = 0; has_memory && i < scan->batch.rows; i++) {
            struct lk_heatmap_row row;
            lk_batch_get_row(&scan->batch, i, &row);
            has_memory = add_row(rebinner, &row, bins_of ? bins_of(scan->log, &row) : (struct lk_bins){0});
        }
        if (!has_memory)
            return lk_no_memory(&scan->log->error);
    }
    struct lekha_batch empty = scan->batch;
    scan->batch = rebinner->finished;
    rebinner->finished = empty;
    return LEKHA_OK;
}

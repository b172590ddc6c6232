/* Chooses the bins of each job's heatmaps. A job that is one piece with one width keeps the bins that it has. */
#include "dataset/merge/pieces.h"

#include <math.h>
#include <sys/param.h>

enum { USUAL_BINS = 200, MAX_BINS = 1 << 20 };

/* A row that is not sound stays as it is, and has no say in the choice. */
static bool is_plausible(double width, int64_t bins, int64_t bin)
{
    return width >= 1e-9 && width <= 1e9 && bins <= MAX_BINS && bin >= 0 && bin < bins;
}

void lk_heatmap_extend(struct lk_heatmap_extent *extent, const struct lekha_batch *batch, size_t row)
{
    double width = LK_CELLS(batch, heatmap, bin_width)[row].f;
    int64_t bins = LK_CELLS(batch, heatmap, bins)[row].i, bin = LK_CELLS(batch, heatmap, bin)[row].i;
    if (!is_plausible(width, bins, bin))
        return;
    extent->narrowest = extent->widest ? MIN(extent->narrowest, width) : width;
    extent->widest = MAX(extent->widest, width);
    extent->covered = MAX(extent->covered, (double)bins * width);
    extent->most_bins = MAX(extent->most_bins, bins);
    if (LK_CELLS(batch, heatmap, bytes_read)[row].i > 0 || LK_CELLS(batch, heatmap, bytes_written)[row].i > 0)
        extent->used = MAX(extent->used, (double)(bin + 1) * width);
}

static struct lk_heatmap_extent job_extent(const struct lk_piece *leader)
{
    struct lk_heatmap_extent job = {.narrowest = INFINITY, .most_bins = USUAL_BINS};
    for (const struct lk_piece *piece = leader; piece; piece = piece->next) {
        const struct lk_heatmap_extent *extent = &piece->extent;
        double shift = (double)piece->shift_ns / 1e9;
        if (!extent->widest)
            continue;
        job.widest = MAX(job.widest, extent->widest);
        job.narrowest = MIN(job.narrowest, extent->narrowest);
        job.covered = MAX(job.covered, shift + extent->covered);
        job.used = MAX(job.used, shift + extent->used);
        job.most_bins = MAX(job.most_bins, extent->most_bins);
    }
    return job;
}

void lk_merge_choose_bins(struct lk_merge *merge)
{
    LK_EACH(struct lk_piece, leader, merge->pieces.items) {
        struct lk_heatmap_extent job = leader->is_leader ? job_extent(leader) : (struct lk_heatmap_extent){0};
        double width = job.widest;
        while (width && job.used / width - LK_BIN_TOLERANCE > (double)job.most_bins)
            width *= 2;
        if (!width || (!leader->next && job.narrowest == width))
            continue;
        double count = MAX(MIN(ceil(job.covered / width - LK_BIN_TOLERANCE), (double)job.most_bins), 1);
        for (struct lk_piece *piece = leader; piece; piece = piece->next)
            piece->bins = (struct lk_bins){width, (int64_t)count, (double)piece->shift_ns / 1e9};
    }
}

struct lk_bins lk_merge_bins_of(const struct lekha_log *merged, const struct lk_heatmap_row *row)
{
    const struct lk_merge *merge = merged->state;
    return is_plausible(row->bin_width, row->bins, row->bin) ? LK_PIECES(merge)[row->job].bins : (struct lk_bins){0};
}

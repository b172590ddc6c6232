/* Puts all heatmaps on bins of one width, and those of a job's pieces on the job's clock. No byte is lost. */
#include "dataset/merge/pieces.h"
#include "model/combine.h"

#include <math.h>
#include <sys/param.h>

enum { USUAL_BINS = 200, MAX_BINS = 1 << 20 };

/* Of a bin. Widths such as 0.1 have no exact double, so edges that should meet miss by a little. */
#define SLACK 1e-7

/* Other rows stay as they are. */
static bool is_sound(double width, int64_t bins, int64_t bin)
{
    return width >= 1e-9 && width <= 1e9 && bins <= MAX_BINS && bin >= 0 && bin < bins;
}

void lk_heat_measure(struct lk_heat_extent *heat, const struct lekha_batch *batch, size_t row)
{
    double width = LK_CELLS(batch, heatmap, bin_width)[row].f;
    int64_t bins = LK_CELLS(batch, heatmap, bins)[row].i, bin = LK_CELLS(batch, heatmap, bin)[row].i;
    if (!is_sound(width, bins, bin))
        return;
    heat->narrowest = heat->widest ? MIN(heat->narrowest, width) : width;
    heat->widest = MAX(heat->widest, width);
    heat->covered = MAX(heat->covered, (double)bins * width);
    heat->most_bins = MAX(heat->most_bins, bins);
    if (LK_CELLS(batch, heatmap, bytes_read)[row].i > 0 || LK_CELLS(batch, heatmap, bytes_written)[row].i > 0)
        heat->used = MAX(heat->used, (double)(bin + 1) * width);
}

static struct lk_heat_extent job_extent(const struct lk_merge *merge, ssize_t leader)
{
    struct lk_heat_extent job = {.narrowest = INFINITY, .most_bins = USUAL_BINS};
    for (ssize_t p = leader; p >= 0; p = LK_PIECES(merge)[p].next) {
        const struct lk_heat_extent *heat = &LK_PIECES(merge)[p].heat;
        double shift = (double)LK_PIECES(merge)[p].shift_ns / 1e9;
        if (!heat->widest)
            continue;
        job.widest = MAX(job.widest, heat->widest);
        job.narrowest = MIN(job.narrowest, heat->narrowest);
        job.covered = MAX(job.covered, shift + heat->covered);
        job.used = MAX(job.used, shift + heat->used);
        job.most_bins = MAX(job.most_bins, heat->most_bins);
    }
    return job;
}

void lk_heat_plan(struct lk_merge *merge)
{
    struct lk_piece *pieces = LK_PIECES(merge);
    for (ssize_t leader = 0; leader < LK_PIECE_COUNT(merge); leader++) {
        struct lk_heat_extent job = pieces[leader].is_leader ? job_extent(merge, leader) : (struct lk_heat_extent){0};
        while (job.widest && job.used / job.widest - SLACK > (double)job.most_bins)
            job.widest *= 2;
        merge->bin_width = MAX(merge->bin_width, job.widest);
    }
    for (ssize_t leader = 0; merge->bin_width && leader < LK_PIECE_COUNT(merge); leader++) {
        if (!pieces[leader].is_leader)
            continue;
        struct lk_heat_extent job = job_extent(merge, leader);
        if (pieces[leader].next < 0 && job.narrowest == merge->bin_width)
            continue;
        double bins = MIN(ceil(job.covered / merge->bin_width - SLACK), (double)job.most_bins);
        for (ssize_t p = leader; p >= 0; p = pieces[p].next)
            pieces[p].heat_bins = (int64_t)MAX(bins, 1);
    }
}

bool lk_heat_flush(struct lk_rebinner *rebinner)
{
    bool had_pending = rebinner->has_pending;
    rebinner->has_pending = false;
    return !had_pending || lk_batch_add_row(&rebinner->done, &rebinner->pending);
}

/* The bins of one map rise, so only the latest can get more. */
static bool put(struct lk_rebinner *rebinner, const struct lk_heatmap_row *row)
{
    struct lk_heatmap_row *pending = &rebinner->pending;
    if (rebinner->has_pending && pending->bin == row->bin && pending->id == row->id && pending->job == row->job &&
        pending->process == row->process && pending->rank == row->rank) {
        lk_combine(LK_TABLE(heatmap), pending, row);
        return true;
    }
    bool done = lk_heat_flush(rebinner);
    *pending = *row;
    rebinner->has_pending = true;
    return done;
}

/* Takes a share out of `bytes`, which may be absent. */
static int64_t split_off(int64_t *bytes, double share)
{
    if (*bytes <= 0)
        return *bytes == -1 ? -1 : 0;
    int64_t part = llround((double)*bytes * share);
    *bytes -= part;
    return part;
}

bool lk_heat_rebin(struct lk_rebinner *rebinner, const struct lk_merge *merge, const struct lk_piece *piece,
                   const struct lk_heatmap_row *row)
{
    if (!piece->heat_bins || !is_sound(row->bin_width, row->bins, row->bin))
        return lk_heat_flush(rebinner) && lk_batch_add_row(&rebinner->done, row);

    /* An old bin is no wider than a new one, so it meets two at most. */
    double length = row->bin_width / merge->bin_width;
    double start = (double)piece->shift_ns / 1e9 / merge->bin_width + (double)row->bin * length;
    struct lk_heatmap_row first = *row;
    first.bin_width = merge->bin_width;
    first.bins = piece->heat_bins;
    first.bin = (int64_t)MIN(start + SLACK, (double)(first.bins - 1));
    double overhang = start + length - (double)(first.bin + 1);
    if (overhang <= SLACK || first.bin + 1 == first.bins)
        return put(rebinner, &first);

    struct lk_heatmap_row second = first;
    double share = MIN(overhang / length, 1 - SLACK);
    second.bin++;
    second.bytes_read = split_off(&first.bytes_read, share);
    second.bytes_written = split_off(&first.bytes_written, share);
    return put(rebinner, &first) && ((second.bytes_read <= 0 && second.bytes_written <= 0) || put(rebinner, &second));
}

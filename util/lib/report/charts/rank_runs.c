/* Closing the gaps between selected ranks, so that --rank 0,500 draws two wide rows. */
#include "base/order.h"
#include "query/views.h"
#include "report/charts/axes.h"

#include <sys/param.h>

enum { MAX_RUNS = 2000 }; /* With more, the axis keeps its gaps. */

bool lk_close_rank_gaps(struct lk_job_axes *axes, const struct lk_buffer *ranges, struct lk_buffer *runs)
{
    int64_t end = 0, row = (int64_t)axes->selected_ranks.from;
    LK_EACH(const struct lk_rank_range, range, *ranges) {
        struct lk_rank_run run = {MAX(range->first, end), MIN(range->last, (int64_t)axes->selected_ranks.to - 1) + 1,
                                  row};
        if (run.first >= run.end)
            continue;
        lk_buffer_add(runs, &run, sizeof run);
        row += run.end - run.first;
        end = run.end;
    }
    size_t count = LK_ITEM_COUNT(*runs, struct lk_rank_run);
    if (!runs->failed && count <= MAX_RUNS && row < end) {
        axes->runs = LK_ITEMS(*runs, struct lk_rank_run);
        axes->run_count = count;
        axes->rows.to = (double)row;
    }
    return !runs->failed;
}

int64_t lk_row_among_runs(const struct lk_job_axes *axes, int64_t rank)
{
    const struct lk_rank_run *run = &axes->runs[LK_LOWER_BOUND(i, 1, axes->run_count, axes->runs[i].first <= rank) - 1];
    return run->row + MIN(MAX(rank, run->first), run->end - 1) - run->first;
}

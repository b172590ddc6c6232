#include "query/bins.h"

#include "model/combine.h"

static bool is_same_bin(const struct lk_heatmap_row *a, const struct lk_heatmap_row *b)
{
    return a->bin == b->bin && a->id == b->id && a->rank == b->rank && a->process == b->process && a->job == b->job &&
           a->bin_width == b->bin_width;
}

/* In place: a row goes back only after a later one was read, so the batch never grows. */
static void fold(struct lk_bin_folder *folder, struct lekha_batch *batch)
{
    size_t count = batch->rows;
    batch->rows = 0;
    for (size_t i = 0; i < count; i++) {
        struct lk_heatmap_row row;
        lk_batch_get_row(batch, i, &row);
        if (folder->holds && is_same_bin(&folder->held, &row)) {
            lk_combine(batch->table, &folder->held, &row);
            continue;
        }
        if (folder->holds)
            lk_batch_add_row(batch, &folder->held);
        *folder = (struct lk_bin_folder){row, true};
    }
}

enum lekha_status lk_bins_next(struct lk_bin_folder *folder, struct lekha_scan *scan,
                               enum lekha_status (*fill)(struct lekha_scan *))
{
    enum lekha_status status;
    while ((status = fill(scan)) == LEKHA_OK && scan->batch.rows) {
        fold(folder, &scan->batch);
        if (scan->batch.rows)
            return LEKHA_OK;
    }
    if (status == LEKHA_OK && folder->holds && !lk_batch_add_row(&scan->batch, &folder->held))
        return lk_no_memory(&scan->log->error);
    folder->holds = false;
    return status;
}

#include "query/records/stripes.h"

/* NULL if the file has a layout already, as it has one record for each rank. */
static struct lk_lustre_layout *add_layout(struct lk_layouts *layouts, uint64_t id)
{
    struct lk_lustre_layout fresh = {LK_ITEM_COUNT(layouts->components, struct lk_stripe_component), 0};
    return lk_layout_of(layouts, id) ? NULL : lk_map_entry(&layouts->files, id, &fresh, sizeof fresh);
}

/* Adds `count` rows, of which all after the first are further stripes of its component. */
static void add_stripes(struct lk_layouts *layouts, struct lk_lustre_layout *layout, const struct lk_lustre_row *row,
                        const union lk_cell *targets, size_t count)
{
    struct lk_stripe_component fresh = {row->ext_start, row->ext_end, row->stripe_size, row->stripe_count,
                                        .first_target = LK_ITEM_COUNT(layouts->targets, int64_t)};
    if (lk_lustre_begins_component(row) && lk_buffer_add(&layouts->components, &fresh, sizeof fresh))
        layout->component_count++;
    struct lk_stripe_component *components = LK_ITEMS(layouts->components, struct lk_stripe_component);
    if (row->stripe >= 0 && layout->component_count &&
        lk_buffer_add(&layouts->targets, targets, count * sizeof *targets))
        components[layout->first_component + layout->component_count - 1].target_count += count;
}

enum lekha_status lk_layouts_load(struct lk_layouts *layouts, struct lekha_log *log)
{
    static const int columns[] = {LK_COL(lustre, id),          LK_COL(lustre, component),   LK_COL(lustre, stripe),
                                  LK_COL(lustre, ost_id),      LK_COL(lustre, ext_start),   LK_COL(lustre, ext_end),
                                  LK_COL(lustre, stripe_size), LK_COL(lustre, stripe_count)};
    struct lekha_scan *scan = lekha_scan_open(log, LK_TABLE(lustre));
    for (size_t c = 0; c < LK_COUNT_OF(columns); c++)
        lk_scan_choose(scan, columns[c]);
    struct lk_lustre_layout *layout = NULL;
    struct lk_lustre_row row = {0};
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));) {
        const union lk_cell *stripes = LK_CELLS(batch, lustre, stripe);
        for (size_t first = 0, end; first < batch->rows; first = end) {
            for (size_t c = 0; c < LK_COUNT_OF(columns); c++)
                ((union lk_cell *)&row)[columns[c]] = batch->columns[columns[c]].cells[first];
            for (end = first + 1; row.stripe >= 0 && end < batch->rows && stripes[end].i > 0;)
                end++;
            if (lk_lustre_begins_record(&row))
                layout = add_layout(layouts, row.id);
            if (layout)
                add_stripes(layouts, layout, &row, LK_CELLS(batch, lustre, ost_id) + first, end - first);
        }
    }
    bool has_failed = layouts->files.items.failed || layouts->components.failed || layouts->targets.failed;
    return lekha_scan_close(scan) ?: has_failed ? lk_no_memory(&log->error) : LEKHA_OK;
}

const struct lk_lustre_layout *lk_layout_of(const struct lk_layouts *layouts, uint64_t id)
{
    return LK_MAP_FIND(layouts->files, struct lk_lustre_layout, id);
}

void lk_layouts_free(struct lk_layouts *layouts)
{
    lk_map_free(&layouts->files);
    lk_buffer_free(&layouts->components);
    lk_buffer_free(&layouts->targets);
}

#include "query/records/stripes.h"

#include "model/rows.h"

static bool add_stripe(struct lk_layouts *layouts, struct lk_lustre_layout *layout, const struct lk_lustre_row *row)
{
    if (lk_lustre_begins_component(row)) {
        struct lk_stripe_component component = {row->ext_start,
                                                row->ext_end,
                                                row->stripe_size,
                                                row->stripe_count,
                                                LK_ITEM_COUNT(layouts->targets, int64_t),
                                                0};
        if (!lk_buffer_add(&layouts->components, &component, sizeof component))
            return false;
        layout->component_count++;
    }
    if (row->stripe < 0 || !layout->component_count)
        return true;
    struct lk_stripe_component *components = LK_ITEMS(layouts->components, struct lk_stripe_component);
    components[layout->first_component + layout->component_count - 1].target_count++;
    return lk_buffer_add(&layouts->targets, &row->ost_id, sizeof row->ost_id);
}

enum lekha_status lk_layouts_load(struct lk_layouts *layouts, struct lekha_log *log)
{
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(lustre))};
    struct lk_lustre_layout *layout = NULL;
    bool fits = true;
    for (struct lk_lustre_row row; fits && lk_rows_next(&rows, &row);) {
        if (lk_lustre_begins_record(&row)) {
            struct lk_lustre_layout fresh = {LK_ITEM_COUNT(layouts->components, struct lk_stripe_component), 0};
            bool is_new = !lk_layout_of(layouts, row.id);
            layout = is_new ? lk_map_entry(&layouts->files, row.id, &fresh, sizeof fresh) : NULL;
            fits = !is_new || layout;
        }
        fits = fits && (!layout || add_stripe(layouts, layout, &row));
    }
    enum lekha_status status = lekha_scan_close(rows.scan);
    return fits ? status : lk_no_memory(&log->error);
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

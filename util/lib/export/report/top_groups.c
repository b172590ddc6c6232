/* Chooses the groups of files that a report lists. */
#include "base/order.h"
#include "export/report/files.h"

#include <string.h>
#include <sys/param.h>

static double weight(const struct lk_file_group *group, enum lk_item_order order)
{
    return lk_amount_in_order(order, group->seconds, lk_both_directions(group->totals.bytes), group->totals.calls);
}

static int heavier_first(const void *left, const void *right, void *order)
{
    const struct lk_file_group *a = left, *b = right;
    double x = weight(a, *(enum lk_item_order *)order), y = weight(b, *(enum lk_item_order *)order);
    return LK_COMPARE(y, x) ?: strcmp(a->name, b->name) ?: LK_COMPARE(a->component, b->component);
}

bool lk_top_groups(const struct lk_summary *summary, enum lk_item_order order, double min_files, size_t count,
                   struct lk_buffer *top)
{
    LK_EACH(const struct lk_file_group, group, summary->file_details.groups)
        if (group->totals.files >= min_files)
            lk_buffer_add(top, group, sizeof *group);
    if (top->failed) {
        lk_buffer_free(top);
        return false;
    }
    LK_SORT_WITH(*top, struct lk_file_group, heavier_first, &order);
    top->size = MIN(LK_ITEM_COUNT(*top, struct lk_file_group), count) * sizeof(struct lk_file_group);
    return true;
}

/* The files whose locks cost the most. */
#include "base/order.h"
#include "report/summary/aggregates.h"

#include <string.h>

static int slower_first(const void *left, const void *right)
{
    const struct lk_file_locks *a = left, *b = right;
    return LK_COMPARE(b->cost.seconds, a->cost.seconds) ?: strcmp(a->name, b->name)
               ?: LK_COMPARE(a->component, b->component);
}

void lk_list_locks(struct lk_summary *summary)
{
    struct lk_map files = {0};
    LK_EACH(const struct lk_file_use, use, summary->file_uses) {
        if (use->measures[LK_ROLE_LOCKS] <= 0)
            continue;
        const struct lk_job_file *file = lk_file_of(summary, use);
        uint64_t id = lk_listed_id(summary, file->job, file->id);
        struct lk_file_locks fresh = {summary->jobs[file->job].component, .name = lk_summary_name(summary, id)};
        struct lk_file_locks *locks = lk_map_entry(&files, lk_key_pair(fresh.component, id), &fresh, sizeof fresh);
        if (lk_records_check(&summary->records, locks)) {
            locks->cost.calls += use->measures[LK_ROLE_LOCKS];
            locks->cost.seconds += lk_or_zero(use->measures[LK_ROLE_LOCK_TIME]);
        }
    }
    LK_SORT(files.items, struct lk_file_locks, slower_first);
    summary->file_details.locks = files.items;
    lk_index_free(&files.keys);
}

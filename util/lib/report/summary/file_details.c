/* The order in which the details of files are gathered, and access to them. */
#include "report/summary/aggregates.h"

uint64_t lk_listed_id(const struct lk_summary *summary, size_t job, uint64_t id)
{
    const uint64_t *later = LK_MAP_FIND(summary->file_details.later_ids, uint64_t, lk_key_pair(job, id));
    return later ? *later : id;
}

const struct lk_file_group *lk_group_of_file(const struct lk_summary *summary, size_t job, uint64_t id)
{
    const struct lk_file_details *details = &summary->file_details;
    uint64_t key = lk_key_pair(summary->jobs[job].component, lk_listed_id(summary, job, id));
    const uint32_t *number = LK_MAP_FIND(details->group_numbers, uint32_t, key);
    return number ? &LK_ITEMS(details->groups, struct lk_file_group)[*number] : NULL;
}

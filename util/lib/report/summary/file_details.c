/* Access to the details of files. */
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

void lk_file_details_free(struct lk_file_details *details)
{
    lk_buffer_free(&details->lookups);
    lk_buffer_free(&details->locks);
    lk_buffer_free(&details->mappings);
    lk_buffer_free(&details->groups);
    lk_buffer_free(&details->renamed_parts);
    lk_buffer_free(&details->busy_folders);
    lk_folder_tree_free(&details->folders);
    lk_map_free(&details->group_numbers);
    lk_map_free(&details->later_ids);
}

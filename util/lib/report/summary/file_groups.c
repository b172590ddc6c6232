/* Groups the listed files by the patterns of their names, and by their folders. */
#include "base/order.h"
#include "query/aggregate/name_patterns.h"
#include "report/summary/aggregates.h"

#include <string.h>

/* A folder is listed if it holds this part of the time, of the bytes or of the files. */
#define MIN_FOLDER_SHARE 0.1

/* What one job did to a group. */
struct job_group {
    size_t job, group;
    double summed, shared, slowest_alone; /* Seconds: of all, on files of several ranks, and on one rank's own files. */
    double ranks_sharing, ranks_alone;    /* The most that one file has, and those that have files of their own. */
    double ranks_seen;                    /* On any of its files; 0 unless count_ranks was needed. */
};

static bool form_groups(struct lk_summary *summary)
{
    struct lk_file_details *details = &summary->file_details;
    const struct lk_item *files = LK_ITEMS(summary->items[LK_FILES], struct lk_item);
    size_t count = LK_ITEM_COUNT(summary->items[LK_FILES], struct lk_item);
    struct lk_patterned_name *names = malloc(count * sizeof *names + 1);
    struct lk_buffer patterns = {0};
    for (size_t i = 0; names && i < count; i++)
        names[i] = (struct lk_patterned_name){files[i].name, files[i].component, lk_both_directions(files[i].bytes), 0};
    bool has_memory = names && lk_group_names(names, count, &patterns, &summary->texts);
    for (size_t i = 0; i < LK_ITEM_COUNT(patterns, const char *); i++) {
        struct lk_file_group group = {.name = LK_ITEMS(patterns, const char *)[i], LK_NO_FILES, .seconds = LK_UNKNOWN};
        has_memory = has_memory && lk_buffer_add(&details->groups, &group, sizeof group);
    }
    for (size_t i = 0; has_memory && i < count; i++) {
        struct lk_file_group *group = &LK_ITEMS(details->groups, struct lk_file_group)[names[i].group];
        struct lk_file_totals totals = lk_totals_of_file(&files[i]);
        group->component = files[i].component;
        lk_file_totals_add(&group->totals, &totals);
        group->seconds = group->totals.files == 1 ? files[i].seconds : LK_UNKNOWN;
        group->ranks = group->totals.files == 1 ? files[i].ranks : 0;
        has_memory = lk_map_entry(&details->group_numbers, lk_key_pair(files[i].component, files[i].id),
                                  &names[i].group, sizeof names[i].group) &&
                     lk_folder_tree_add(&details->folders, files[i].name, &totals) != LK_NO_INDEX;
    }
    free(names);
    lk_buffer_free(&patterns);
    return has_memory;
}

static bool add_to_job_group(struct lk_map *parts, struct lk_map *ranks, size_t group, const struct lk_item *file,
                             double weight)
{
    uint64_t key = lk_key_pair(file->job, group);
    struct job_group fresh = {file->job, group, .summed = LK_UNKNOWN};
    struct job_group *part = lk_map_entry(parts, key, &fresh, sizeof fresh);
    size_t known = ranks->keys.count;
    double *seconds =
        part && file->ranks <= 1 ? LK_MAP_ENTRY(*ranks, double, lk_key_pair(key, (uint64_t)file->last_rank)) : NULL;
    if (seconds) {
        part->slowest_alone = fmax(part->slowest_alone, *seconds += lk_or_zero(file->seconds));
        part->ranks_alone += (double)(ranks->keys.count - known);
    } else if (part) {
        part->shared += lk_or_zero(file->seconds);
        part->ranks_sharing = fmax(part->ranks_sharing, file->ranks);
    }
    if (part)
        lk_add_known(&part->summed, file->total_seconds * weight);
    return part && !ranks->items.failed;
}

static const uint32_t *group_number(const struct lk_summary *summary, size_t job, uint64_t id)
{
    return LK_MAP_FIND(summary->file_details.group_numbers, uint32_t, lk_key_pair(summary->jobs[job].component, id));
}

/* Files that are shared by some ranks may each have different ones, which only a second reading of the tables tells. */
static void count_ranks(struct lk_summary *summary, struct lk_map *parts)
{
    struct lk_records *records = &summary->records;
    struct lk_index seen = {0};
    bool is_needed = false;
    LK_EACH(const struct job_group, part, parts->items)
        is_needed |= part->ranks_sharing > 0 && part->ranks_sharing < (double)summary->jobs[part->job].ranks;
    for (size_t i = 0; is_needed && i < LK_FILE_TABLE_COUNT; i++) {
        struct lk_file_scan scan = {records, &lk_file_tables[i],
                                    .unwanted = ~(UINT64_C(1) << LK_ROLE_ID | UINT64_C(1) << LK_ROLE_PARENT_FILE)};
        for (lk_file_scan_start(&scan); lk_file_scan_next(&scan);) {
            size_t job = records->job_index, known = seen.count;
            const uint32_t *group = group_number(summary, job, lk_listed_id(summary, job, scan.record.file));
            uint64_t key = group ? lk_key_pair(job, *group) : 0;
            struct job_group *part = group && records->rank >= 0 ? LK_MAP_FIND(*parts, struct job_group, key) : NULL;
            if (part && lk_records_check(records, lk_index_add(&seen, lk_key_pair(key, (uint64_t)records->rank)) >= 0))
                part->ranks_seen += (double)(seen.count - known);
        }
    }
    lk_index_free(&seen);
}

/* Ranks that each have files of their own work at the same time, so their times do not add up. */
static bool time_groups(struct lk_summary *summary)
{
    struct lk_file_details *details = &summary->file_details;
    struct lk_file_group *groups = LK_ITEMS(details->groups, struct lk_file_group);
    struct lk_map parts = {0}, ranks = {0};
    bool has_memory = true;
    LK_EACH(const struct lk_item, file, summary->job_items[LK_FILES].rows.items) {
        const uint32_t *number = group_number(summary, file->job, file->id);
        if (number && groups[*number].totals.files > 1)
            has_memory &= add_to_job_group(&parts, &ranks, *number, file, lk_file_weight(summary, file->job, file->id));
    }
    count_ranks(summary, &parts);
    LK_EACH(const struct job_group, part, parts.items) {
        lk_add_known(&groups[part->group].seconds,
                     lk_io_at_stake(&summary->jobs[part->job], part->summed, part->shared + part->slowest_alone));
        groups[part->group].ranks += fmax(part->ranks_seen, fmax(part->ranks_sharing, part->ranks_alone));
    }
    lk_map_free(&parts);
    lk_map_free(&ranks);
    return has_memory;
}

static int busier_first(const void *left, const void *right)
{
    const struct lk_busy_folder *a = left, *b = right;
    return LK_COMPARE(b->totals.seconds, a->totals.seconds) ?: strcmp(a->name, b->name);
}

/* From the deepest folders up. One that holds too little passes its files on to its parent. */
static bool choose_folders(struct lk_summary *summary)
{
    struct lk_file_details *details = &summary->file_details;
    const struct lk_folder *folders = LK_MAP_ITEMS(details->folders.folders, struct lk_folder);
    size_t count = details->folders.folders.keys.count;
    struct lk_file_totals *unlisted = malloc(count * sizeof *unlisted + 1);
    if (!unlisted)
        return false;
    for (size_t i = 0; i < count; i++)
        unlisted[i] = folders[i].own;
    for (size_t i = count; i-- > 1;) {
        if (!lk_holds_share(&unlisted[i], &folders->all, MIN_FOLDER_SHARE)) {
            lk_file_totals_add(&unlisted[folders[i].parent], &unlisted[i]);
            continue;
        }
        struct lk_busy_folder busy = {lk_summary_text(summary, "%.*s", (int)folders[i].length, folders[i].path),
                                      unlisted[i]};
        lk_buffer_add(&details->busy_folders, &busy, sizeof busy);
    }
    free(unlisted);
    LK_SORT(details->busy_folders, struct lk_busy_folder, busier_first);
    return !details->busy_folders.failed;
}

void lk_group_files(struct lk_summary *summary)
{
    if (!lk_records_check(&summary->records, form_groups(summary) && time_groups(summary)))
        return;
    lk_folder_tree_finish(&summary->file_details.folders);
    lk_records_check(&summary->records, choose_folders(summary));
}

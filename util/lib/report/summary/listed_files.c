/* Each job's files as the reports list them: a file that was renamed is one item, under its last name. */
#include "report/summary/aggregates.h"

#include <string.h>

/* What an item is divided by, if its rows end under several names. */
enum { SECONDS, CALLS, METADATA_CALLS, BYTES_READ, BYTES_WRITTEN, ROWS, AMOUNTS };

/* The rows of a job's file that end under one name. */
struct portion {
    const struct lk_job_file *file;
    uint64_t later_id;
    double amounts[AMOUNTS];
};

struct division {
    struct lk_summary *summary;
    struct lk_map portions; /* By file and later name. */
    struct lk_map wholes;   /* A portion for all rows of each file, whose `later_id` is that of its largest. */
};

static uint64_t key_of(const struct lk_job_file *file)
{
    return lk_key_pair(file->job, file->id);
}

static void add_share(struct division *division, struct lk_map *map, uint64_t key, struct portion row, double share)
{
    struct portion fresh = {row.file, .later_id = row.later_id};
    struct portion *portion = lk_map_entry(map, key, &fresh, sizeof fresh);
    for (int i = 0; lk_records_check(&division->summary->records, portion) && i < AMOUNTS; i++)
        portion->amounts[i] += lk_or_zero(row.amounts[i]) * share;
}

static void divide_row(struct division *division, const struct lk_file_record *record)
{
    struct lk_summary *summary = division->summary;
    struct lk_records *records = &summary->records;
    const double *measures = record->measures;
    struct portion row = {
        LK_MAP_FIND(summary->files, struct lk_job_file, lk_key_pair(records->job_index, record->file)),
        record->file,
        {lk_time_in_calls(measures), lk_both_directions(&measures[LK_ROLE_READS]), lk_metadata_calls(measures),
         measures[LK_ROLE_BYTES_READ], measures[LK_ROLE_BYTES_WRITTEN], 1}};
    struct lk_interval opens = lk_row_opens(summary->log, records->batch, records->row);
    if (!row.file || !lk_records_check(records, lk_renames_follow(&summary->renames, records->job, record->file, opens,
                                                                  measures[LK_ROLE_BYTES_WRITTEN])))
        return;
    add_share(division, &division->wholes, key_of(row.file), row, 1);
    LK_EACH(const struct lk_later_name, later, summary->renames.found) {
        row.later_id = later->id;
        add_share(division, &division->portions, lk_key_pair(key_of(row.file), later->id), row, later->share);
        /* No call need have named a file in a renamed folder by its new name. */
        if (*later->name && !lekha_name(summary->log, later->id))
            lk_records_check(records, lk_catalog_add_name(&summary->log->catalog, later->id, later->name));
    }
}

/* The tables are read a second time, but only in a log that has renames. */
static void divide_files(struct division *division)
{
    struct lk_summary *summary = division->summary;
    struct lk_records *records = &summary->records;
    double sizes[LK_DIRECTIONS][LK_SIZE_BINS] = {{0}};
    for (size_t i = 0; summary->renames.steps.size && i < LK_FILE_TABLE_COUNT; i++) {
        struct lk_file_scan scan = {records, &lk_file_tables[i], .sizes = sizes};
        lk_file_scan_start(&scan);
        for (int c = 0; records->scan && c < scan.table->table->column_count; c++)
            if (lk_unit_is_time(scan.table->table->columns[c].unit))
                lk_scan_choose(records->scan, c);
        while (lk_file_scan_next(&scan))
            if (lk_renames_concern(&summary->renames, scan.record.file))
                divide_row(division, &scan.record);
    }
}

static double part_of(double value, const struct portion *portion, const struct portion *whole, int amount)
{
    amount = whole->amounts[amount] > 0 ? amount : ROWS;
    return value > 0 ? value * (portion->amounts[amount] / whole->amounts[amount]) : value;
}

static struct lk_item item_of(const struct lk_summary *summary, const struct portion *portion,
                              const struct portion *whole)
{
    struct lk_item item = lk_file_item(summary, portion->file);
    item.id = portion->later_id;
    item.seconds = part_of(item.seconds, portion, whole, SECONDS);
    item.total_seconds = part_of(item.total_seconds, portion, whole, SECONDS);
    item.calls = round(part_of(item.calls, portion, whole, CALLS));
    item.metadata_calls = round(part_of(item.metadata_calls, portion, whole, METADATA_CALLS));
    item.ranks = fmin(item.ranks, ceil(portion->amounts[ROWS]));
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        item.bytes[direction] = round(part_of(item.bytes[direction], portion, whole, BYTES_READ + direction));
        item.active_ranks[direction] = fmin(item.active_ranks[direction], item.bytes[direction] ? item.ranks : 0);
    }
    return item;
}

/* A file has one name at a time, so the times under its names add up, while the same ranks may have used them all. */
static void merge_item(struct lk_item *total, const struct lk_item *item)
{
    total->last_rank = item->seconds > total->seconds ? item->last_rank : total->last_rank;
    lk_add_known(&total->seconds, item->seconds);
    lk_add_known(&total->total_seconds, item->total_seconds);
    lk_add_known(&total->calls, item->calls);
    lk_add_known(&total->metadata_calls, item->metadata_calls);
    total->ranks = fmax(total->ranks, item->ranks);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        double *active = &total->active_ranks[direction], own = item->active_ranks[direction];
        *active = *active >= 0 && own >= 0 ? fmax(*active, own) : LK_UNKNOWN;
        lk_add_known(&total->bytes[direction], item->bytes[direction]);
    }
}

static void add_item(struct lk_summary *summary, struct lk_map *items, struct lk_item item)
{
    size_t count = items->keys.count;
    struct lk_item *total = lk_map_entry(items, lk_key_pair(item.job, item.id), &item, sizeof item);
    if (lk_records_check(&summary->records, total) && items->keys.count == count)
        merge_item(total, &item);
}

static double size_of(const struct portion *portion)
{
    return portion->amounts[BYTES_READ] + portion->amounts[BYTES_WRITTEN] + portion->amounts[ROWS];
}

static void list_portions(struct division *division, struct lk_map *items)
{
    struct lk_summary *summary = division->summary;
    LK_EACH(const struct portion, portion, division->portions.items) {
        uint64_t key = key_of(portion->file);
        struct portion *whole = LK_MAP_FIND(division->wholes, struct portion, key);
        const struct portion *largest =
            LK_MAP_FIND(division->portions, struct portion, lk_key_pair(key, whole->later_id));
        whole->later_id = !largest || size_of(portion) > size_of(largest) ? portion->later_id : whole->later_id;
        if (portion->file->is_duplicate)
            continue;
        add_item(summary, items, item_of(summary, portion, whole));
        struct lk_renamed_part part = {
            (size_t)(portion->file - LK_MAP_ITEMS(summary->files, struct lk_job_file)),
            portion->later_id,
            part_of(1, portion, whole, SECONDS),
            part_of(1, portion, whole, METADATA_CALLS),
            {part_of(1, portion, whole, BYTES_READ), part_of(1, portion, whole, BYTES_WRITTEN)}};
        lk_records_check(&summary->records, lk_buffer_add(&summary->file_details.renamed_parts, &part, sizeof part));
    }
    LK_EACH(const struct portion, whole, division->wholes.items)
        lk_records_check(&summary->records, lk_map_entry(&summary->file_details.later_ids, key_of(whole->file),
                                                         &whole->later_id, sizeof whole->later_id));
}

void lk_list_files(struct lk_summary *summary)
{
    struct division division = {.summary = summary};
    struct lk_map *items = &summary->job_items[LK_FILES].rows;
    divide_files(&division);
    if (!summary->records.status)
        list_portions(&division, items);
    LK_EACH(const struct lk_job_file, file, summary->files.items) {
        if (file->is_duplicate || lk_index_find(&division.wholes.keys, key_of(file)) >= 0)
            continue;
        struct lk_item item = lk_file_item(summary, file);
        if (division.wholes.keys.count)
            add_item(summary, items, item);
        else
            lk_records_check(&summary->records, lk_buffer_add(&items->items, &item, sizeof item));
    }
    lk_index_free(&items->keys);
    lk_map_free(&division.portions);
    lk_map_free(&division.wholes);
}

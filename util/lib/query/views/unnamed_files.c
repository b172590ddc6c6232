#include "query/views/unnamed_files.h"

#include "format/hash.h"
#include "query/records/files.h"

#include <ctype.h>
#include <math.h>
#include <string.h>

/* What two names may have in common, the most telling first. Numbers in them are ignored. */
enum likeness { SAME_PATH, SAME_FOLDER_AND_EXTENSION, SAME_EXTENSION, LIKENESSES };

struct selected_part {
    double selected, all;
};

struct file_amounts {
    struct selected_part calls, bytes;
};

/* A site of one process that has calls on unnamed files. */
struct unnamed_site {
    struct file_amounts unnamed;
    struct selected_part named_calls; /* Stands in where no file has counters to go by. */
};

/* Some of a site's own files belong to this group. */
struct site_link {
    uint64_t site, group;
};

struct unnamed_search {
    struct lk_unnamed_files *files;
    struct lk_records records;
    struct lk_index operations; /* The keys of those that have such a site. */
    struct lk_index named;      /* By operation and id. */
    struct lk_map groups;       /* struct file_amounts of the files that no site names, by group_key. */
    struct lk_map links;        /* struct site_link. */
};

/* Stands for one operation of the row's process. */
static uint64_t operation_key(const struct lekha_batch *batch, size_t row, uint64_t operation)
{
    return lk_key_pair(
        lk_key_pair(batch->columns[LK_COL_JOB].cells[row].u, batch->columns[LK_COL_PROCESS].cells[row].u), operation);
}

static uint64_t site_key(const struct lekha_batch *batch, size_t row)
{
    uint64_t key = operation_key(batch, row, LK_CELLS(batch, site_calls, operation)[row].u);
    return lk_key_pair(lk_key_pair(key, LK_CELLS(batch, site_calls, stack)[row].u),
                       LK_CELLS(batch, site_calls, function)[row].u);
}

static uint64_t hash_without_digits(uint64_t hash, const char *text, const char *end)
{
    for (; text < end; text++)
        hash = isdigit((unsigned char)*text) ? hash : lk_key_pair(hash, (unsigned char)*text);
    return hash;
}

static uint64_t group_key(uint64_t operation, const char *path, bool is_dataset, enum likeness likeness)
{
    const char *name = strrchr(path, '/') ?: path, *end = strchr(name, 0), *extension = strrchr(name, '.') ?: end;
    uint64_t hash = lk_key_pair(lk_key_pair(operation, likeness), is_dataset);
    hash = hash_without_digits(hash, path,
                               likeness == SAME_PATH        ? extension
                               : likeness == SAME_EXTENSION ? path
                                                            : name);
    return hash_without_digits(hash, extension, end);
}

static void add_part(struct selected_part *sum, struct selected_part part)
{
    sum->selected += part.selected;
    sum->all += part.all;
}

static struct selected_part part_of(double amount, bool is_selected)
{
    return (struct selected_part){is_selected ? lk_or_zero(amount) : 0, lk_or_zero(amount)};
}

static bool is_row_selected(const struct unnamed_search *search, uint64_t id, uint64_t file)
{
    const struct lk_records *records = &search->records;
    return search->files->is_selected(search->files->view, (struct lekha_batch *)records->batch, records->row, id,
                                      file);
}

static uint64_t current_operation(const struct lk_records *records)
{
    return operation_key(records->batch, records->row, LK_CELL(records, site_calls, operation).u);
}

static void find_sites(struct unnamed_search *search)
{
    struct lk_records *records = &search->records;
    uint64_t unnamed = lk_name_id(LEKHA_OTHER_FILES);
    for (lk_records_start(records, LK_TABLE(site_calls)); lk_records_next(records);)
        if (LK_CELL(records, site_calls, id).u == unnamed)
            lk_records_check(records, LK_MAP_ENTRY(search->files->sites, struct unnamed_site,
                                                   site_key(records->batch, records->row)) &&
                                          lk_index_add(&search->operations, current_operation(records)) >= 0);
}

static void read_named_row(struct unnamed_search *search)
{
    struct lk_records *records = &search->records;
    uint64_t operation = current_operation(records), key = site_key(records->batch, records->row);
    uint64_t id = LK_CELL(records, site_calls, id).u, parent = LK_CELL(records, site_calls, parent_file).u;
    uint64_t file = parent && parent != UINT64_MAX ? parent : id;
    const char *path = lekha_name(records->log, file);
    if (!path || strcmp(path, LEKHA_OTHER_FILES) == 0 || lk_index_find(&search->operations, operation) < 0)
        return;
    lk_records_check(records, lk_index_add(&search->named, lk_key_pair(operation, id)) >= 0);
    struct unnamed_site *site = LK_MAP_FIND(search->files->sites, struct unnamed_site, key);
    if (!site)
        return;
    double calls = LK_AMOUNT(records, site_calls, calls);
    add_part(&site->named_calls, part_of(calls, is_row_selected(search, id, file)));
    for (enum likeness likeness = 0; likeness < LIKENESSES; likeness++) {
        struct site_link link = {key, group_key(operation, path, file != id, likeness)};
        lk_records_check(records, LK_MAP_ENTRY(search->groups, struct file_amounts, link.group) &&
                                      lk_map_entry(&search->links, lk_key_pair(key, link.group), &link, sizeof link));
    }
}

static void read_file_row(struct unnamed_search *search, const struct lk_file_scan *scan)
{
    const struct lk_records *records = &search->records;
    const double *measures = scan->record.measures;
    const double calls[] = {[LEKHA_SITE_READ] = measures[LK_ROLE_READS],
                            [LEKHA_SITE_WRITE] = measures[LK_ROLE_WRITES],
                            [LEKHA_SITE_SYNC] = measures[LK_ROLE_SYNCS],
                            [LEKHA_SITE_METADATA] = lk_metadata_calls(measures)};
    const double bytes[LK_COUNT_OF(calls)] = {
        [LEKHA_SITE_READ] = measures[LK_ROLE_BYTES_READ], [LEKHA_SITE_WRITE] = measures[LK_ROLE_BYTES_WRITTEN]};
    uint64_t id = lk_records_cell(records, scan->columns.of[LK_ROLE_ID]).u, file = scan->record.file;
    const char *path = lekha_name(records->log, file) ?: "";
    bool is_selected = is_row_selected(search, id, file);
    for (size_t i = 0; i < LK_COUNT_OF(calls); i++) {
        uint64_t operation = operation_key(records->batch, records->row, i);
        if (lk_index_find(&search->operations, operation) < 0 ||
            lk_index_find(&search->named, lk_key_pair(operation, id)) >= 0)
            continue;
        struct file_amounts *group = NULL;
        for (enum likeness likeness = 0; !group && likeness < LIKENESSES; likeness++)
            group = LK_MAP_FIND(search->groups, struct file_amounts, group_key(operation, path, file != id, likeness));
        if (group) {
            add_part(&group->calls, part_of(calls[i], is_selected));
            add_part(&group->bytes, part_of(bytes[i], is_selected));
        }
    }
}

/* A renamed file is followed by the times of its row. */
static void read_files(struct unnamed_search *search, const struct lk_file_table *table)
{
    struct lk_records *records = &search->records;
    double sizes[LK_DIRECTIONS][LK_SIZE_BINS] = {{0}};
    struct lk_file_scan scan = {records, table, .sizes = sizes};
    lk_file_scan_start(&scan);
    for (int c = 0; records->scan && c < table->table->column_count; c++)
        if (c == LK_COL_PROCESS || lk_unit_is_time(table->table->columns[c].unit))
            lk_scan_choose(records->scan, c);
    while (lk_file_scan_next(&scan))
        read_file_row(search, &scan);
}

enum lekha_status lk_unnamed_files_find(struct lk_unnamed_files *files, struct lekha_log *source)
{
    if (!lekha_name(source, lk_name_id(LEKHA_OTHER_FILES)))
        return LEKHA_OK;
    struct unnamed_search search = {files, .records.log = source};
    find_sites(&search);
    for (lk_records_start(&search.records, LK_TABLE(site_calls)); lk_records_next(&search.records);)
        read_named_row(&search);
    for (size_t i = 0; i < LK_FILE_TABLE_COUNT; i++)
        read_files(&search, &lk_file_tables[i]);
    LK_EACH(const struct site_link, link, search.links.items) {
        struct unnamed_site *site = LK_MAP_FIND(files->sites, struct unnamed_site, link->site);
        const struct file_amounts *group = LK_MAP_FIND(search.groups, struct file_amounts, link->group);
        if (site && group) {
            add_part(&site->unnamed.calls, group->calls);
            add_part(&site->unnamed.bytes, group->bytes);
        }
    }
    lk_index_free(&search.operations);
    lk_index_free(&search.named);
    lk_map_free(&search.groups);
    lk_map_free(&search.links);
    return search.records.status;
}

static double share_of(struct selected_part part, double otherwise)
{
    return part.all > 0 ? part.selected / part.all : otherwise;
}

static void cut_count(union lk_cell *cell, double share)
{
    if (cell->i > 0 && share < 1)
        cell->i = llround((double)cell->i * share);
}

bool lk_unnamed_files_keep(const struct lk_unnamed_files *files, struct lekha_batch *batch, size_t row)
{
    if (!files->sites.keys.count || LK_CELLS(batch, site_calls, id)[row].u != lk_name_id(LEKHA_OTHER_FILES))
        return false;
    const struct unnamed_site *site = LK_MAP_FIND(files->sites, struct unnamed_site, site_key(batch, row));
    if (!site)
        return false;
    double share = share_of(site->unnamed.calls, share_of(site->named_calls, 0));
    cut_count(&LK_CELLS(batch, site_calls, calls)[row], share);
    cut_count(&LK_CELLS(batch, site_calls, sampled_calls)[row], share);
    cut_count(&LK_CELLS(batch, site_calls, bytes)[row], share_of(site->unnamed.bytes, share));
    if (LK_CELLS(batch, site_calls, time)[row].f > 0)
        LK_CELLS(batch, site_calls, time)[row].f *= share;
    LK_CELLS(batch, site_calls, estimated)[row].i |= share < 1;
    return LK_CELLS(batch, site_calls, calls)[row].i > 0;
}

void lk_unnamed_files_free(struct lk_unnamed_files *files)
{
    lk_map_free(&files->sites);
}

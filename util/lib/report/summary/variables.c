/* Adds up the rows of datasets and variables: for each file, and for each name over the files of a component. */
#include "base/order.h"
#include "format/hash.h"
#include "report/summary/aggregates.h"

#include <string.h>

enum { CHUNK_DIMENSIONS = 5 };

/* Without its own time in storage, a variable is given the file's only if it has this share of the library's time. */
#define DOMINANT_SHARE 0.9

/* The time of one variable in one library. The rows of a rank are adjacent, so only the latest rank is kept. */
struct timing {
    double total, storage, deferred;
    double slowest; /* Of the ranks that have rows of their own, in the current job. */
    double summed;  /* Over those ranks. */
    double shared;  /* What rows of all ranks and earlier jobs add to that. */
    double latest, ranks;
    size_t job;
    int64_t rank;
};

/* A library beneath the one that the program called has the greater time if it did its work when the file closed. */
enum { CALLED, BENEATH, TIMINGS };

struct entry {
    struct lk_variable variable;
    struct timing timings[TIMINGS];
    size_t total;     /* Of a variable in one file: the number of its total. */
    double costliest; /* Of a total: the time of the file that it names. */
};

struct reading {
    struct lk_summary *summary;
    struct lk_map in_files, totals; /* struct entry */
};

static const struct entry fresh_entry = {
    .variable = {.storage_seconds = LK_UNKNOWN,
                 .fill_bytes = LK_UNKNOWN,
                 .fill_seconds = LK_UNKNOWN,
                 .filters = LK_UNKNOWN,
                 .chunk_bytes = LK_UNKNOWN},
    .timings = {{.storage = LK_UNKNOWN}, {.storage = LK_UNKNOWN}},
};

static double amount(const struct lk_file_scan *scan, enum lk_role role)
{
    return lk_amount(scan->records, scan->columns.of[role]);
}

/* In a job without ranks, the times of processes that take turns add up. */
static double elapsed_time(const struct lk_summary *summary, const struct timing *timing)
{
    const struct lk_job_summary *job = &summary->jobs[timing->job];
    double in_turn = job->has_ranks ? LK_UNKNOWN : lk_io_at_stake(job, timing->summed, LK_UNKNOWN);
    return timing->shared + fmax(timing->slowest, in_turn);
}

static void add_time(const struct lk_summary *summary, struct timing *timing, const struct lk_file_scan *scan)
{
    const struct lk_job_summary *job = lk_current_job(summary);
    const struct lk_records *records = scan->records;
    const double *measures = scan->record.measures;
    double deferred = lk_or_zero(amount(scan, LK_ROLE_DEFERRED_TIME)), ranks = (double)job->ranks;
    double own = lk_time_in_calls(measures);
    timing->total += own + deferred;
    timing->deferred += deferred;
    lk_add_known(&timing->storage, measures[LK_ROLE_STORAGE_TIME]);
    if (timing->job != records->job_index) {
        timing->shared = elapsed_time(summary, timing);
        timing->slowest = timing->summed = timing->latest = timing->ranks = 0;
        timing->job = records->job_index;
    }
    if (records->rank < 0) {
        timing->shared += fmax(own / ranks, fmin(amount(scan, LK_ROLE_SLOWEST_TIME), own)) + deferred / ranks;
        timing->ranks = ranks;
        return;
    }
    if (!timing->ranks || timing->rank != records->rank) {
        timing->ranks = fmin(timing->ranks + 1, ranks);
        timing->rank = records->rank;
        timing->latest = 0;
    }
    timing->summed += own + deferred;
    timing->latest += own + deferred;
    timing->slowest = fmax(timing->slowest, timing->latest);
}

static double chunk_bytes(const struct lk_file_scan *scan)
{
    int first = scan->columns.of[LK_ROLE_CHUNK_SHAPE];
    double elements = lk_amount(scan->records, first), element_size = amount(scan, LK_ROLE_ELEMENT_SIZE);
    for (int i = 1; elements > 0 && i < CHUNK_DIMENSIONS; i++)
        elements *= fmax(lk_amount(scan->records, first + i), 1);
    return elements < 0 || element_size < 0 ? LK_UNKNOWN : elements * element_size;
}

/* A name that does not begin with its file's, as after --obfuscate, is shown whole. The file has its last name. */
static void name_variable(struct lk_summary *summary, struct lk_variable *variable)
{
    variable->name = lk_summary_name(summary, variable->id);
    variable->file_name = variable->file != variable->id ? lekha_name(summary->log, variable->file) : NULL;
    size_t length = variable->file_name ? strlen(variable->file_name) : 0;
    if (length && strncmp(variable->name, variable->file_name, length) == 0 && variable->name[length] == ':' &&
        variable->name[length + 1])
        variable->name += length + 1;
    if (variable->file_name)
        variable->file_name = lk_summary_name(summary, lk_listed_id(summary, variable->job, variable->file));
}

/* The entry of the current row's variable, which then has a total too; NULL if memory ran out. */
static struct entry *find_entry(struct reading *reading, const struct lk_file_scan *scan)
{
    struct lk_summary *summary = reading->summary;
    size_t job = summary->records.job_index, known = reading->in_files.keys.count;
    uint64_t id = lk_records_cell(scan->records, scan->columns.of[LK_ROLE_ID]).u;
    struct entry *entry = lk_map_entry(&reading->in_files, lk_key_pair(job, id), &fresh_entry, sizeof *entry);
    if (!entry || reading->in_files.keys.count == known)
        return entry;
    struct lk_variable *variable = &entry->variable;
    variable->job = job;
    variable->component = summary->jobs[job].component;
    variable->interface = scan->table->interface;
    variable->id = id;
    variable->file = scan->record.file;
    variable->files = 1;
    name_variable(summary, variable);
    uint64_t key = lk_key_pair(lk_key_pair(variable->component, variable->interface), lk_name_id(variable->name));
    struct entry *total = lk_map_entry(&reading->totals, key, &fresh_entry, sizeof *total);
    entry->total = total ? (size_t)(total - LK_MAP_ITEMS(reading->totals, struct entry)) : 0;
    return total ? entry : NULL;
}

static void add_row(struct reading *reading, const struct lk_file_scan *scan)
{
    struct entry *entry = find_entry(reading, scan);
    if (!lk_records_check(scan->records, entry))
        return;
    struct lk_variable *variable = &entry->variable;
    int level = variable->interface == scan->table->interface ? CALLED : BENEATH;
    add_time(reading->summary, &entry->timings[level], scan);
    add_time(reading->summary, &LK_MAP_ITEMS(reading->totals, struct entry)[entry->total].timings[level], scan);
    variable->filters = fmax(variable->filters, amount(scan, LK_ROLE_FILTERS));
    variable->chunk_bytes = fmax(variable->chunk_bytes, chunk_bytes(scan));
    lk_add_known(&variable->fill_bytes, amount(scan, LK_ROLE_FILL_BYTES));
    lk_add_known(&variable->fill_seconds, amount(scan, LK_ROLE_FILL_TIME));
    for (int direction = 0; level == CALLED && direction < LK_DIRECTIONS; direction++) {
        variable->calls[direction] += lk_or_zero(scan->record.measures[LK_ROLE_READS + direction]);
        variable->bytes[direction] += lk_or_zero(scan->record.measures[LK_ROLE_BYTES_READ + direction]);
    }
}

static void read_table(struct reading *reading, const struct lk_file_table *table)
{
    uint64_t size_roles = UINT64_C(1) << LK_ROLE_READ_SIZES | UINT64_C(1) << LK_ROLE_WRITE_SIZES;
    struct lk_file_scan scan = {.records = &reading->summary->records, .table = table, .unwanted = size_roles};
    lk_file_scan_start(&scan);
    int shape = scan.records->scan ? scan.columns.of[LK_ROLE_CHUNK_SHAPE] : -1;
    for (int i = 1; shape >= 0 && i < CHUNK_DIMENSIONS; i++)
        lk_scan_choose(scan.records->scan, shape + i);
    while (lk_file_scan_next(&scan))
        add_row(reading, &scan);
}

static const struct timing *longer_timing(const struct entry *entry)
{
    return &entry->timings[entry->timings[BENEATH].total > entry->timings[CALLED].total ? BENEATH : CALLED];
}

static const struct lk_job_file *file_of(const struct lk_summary *summary, const struct lk_variable *variable)
{
    return LK_MAP_FIND(summary->files, struct lk_job_file, lk_key_pair(variable->job, variable->file));
}

/* netCDF-4 keeps a dataset without data for each dimension, and ADIOS2 one for each step of a variable. */
static bool is_made_by_library(const struct lk_summary *summary, const struct lk_variable *variable)
{
    const struct lk_job_file *file = variable->interface == LK_INTERFACE_HDF5 ? file_of(summary, variable) : NULL;
    return file && (file->uses[LK_INTERFACE_ADIOS] ||
                    (file->uses[LK_INTERFACE_NETCDF] && !lk_both_directions(variable->calls)));
}

static void estimate_storage(const struct lk_summary *summary, struct lk_variable *variable)
{
    const struct lk_job_file *file = file_of(summary, variable);
    const struct lk_file_use *library = file ? lk_use_of(summary, file, variable->interface) : NULL;
    if (!library)
        return;
    double share = lk_use_time(library) > 0 ? variable->total_seconds / lk_use_time(library) : 0;
    for (enum lk_interface_id i = 0; share >= DOMINANT_SHARE && i < LK_INTERFACE_COUNT; i++) {
        const struct lk_file_use *below = lk_use_of(summary, file, i);
        if (below && lk_interfaces[i].layer < LK_IO_LAYER_LIBRARY)
            variable->storage_seconds = fmax(variable->storage_seconds, share * lk_use_time(below));
    }
    /* If the layers below took longer than the library, they served other calls too. */
    if (variable->storage_seconds > variable->total_seconds)
        variable->storage_seconds = LK_UNKNOWN;
    variable->is_storage_estimated = variable->storage_seconds >= 0;
}

static void finish_variable(const struct lk_summary *summary, struct entry *entry)
{
    struct lk_variable *variable = &entry->variable;
    const struct timing *timing = longer_timing(entry);
    variable->seconds = elapsed_time(summary, timing);
    variable->total_seconds = timing->total;
    variable->deferred_seconds = timing->deferred;
    variable->storage_seconds = timing->storage;
    variable->ranks = entry->timings[CALLED].ranks;
    if (variable->storage_seconds < 0)
        estimate_storage(summary, variable);
    /* Calls that overlap in several threads count once in the total, but each in the time in storage. */
    variable->storage_seconds = fmin(variable->storage_seconds, variable->total_seconds);
}

static void add_to_total(struct entry *entry, const struct lk_variable *part)
{
    struct lk_variable *total = &entry->variable;
    if (!total->files) {
        *total = *part;
        entry->costliest = part->total_seconds;
        return;
    }
    if (part->total_seconds > entry->costliest) {
        entry->costliest = part->total_seconds;
        total->job = part->job;
        total->id = part->id;
        total->file = part->file;
        total->file_name = part->file_name;
    }
    total->files++;
    total->total_seconds += part->total_seconds;
    total->deferred_seconds += part->deferred_seconds;
    bool has_storage = total->storage_seconds >= 0 && part->storage_seconds >= 0;
    total->storage_seconds = has_storage ? total->storage_seconds + part->storage_seconds : LK_UNKNOWN;
    total->is_storage_estimated = has_storage && (total->is_storage_estimated || part->is_storage_estimated);
    for (int direction = 0; direction < LK_DIRECTIONS; direction++) {
        total->calls[direction] += part->calls[direction];
        total->bytes[direction] += part->bytes[direction];
    }
    lk_add_known(&total->fill_bytes, part->fill_bytes);
    lk_add_known(&total->fill_seconds, part->fill_seconds);
    total->ranks = fmax(total->ranks, part->ranks);
    total->filters = fmax(total->filters, part->filters);
    total->chunk_bytes = fmax(total->chunk_bytes, part->chunk_bytes);
}

static void list_variable(struct lk_summary *summary, struct lk_buffer *list, struct lk_variable *variable)
{
    double run_time = summary->components[variable->component].run_time;
    if (run_time > 0)
        variable->seconds = fmin(variable->seconds, run_time);
    lk_records_check(&summary->records, lk_buffer_add(list, variable, sizeof *variable));
}

void lk_read_variables(struct lk_summary *summary)
{
    struct reading reading = {.summary = summary};
    for (int interface = LK_INTERFACE_COUNT - 1; interface >= 0; interface--)
        for (const struct lk_file_table *table = lk_file_tables; table < lk_file_tables + LK_FILE_TABLE_COUNT; table++)
            if ((int)table->interface == interface && lekha_has_rows(summary->log, table->table) &&
                lk_role_columns(table->table).of[LK_ROLE_DEFERRED_TIME] >= 0)
                read_table(&reading, table);

    LK_EACH(struct entry, entry, reading.in_files.items) {
        if (summary->records.status || is_made_by_library(summary, &entry->variable))
            continue;
        finish_variable(summary, entry);
        add_to_total(&LK_MAP_ITEMS(reading.totals, struct entry)[entry->total], &entry->variable);
        list_variable(summary, &summary->variables.in_files, &entry->variable);
    }
    LK_EACH(struct entry, total, reading.totals.items) {
        if (summary->records.status || !total->variable.files)
            continue;
        total->variable.seconds = elapsed_time(summary, longer_timing(total));
        total->variable.ranks = fmax(total->variable.ranks, total->timings[CALLED].ranks);
        list_variable(summary, &summary->variables.totals, &total->variable);
    }
    lk_map_free(&reading.in_files);
    lk_map_free(&reading.totals);
}

static double weight(const struct lk_variable *variable, enum lk_item_order order)
{
    return lk_amount_in_order(order, variable->seconds, lk_both_directions(variable->bytes),
                              lk_both_directions(variable->calls));
}

static int heavier_first(const void *left, const void *right, void *order)
{
    const struct lk_variable *a = left, *b = right;
    double x = weight(a, *(enum lk_item_order *)order), y = weight(b, *(enum lk_item_order *)order);
    return LK_COMPARE(y, x) ?: strcmp(a->name, b->name) ?: LK_COMPARE(a->component, b->component)
               ?: LK_COMPARE(a->interface, b->interface);
}

void lk_variables_sort(struct lk_variables *variables, enum lk_item_order order)
{
    LK_SORT_WITH(variables->totals, struct lk_variable, heavier_first, &order);
}

void lk_variables_free(struct lk_variables *variables)
{
    lk_buffer_free(&variables->in_files);
    lk_buffer_free(&variables->totals);
}

/* --total, --perf, --file and --file-list for one module. One scan feeds them all. */
#include "export/listing/lines.h"
#include "query/aggregate/rank_spread.h"

#include <inttypes.h>
#include <math.h>
#include <sys/param.h>

struct module_summary {
    struct lk_listing *listing;
    const struct lk_section *section;
    struct lk_role_columns columns;
    bool has_rows, has_bytes, has_times; /* Whether any record of the module measured them. */

    struct lk_groups total; /* --total: one group of all records. */
    union lk_cell *last_row;
    struct lk_rank_spread extremes; /* The fastest and slowest rank; meaningful only for a single file. */
    bool has_several_files;

    struct lk_groups ranks; /* --perf: the times of each rank, and the next two. */
    uint64_t bytes;
    double shared_time;

    struct lk_groups files, file_details; /* --file and the lists of files. */
};

/* clang-format off */
#define FILE_COLUMNS(X) \
    X(id, U64, KEY)         X(bytes, U64, SUM)       X(records, U64, SUM)      X(ranks, U64, SUM) \
    X(max_offset, I64, MAX) X(time, F64, SUM)        X(slowest_time, F64, MAX) \
    X(was_read, I64, OR)    X(was_written, I64, OR)  X(has_shared_record, I64, OR)
/* clang-format on */
LK_DERIVED_TABLE(file, FILE_COLUMNS);

enum file_class { TOTAL, READ_ONLY, WRITE_ONLY, READ_WRITE, UNIQUE, SHARED, CLASS_COUNT };

#define RANK_COLUMNS(X) X(rank, U64, KEY) X(io, F64, SUM) X(meta, F64, SUM) X(read_write, F64, SUM)
LK_DERIVED_TABLE(rank_times, RANK_COLUMNS);

/* The roles of the rank's bytes and time follow that of its number. */
static struct lk_rank_cost stored_extreme(const int *columns, const union lk_cell *row, enum lk_role rank)
{
    return (struct lk_rank_cost){row[columns[rank]].i, row[columns[rank + 1]].i, lk_seconds_in(row, columns[rank + 2])};
}

static bool add_to_total(struct module_summary *summary, const union lk_cell *row, struct lk_rank_cost cost)
{
    const struct lekha_table *table = summary->section->table;
    const int *columns = summary->columns.of;
    union lk_cell *last = summary->last_row;
    struct lk_rank_spread *extremes = &summary->extremes;
    summary->has_several_files |= extremes->ranks && last[columns[LK_ROLE_ID]].u != row[columns[LK_ROLE_ID]].u;
    if (!summary->has_several_files) {
        struct lk_rank_cost fastest = cost.rank < 0 ? stored_extreme(columns, row, LK_ROLE_FASTEST_RANK) : cost;
        struct lk_rank_cost slowest = cost.rank < 0 ? stored_extreme(columns, row, LK_ROLE_SLOWEST_RANK) : cost;
        if (!extremes->ranks || fastest.time < extremes->fastest.time)
            extremes->fastest = fastest;
        if (!extremes->ranks || slowest.time > extremes->slowest.time)
            extremes->slowest = slowest;
        extremes->ranks++;
    }
    /* Some releases of Darshan added up their -1 over the ranks. */
    for (int c = 0, count = table->column_count; c < count; c++) {
        bool is_unmeasured = row[c].i < 0 && table->columns[c].rule == LK_SUM && table->columns[c].type == LEKHA_I64;
        last[c] = is_unmeasured ? (union lk_cell){.i = -1} : row[c];
    }
    return lk_groups_add_under(&summary->total, 0, last);
}

/* Column `c` as darshan-parser totals it: starting from zeros, and with a setting taken from the last record. */
static union lk_cell as_darshan_totals(const struct module_summary *summary, const union lk_cell *sums, int c)
{
    const struct lekha_table *table = summary->section->table;
    const struct lk_column_schema *column = &table->columns[c];
    if (column->rule == LK_SAME)
        return summary->last_row[c];
    if (column->unit == LK_UNIT_TIMESTAMP && sums[c].f < 0)
        return (union lk_cell){0};
    if (column->rule == LK_WITH && sums[c].i != -1 && !(sums[lk_column_by_id(table, column->argument)].f > 0))
        return (union lk_cell){0};
    return sums[c];
}

static void print_number(struct lk_text *text, char separator, enum lekha_type type, union lk_cell cell)
{
    lk_text_char(text, separator);
    lk_text_commit(text, lk_put_number(lk_text_room(text, LK_NUMBER_CAPACITY), type, cell));
}

static void print_total(struct module_summary *summary)
{
    struct lk_text *text = &summary->listing->text;
    const struct lekha_table *table = summary->section->table;
    union lk_cell *sums = lk_groups_find(&summary->total, 0);
    if (summary->has_several_files)
        summary->extremes.fastest = summary->extremes.slowest = (struct lk_rank_cost){-1, -1, 0};
    lk_rank_spread_store(&summary->extremes, &summary->columns, sums);
    int first, end;
    lk_section_counters(summary->listing, summary->section, &first, &end);
    lk_text_string(text, "\n# Each counter over all records. What no record measured is -1.\n");
    for (int c = first; c < end; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        if (column->type == LEKHA_TEXT)
            continue;
        struct lk_line_label label = lk_counter_label(summary->section, c);
        lk_text_format(text, "total_%s:", label.text);
        print_number(text, ' ', column->type == LEKHA_F64 ? LEKHA_F64 : LEKHA_I64, as_darshan_totals(summary, sums, c));
        lk_text_char(text, '\n');
        if (column->unit == LK_UNIT_TIMESTAMP && sums[c].f == -1)
            lk_text_format(text, "# The 0 above stands for no value: %s was not recorded.\n", label.text);
    }
}

static bool add_to_performance(struct module_summary *summary, const union lk_cell *row, struct lk_rank_cost cost,
                               double slowest_time)
{
    const int *of = summary->columns.of;
    struct rank_times times = {(uint64_t)cost.rank, cost.time, lk_seconds_in(row, of[LK_ROLE_METADATA_TIME]),
                               lk_seconds_in(row, of[LK_ROLE_READ_TIME]) + lk_seconds_in(row, of[LK_ROLE_WRITE_TIME])};
    summary->bytes += (uint64_t)cost.bytes;
    summary->shared_time += cost.rank < 0 ? slowest_time : 0;
    return cost.rank < 0 || lk_groups_add(&summary->ranks, &times);
}

static void print_performance(const struct module_summary *summary, struct lk_text *text)
{
    struct rank_times slowest = {0};
    LK_EACH(const struct rank_times, times, summary->ranks.rows.items)
        if (times->io > slowest.io || (times->io == slowest.io && times->rank < slowest.rank))
            slowest = *times;
    int64_t bytes = summary->has_bytes ? (int64_t)summary->bytes : -1;
    double shared_time = summary->shared_time, time = slowest.io + shared_time;
    double rate = bytes == -1 ? -1 : time == 0 ? 0 : (double)bytes / 1048576 / time;
    if (!summary->has_times)
        slowest.io = slowest.meta = slowest.read_write = shared_time = time = rate = -1;
    lk_text_format(text,
                   "\n# The rate as limited by the slowest rank: its time in records of single ranks (\"unique\"),\n"
                   "# plus the slowest rank's time in each record of all ranks (\"shared\").\n"
                   "# total_bytes: %" PRId64 "\n"
                   "# unique files: slowest_rank_io_time: %f\n"
                   "# unique files: slowest_rank_meta_only_time: %f\n"
                   "# unique files: slowest_rank_rw_only_time: %f\n"
                   "# unique files: slowest_rank: %" PRIu64 "\n"
                   "# shared files: time_by_slowest: %f\n"
                   "# agg_time_by_slowest: %f # seconds\n"
                   "# agg_perf_by_slowest: %f # MiB/s\n",
                   bytes, slowest.io, slowest.meta, slowest.read_write, slowest.rank, shared_time, time, rate);
}

/* `slowest_time` is the row's time on its slowest rank. Returns false if memory ran out. */
static bool add_to_file(struct module_summary *summary, const union lk_cell *row, struct lk_rank_cost cost,
                        double slowest_time)
{
    const int *of = summary->columns.of;
    struct file file = {.id = row[of[LK_ROLE_ID]].u,
                        .bytes = (uint64_t)cost.bytes,
                        .records = 1,
                        .ranks = cost.rank >= 0,
                        .time = cost.time,
                        .slowest_time = fmax(slowest_time, 0),
                        .was_read = row[of[LK_ROLE_BYTES_READ]].i > 0,
                        .was_written = row[of[LK_ROLE_BYTES_WRITTEN]].i > 0,
                        .has_shared_record = cost.rank < 0};
    if (of[LK_ROLE_MAX_OFFSET_READ] >= 0)
        file.max_offset = MAX(row[of[LK_ROLE_MAX_OFFSET_READ]].i, row[of[LK_ROLE_MAX_OFFSET_WRITTEN]].i);
    return lk_groups_add_under(&summary->files, file.id, &file) &&
           (!summary->listing->options->file_list_detailed ||
            lk_groups_add_under(&summary->file_details, file.id, row));
}

static bool is_in_class(const struct file *file, enum file_class class)
{
    bool is_shared = file->has_shared_record || file->records > 1;
    switch (class) {
    case READ_ONLY: return file->was_read && !file->was_written;
    case WRITE_ONLY: return file->was_written && !file->was_read;
    case READ_WRITE: return file->was_read && file->was_written;
    case UNIQUE: return !is_shared;
    case SHARED: return is_shared;
    default: return true;
    }
}

static void print_file_classes(const struct module_summary *summary)
{
    static const char *const names[CLASS_COUNT] = {"total",      "read_only", "write_only",
                                                   "read_write", "unique",    "shared"};
    struct lk_text *text = &summary->listing->text;
    lk_text_string(text, "\n# Files by their use: how many, the bytes read and written, and the highest offset.\n"
                         "# A file is unique if one rank used it, and shared if several did.\n");
    for (enum file_class class = TOTAL; class < CLASS_COUNT; class ++) {
        struct file sum = {0};
        LK_EACH(const struct file, file, summary->files.rows.items) {
            if (is_in_class(file, class)) {
                sum.records++;
                sum.bytes += file->bytes;
                sum.max_offset =
                    summary->columns.of[LK_ROLE_MAX_OFFSET_READ] < 0 ? -1 : MAX(sum.max_offset, file->max_offset);
            }
        }
        lk_text_format(text, "# %s: %" PRIu64 " %" PRId64 " %" PRId64 "\n", names[class], sum.records,
                       summary->has_bytes || !sum.records ? (int64_t)sum.bytes : -1, sum.max_offset);
    }
}

/* A record of rank -1 stands for all ranks of its own job. Only the log before flattening knows that job. */
static void count_ranks_of_shared_records(struct module_summary *summary)
{
    struct lekha_log *jobs = summary->listing->jobs;
    struct lekha_scan *scan = lekha_scan_open(jobs, summary->section->table);
    int id = summary->columns.of[LK_ROLE_ID];
    lk_scan_choose(scan, id);
    for (const struct lekha_batch *batch; (batch = lekha_scan_next(scan));) {
        for (size_t row = 0; row < batch->rows; row++) {
            const struct lk_jobs_row *job = lk_catalog_job(&jobs->catalog, batch->columns[LK_COL_JOB].cells[row].i);
            struct file *file = lk_groups_find(&summary->files, batch->columns[id].cells[row].u);
            if (batch->columns[LK_COL_RANK].cells[row].i < 0 && file)
                file->ranks += job && job->nprocs > 0 ? (uint64_t)job->nprocs : 1;
        }
    }
    if (lekha_scan_close(scan) != LEKHA_OK)
        lk_listing_check(summary->listing, lk_pass_on(&summary->listing->log->error, &jobs->error));
}

/* Darshan's timestamps, the counts of opens, the size histograms, and then the bytes. Returns how many. */
static int list_details(const struct lekha_table *table, int *columns)
{
    int count = 0;
    for (int part = 0; part < 4; part++) {
        for (int c = 0; c < table->column_count; c++) {
            const char *name = table->columns[c].name;
            bool belongs[] = {table->columns[c].unit == LK_UNIT_TIMESTAMP && !strstr(name, "emptied") &&
                                  !strstr(name, "removed"),
                              strstr(name, "opens") && strcmp(name, "fdopens") != 0, strncmp(name, "size_", 5) == 0,
                              strcmp(name, "bytes_read") == 0 || strcmp(name, "bytes_written") == 0};
            if (belongs[part])
                columns[count++] = c;
        }
    }
    return count;
}

static void print_file(const struct module_summary *summary, const struct file *file, const int *details,
                       int detail_count)
{
    struct lk_text *text = &summary->listing->text;
    uint64_t id = file->id;
    lk_text_u64(text, id);
    lk_text_char(text, '\t');
    lk_text_escaped(text, lekha_name(summary->listing->log, id) ?: "(null)");
    print_number(text, '\t', LEKHA_U64, (union lk_cell){.u = file->ranks});
    print_number(text, '\t', LEKHA_F64, (union lk_cell){.f = summary->has_times ? file->slowest_time : -1});
    print_number(text, '\t', LEKHA_F64,
                 (union lk_cell){.f = summary->has_times ? file->time / (double)file->ranks : -1});
    const union lk_cell *total = lk_groups_find(&summary->file_details, id);
    for (int i = 0; i < detail_count; i++)
        print_number(text, '\t', summary->section->table->columns[details[i]].type, total[details[i]]);
    lk_text_char(text, '\n');
}

static void print_file_list(struct module_summary *summary)
{
    struct lk_text *text = &summary->listing->text;
    int details[summary->section->table->column_count];
    int detail_count =
        summary->listing->options->file_list_detailed ? list_details(summary->section->table, details) : 0;
    count_ranks_of_shared_records(summary);
    lk_text_string(text,
                   "\n# A line for each file: the ranks that used it, and the I/O time of the slowest and on average.\n"
                   "# <record_id>\t<file_name>\t<nprocs>\t<slowest>\t<avg>");
    for (int i = 0; i < detail_count; i++)
        lk_text_format(text, "\t<%s>", lk_counter_label(summary->section, details[i]).text);
    lk_text_char(text, '\n');
    for (size_t i = 0; i < summary->files.rows.keys.count && lk_listing_is_ok(summary->listing); i++)
        print_file(summary, &LK_MAP_ITEMS(summary->files.rows, struct file)[i], details, detail_count);
}

static void add_row(struct lk_listing *listing, const struct lekha_batch *batch, size_t index, void *context)
{
    const struct lk_counter_options *options = listing->options;
    struct module_summary *summary = context;
    const int *of = summary->columns.of;
    union lk_cell row[batch->table->column_count];
    lk_batch_get_row(batch, index, row);
    struct lk_rank_cost cost = lk_rank_cost_of(&summary->columns, row);
    double slowest_time = cost.rank < 0 ? lk_seconds_in(row, of[LK_ROLE_SLOWEST_TIME]) : cost.time;
    bool wants_files = options->file || options->file_list || options->file_list_detailed;
    summary->has_rows = true;
    summary->has_bytes |= row[of[LK_ROLE_BYTES_READ]].i != -1 || row[of[LK_ROLE_BYTES_WRITTEN]].i != -1;
    summary->has_times |= row[of[LK_ROLE_READ_TIME]].f != -1 || row[of[LK_ROLE_WRITE_TIME]].f != -1 ||
                          row[of[LK_ROLE_METADATA_TIME]].f != -1;
    if ((options->total && !add_to_total(summary, row, cost)) ||
        (options->perf && !add_to_performance(summary, row, cost, slowest_time)) ||
        (wants_files && !add_to_file(summary, row, cost, slowest_time)))
        lk_listing_no_memory(listing);
}

void lk_print_summaries(struct lk_listing *listing, const struct lk_section *section)
{
    const struct lk_counter_options *options = listing->options;
    if (!options->total && !options->file && !options->perf && !options->file_list && !options->file_list_detailed) {
        lk_print_records(listing, section);
        return;
    }
    union lk_cell last_row[section->table->column_count];
    struct module_summary summary = {
        .listing = listing,
        .section = section,
        .columns = lk_role_columns(section->table),
        .total.table = section->table,
        .last_row = last_row,
        .ranks.table = &rank_times_table,
        .files.table = &file_table,
        .file_details.table = section->table,
    };
    lk_print_records_with(listing, section, add_row, &summary);
    if (!lk_groups_finish(&summary.total))
        lk_listing_no_memory(listing);
    if (summary.has_rows && lk_listing_is_ok(listing)) {
        if (options->total)
            print_total(&summary);
        if (options->file)
            print_file_classes(&summary);
        if (options->perf)
            print_performance(&summary, &listing->text);
        if (options->file_list || options->file_list_detailed)
            print_file_list(&summary);
    }
    lk_groups_free(&summary.total);
    lk_groups_free(&summary.ranks);
    lk_groups_free(&summary.files);
    lk_groups_free(&summary.file_details);
}

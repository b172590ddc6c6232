/* --total and --perf, and the scan that feeds every summary. */
#include "export/listing/summaries.h"

#include <inttypes.h>

#define RANK_COLUMNS(X) X(rank, U64, KEY) X(io, F64, SUM) X(meta, F64, SUM) X(read_write, F64, SUM)
LK_DERIVED_TABLE(rank_times, RANK_COLUMNS);

/* The roles of the rank's bytes and time follow that of its number. */
static struct lk_rank_cost stored_extreme(const int *columns, const union lk_cell *row, enum lk_role rank)
{
    return (struct lk_rank_cost){row[columns[rank]].i, row[columns[rank + 1]].i, lk_seconds_in(row, columns[rank + 2])};
}

static bool add_to_total(struct lk_module_summary *summary, const union lk_cell *row, struct lk_rank_cost cost)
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
static union lk_cell as_darshan_totals(const struct lk_module_summary *summary, const union lk_cell *sums, int c)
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

static void print_total(struct lk_module_summary *summary)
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
        lk_text_format(text, "total_%s: ", label.text);
        lk_text_commit(text, lk_put_number(lk_text_room(text, LK_NUMBER_CAPACITY),
                                           column->type == LEKHA_F64 ? LEKHA_F64 : LEKHA_I64,
                                           as_darshan_totals(summary, sums, c)));
        lk_text_char(text, '\n');
        if (column->unit == LK_UNIT_TIMESTAMP && sums[c].f == -1)
            lk_text_format(text, "# The 0 above stands for no value: %s was not recorded.\n", label.text);
    }
}

static bool add_to_performance(struct lk_module_summary *summary, const union lk_cell *row, struct lk_rank_cost cost,
                               double slowest_time)
{
    const int *of = summary->columns.of;
    struct rank_times times = {(uint64_t)cost.rank, cost.time, lk_seconds_in(row, of[LK_ROLE_METADATA_TIME]),
                               lk_seconds_in(row, of[LK_ROLE_READ_TIME]) + lk_seconds_in(row, of[LK_ROLE_WRITE_TIME])};
    summary->bytes += (uint64_t)cost.bytes;
    summary->shared_time += cost.rank < 0 ? slowest_time : 0;
    return cost.rank < 0 || lk_groups_add(&summary->ranks, &times);
}

static void print_performance(const struct lk_module_summary *summary, struct lk_text *text)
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

static void add_row(struct lk_listing *listing, const struct lekha_batch *batch, size_t index, void *context)
{
    const struct lk_counter_options *options = listing->options;
    struct lk_module_summary *summary = context;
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
        (wants_files && !lk_file_summary_add(summary, row, cost, slowest_time)))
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
    struct lk_module_summary summary = {
        .listing = listing,
        .section = section,
        .columns = lk_role_columns(section->table),
        .total.table = section->table,
        .last_row = last_row,
        .ranks.table = &rank_times_table,
        .file_details.table = section->table,
    };
    lk_print_records_with(listing, section, add_row, &summary);
    if (!lk_groups_finish(&summary.total))
        lk_listing_no_memory(listing);
    if (summary.has_rows && lk_listing_is_ok(listing)) {
        if (options->total)
            print_total(&summary);
        if (options->file)
            lk_file_summary_print_classes(&summary);
        if (options->perf)
            print_performance(&summary, &listing->text);
        if (options->file_list || options->file_list_detailed)
            lk_file_summary_print_list(&summary);
    }
    lk_groups_free(&summary.total);
    lk_groups_free(&summary.ranks);
    lk_groups_free(&summary.files);
    lk_groups_free(&summary.file_details);
}

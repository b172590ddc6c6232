/* --total and --perf, and the scan that feeds every summary. */
#include "export/listing/summaries.h"

#include <inttypes.h>

struct total {
    struct lk_totals sums;
    union lk_cell *last_row;
    struct lk_spread extremes; /* Of the first file, as long as there is no other. */
    bool has_several_files;
};

struct rank_times {
    double io, meta, read_write;
};

struct performance {
    uint64_t bytes;
    double shared_time;
    struct lk_map ranks; /* struct rank_times */
};

struct summaries {
    struct lk_lines *lines;
    const struct lk_section *section;
    struct lk_effort_columns effort;
    int slowest_time;
    bool has_rows;
    struct total total;
    struct performance performance;
    struct lk_file_summary files;
};

static double seconds_in(const union lk_cell *row, int column)
{
    return row[column].f == -1 ? 0 : row[column].f;
}

static struct lk_effort stored_extreme(const struct lekha_table *table, const union lk_cell *row, bool slowest)
{
    int rank = lekha_column_find(table, slowest ? "slowest_rank" : "fastest_rank");
    int time = lekha_column_find(table, slowest ? "f_slowest_rank_time" : "f_fastest_rank_time");
    return (struct lk_effort){row[rank].i, row[rank + 1].i, seconds_in(row, time)};
}

static bool add_to_total(struct total *total, const union lk_cell *row, struct lk_effort effort)
{
    const struct lekha_table *table = total->sums.table;
    union lk_cell *last = total->last_row;
    struct lk_spread *extremes = &total->extremes;
    total->has_several_files |= extremes->ranks && last[LK_OWNER_COLUMNS].u != row[LK_OWNER_COLUMNS].u;
    if (!total->has_several_files) {
        struct lk_effort fastest = effort.rank < 0 ? stored_extreme(table, row, false) : effort;
        struct lk_effort slowest = effort.rank < 0 ? stored_extreme(table, row, true) : effort;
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
    return lk_totals_add(&total->sums, 0, last);
}

/* Darshan's total starts from zeros, and takes a setting from the last record. */
static union lk_cell as_darshan_totals(const struct total *total, const union lk_cell *sums, int c)
{
    const struct lekha_table *table = total->sums.table;
    const struct lk_column_schema *column = &table->columns[c];
    if (column->rule == LK_SAME)
        return total->last_row[c];
    if (column->unit == LK_UNIT_TIMESTAMP && sums[c].f < 0)
        return (union lk_cell){0};
    if (column->rule == LK_WITH && sums[c].i != -1 && !(sums[lk_column_by_id(table, column->argument)].f > 0))
        return (union lk_cell){0};
    return sums[c];
}

static void print_total(struct summaries *summaries)
{
    struct total *total = &summaries->total;
    struct lk_text *text = &summaries->lines->page->text;
    const struct lekha_table *table = total->sums.table;
    union lk_cell *sums = lk_totals_row(&total->sums, 0);
    if (total->has_several_files)
        total->extremes.fastest = total->extremes.slowest = (struct lk_effort){-1, -1, 0};
    lk_spread_store(&total->extremes, table, sums);
    int first, end;
    lk_section_counters(summaries->lines, summaries->section, &first, &end);
    lk_text_string(text, "\n# Each counter over all records. What no record measured is -1.\n");
    for (int c = first; c < end; c++) {
        const struct lk_column_schema *column = &table->columns[c];
        if (column->type == LEKHA_TEXT)
            continue;
        struct lk_label label = lk_counter_label(summaries->section, c);
        lk_text_format(text, "total_%s: ", label.text);
        lk_text_commit(text, lk_put_number(lk_text_room(text, LK_NUMBER_CAPACITY),
                                           column->type == LEKHA_F64 ? LEKHA_F64 : LEKHA_I64,
                                           as_darshan_totals(total, sums, c)));
        lk_text_char(text, '\n');
        if (column->unit == LK_UNIT_TIMESTAMP && sums[c].f == -1)
            lk_text_format(text, "# The 0 above stands for no value: %s was not recorded.\n", label.text);
    }
}

static bool add_to_performance(struct summaries *summaries, const union lk_cell *row, struct lk_effort effort,
                               double slowest_time)
{
    struct performance *performance = &summaries->performance;
    performance->bytes += (uint64_t)effort.bytes;
    if (effort.rank < 0) {
        performance->shared_time += slowest_time;
        return true;
    }
    struct rank_times *times = lk_map_entry(&performance->ranks, (uint64_t)effort.rank, NULL, sizeof *times);
    if (!times)
        return false;
    times->io += effort.time;
    times->meta += seconds_in(row, summaries->effort.meta_time);
    times->read_write += seconds_in(row, summaries->effort.read_time) + seconds_in(row, summaries->effort.write_time);
    return true;
}

static void print_performance(const struct summaries *summaries, struct lk_text *text)
{
    const struct performance *performance = &summaries->performance;
    struct rank_times slowest = {0};
    uint64_t rank = 0;
    for (size_t i = 0; i < performance->ranks.keys.count; i++) {
        const struct rank_times *times = &LK_MAP_ITEMS(performance->ranks, struct rank_times)[i];
        if (times->io > slowest.io || (times->io == slowest.io && performance->ranks.keys.keys[i] < rank)) {
            slowest = *times;
            rank = performance->ranks.keys.keys[i];
        }
    }
    int64_t bytes = summaries->files.has_bytes ? (int64_t)performance->bytes : -1;
    double shared_time = performance->shared_time, time = slowest.io + shared_time;
    double rate = bytes == -1 ? -1 : time == 0 ? 0 : (double)bytes / 1048576 / time;
    if (!summaries->files.has_times)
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
                   bytes, slowest.io, slowest.meta, slowest.read_write, rank, shared_time, time, rate);
}

static void add_row(struct lk_lines *lines, const struct lekha_batch *batch, size_t index, void *context)
{
    const struct lk_counter_options *options = lines->options;
    struct summaries *summaries = context;
    union lk_cell row[batch->table->column_count];
    lk_batch_get_row(batch, index, row);
    struct lk_effort effort = lk_effort_of(&summaries->effort, row);
    double slowest_time = effort.rank < 0 ? seconds_in(row, summaries->slowest_time) : effort.time;
    bool wants_files = options->file || options->file_list || options->file_list_detailed;
    const struct lk_effort_columns *columns = &summaries->effort;
    summaries->has_rows = true;
    summaries->files.has_bytes |= row[columns->bytes_read].i != -1 || row[columns->bytes_written].i != -1;
    summaries->files.has_times |=
        row[columns->read_time].f != -1 || row[columns->write_time].f != -1 || row[columns->meta_time].f != -1;
    if ((options->total && !add_to_total(&summaries->total, row, effort)) ||
        (options->perf && !add_to_performance(summaries, row, effort, slowest_time)) ||
        (wants_files && !lk_file_summary_add(&summaries->files, row, effort, slowest_time)))
        lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
}

void lk_print_summaries(struct lk_lines *lines, const struct lk_section *section)
{
    const struct lk_counter_options *options = lines->options;
    if (!options->total && !options->file && !options->perf && !options->file_list && !options->file_list_detailed) {
        lk_print_records(lines, section);
        return;
    }
    union lk_cell last_row[section->table->column_count];
    struct summaries summaries = {
        .lines = lines,
        .section = section,
        .effort = lk_effort_columns(section->table),
        .slowest_time = lekha_column_find(section->table, "f_slowest_rank_time"),
        .total = {.sums.table = section->table, .last_row = last_row},
        .files = {.lines = lines, .section = section},
    };
    lk_file_summary_begin(&summaries.files);
    lk_print_records_with(lines, section, add_row, &summaries);
    if (!lk_totals_finish(&summaries.total.sums))
        lk_lines_note(lines, lk_no_memory(&lines->page->log->error));
    if (summaries.has_rows && lk_lines_go_on(lines)) {
        if (options->total)
            print_total(&summaries);
        if (options->file)
            lk_file_summary_print_classes(&summaries.files);
        if (options->perf)
            print_performance(&summaries, &lines->page->text);
        if (options->file_list || options->file_list_detailed)
            lk_file_summary_print_list(&summaries.files);
    }
    lk_totals_free(&summaries.total.sums);
    lk_map_free(&summaries.performance.ranks);
    lk_file_summary_free(&summaries.files);
}

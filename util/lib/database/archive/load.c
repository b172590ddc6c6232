#include "database/archive/load.h"

#include "base/leaders.h"
#include "base/order.h"
#include "database/archive/job_rows.h"
#include "database/index/file.h"
#include "model/combine.h"

#include <sys/param.h>

enum { MINUTE = 60, HOUR = 60 * MINUTE, DAY = 24 * HOUR, WEEK = 7 * DAY };

/* Further measures by which the leading jobs are chosen. */
enum { RUN_TIME = LK_LOAD_JOBS, IO_TIME, MPI_TIME, JOB_MEASURES };

#define EARLIEST_START (365. * DAY) /* A job of 1970 comes from a clock that was never set. */
#define LATEST_START 1e11
#define LONGEST_RUN 1e9

struct load_reader {
    struct lk_archive_report *report;
    struct lk_archive_load *load;
    struct lk_index series[LK_LOAD_GROUPINGS]; /* The keys of the groups that have one. */
    struct lk_job_group job;                   /* The sum of the latest job's parts so far. */
    double dropped[JOB_MEASURES];              /* The most that any job has which is no longer among the leaders. */
    bool has_dropped;
    unsigned keys; /* Of the current pass. */
};

static double measure_of_group(const void *item, int measure)
{
    const struct lk_job_group *group = item;
    return (const double[LK_LOAD_MEASURES]){[LK_LOAD_IO_NODE_HOURS] = group->io_node_hours,
                                            [LK_LOAD_WRITTEN] = group->bytes[LEKHA_WRITE],
                                            [LK_LOAD_READ] = group->bytes[LEKHA_READ],
                                            [LK_LOAD_NODE_HOURS] = group->node_hours,
                                            [LK_LOAD_JOBS] = group->jobs}[measure];
}

static double measure_of_job(const void *item, int measure)
{
    const struct lk_job_group *job = item;
    return measure == RUN_TIME   ? job->run_time
           : measure == IO_TIME  ? job->io_time
           : measure == MPI_TIME ? job->mpi_time
                                 : measure_of_group(job, measure);
}

static uint64_t series_key(unsigned keys, const struct lk_job_group *group)
{
    return keys == LK_BY_USER ? (uint64_t)group->uid
                              : lk_key_text(0, keys == LK_BY_PROGRAM ? group->program : group->mount);
}

static bool choose_series(struct load_reader *reader, int number)
{
    const struct lk_grouping_of_jobs *grouping = &reader->report->groupings[number];
    const struct lk_job_group *groups = LK_MAP_ITEMS(grouping->groups, struct lk_job_group);
    size_t count = grouping->groups.keys.count;
    size_t *order = lk_order_leaders(groups, count, sizeof *groups, measure_of_group, LK_LOAD_MEASURES);
    reader->load->orders[number] = order;
    for (size_t i = 0; order && i < MIN(count, LK_LOAD_SERIES); i++)
        if (lk_index_add(&reader->series[number], series_key(grouping->keys, &groups[order[i]])) < 0)
            return false;
    return order;
}

static struct lk_load_bin *bin_at(struct lk_map *bins, int64_t number)
{
    struct lk_load_bin *bin = LK_MAP_ENTRY(*bins, struct lk_load_bin, (uint64_t)number);
    if (bin)
        bin->number = number;
    return bin;
}

/* Each step is a multiple of the one before, so whole bins add up. */
static bool widen_bins(struct lk_archive_load *load)
{
    static const int steps[] = {5, 15, MINUTE, 5 * MINUTE, 15 * MINUTE, HOUR, 3 * HOUR, 6 * HOUR, 12 * HOUR, DAY, WEEK};
    double step = 2 * load->step;
    for (size_t i = LK_COUNT_OF(steps); i-- && steps[i] > load->step;)
        step = steps[i];
    struct lk_map wider = {0};
    LK_EACH(const struct lk_load_bin, bin, load->bins.items) {
        struct lk_load_bin *sum = bin_at(&wider, bin->number / (int64_t)(step / load->step));
        for (int grouping = 0; sum && grouping < LK_LOAD_GROUPINGS; grouping++)
            for (int series = 0; series <= LK_LOAD_SERIES; series++)
                for (int measure = 0; measure < LK_LOAD_MEASURES; measure++)
                    sum->amounts[grouping][series][measure] += bin->amounts[grouping][series][measure];
    }
    lk_map_free(&load->bins);
    load->bins = wider;
    load->step = step;
    return !wider.items.failed;
}

static bool is_dated(const struct lk_job_group *part)
{
    return part->starts.from >= EARLIEST_START && part->starts.from < LATEST_START;
}

static bool add_to_bins(struct load_reader *reader, const struct lk_job_group *part, unsigned keys, bool is_new_job)
{
    struct lk_archive_load *load = reader->load;
    double from = part->starts.from - LK_LOAD_ORIGIN, until = from + fmin(lk_or_zero(part->run_time), LONGEST_RUN);
    while (until - from > load->step * LK_MAX_LOAD_BINS)
        if (!widen_bins(load))
            return false;
    load->starts = (struct lk_dates){fmin(load->starts.from ?: INFINITY, part->starts.from),
                                     fmax(load->starts.until, part->starts.from)};
    double amounts[LK_LOAD_JOBS];
    for (int measure = 0; measure < LK_LOAD_JOBS; measure++)
        amounts[measure] = lk_or_zero(measure_of_group(part, measure));
    ssize_t series[LK_LOAD_GROUPINGS];
    for (int i = 0; i < LK_LOAD_GROUPINGS; i++) {
        unsigned own = reader->report->groupings[i].keys;
        series[i] = own & keys ? lk_index_find(&reader->series[i], series_key(own, part)) : -1;
        series[i] = own & keys && series[i] < 0 ? LK_LOAD_SERIES : series[i];
    }
    int64_t first = (int64_t)(from / load->step);
    for (int64_t number = first; number == first || (double)number * load->step < until; number++) {
        double start = (double)number * load->step;
        double share = until > from ? (fmin(until, start + load->step) - fmax(from, start)) / (until - from) : 1;
        struct lk_load_bin *bin = bin_at(&load->bins, number);
        if (!bin)
            return false;
        for (int i = 0; i < LK_LOAD_GROUPINGS; i++) {
            if (series[i] < 0)
                continue;
            double *sums = bin->amounts[i][series[i]];
            for (int measure = 0; measure < LK_LOAD_JOBS; measure++)
                if (is_new_job || measure != LK_LOAD_NODE_HOURS)
                    sums[measure] += share * amounts[measure];
            sums[LK_LOAD_JOBS] += is_new_job && number == first;
        }
    }
    while (load->bins.keys.count > LK_MAX_LOAD_BINS)
        if (!widen_bins(load))
            return false;
    return true;
}

static bool keep_leaders(struct load_reader *reader)
{
    struct lk_buffer *leaders = &reader->load->leaders, kept = {0};
    const struct lk_job_group *jobs = LK_ITEMS(*leaders, struct lk_job_group);
    size_t count = LK_ITEM_COUNT(*leaders, struct lk_job_group);
    size_t *order = lk_order_leaders(jobs, count, sizeof *jobs, measure_of_job, JOB_MEASURES);
    if (!order)
        return false;
    for (size_t i = 0; i < MIN(count, LK_MAX_LEADING_JOBS); i++)
        lk_buffer_add(&kept, &jobs[order[i]], sizeof *jobs);
    for (size_t i = LK_MAX_LEADING_JOBS; i < count; i++)
        for (int measure = 0; measure < JOB_MEASURES; measure++)
            reader->dropped[measure] = fmax(reader->dropped[measure], measure_of_job(&jobs[order[i]], measure));
    reader->has_dropped |= count > LK_MAX_LEADING_JOBS;
    free(order);
    lk_buffer_free(leaders);
    *leaders = kept;
    return !kept.failed;
}

/* A job that exceeds the dropped ones in nothing would be dropped too, which spares most jobs the sorting. */
static bool end_job(struct load_reader *reader)
{
    struct lk_buffer *leaders = &reader->load->leaders;
    bool may_lead = !reader->has_dropped;
    for (int measure = 0; measure < JOB_MEASURES; measure++)
        may_lead |= measure_of_job(&reader->job, measure) > reader->dropped[measure];
    if (reader->job.jobs && may_lead && !lk_buffer_add(leaders, &reader->job, sizeof reader->job))
        return false;
    reader->job = lk_no_jobs;
    return LK_ITEM_COUNT(*leaders, struct lk_job_group) < 2 * LK_MAX_LEADING_JOBS || keep_leaders(reader);
}

/* The parts of a job come one after another. */
static bool add_part(void *context, const struct lk_job_group *part)
{
    struct load_reader *reader = context;
    bool has_totals = reader->keys & LK_BY_USER;
    bool is_new_job = !has_totals || !reader->job.jobs || reader->job.last_job != part->last_job;
    if (has_totals && is_new_job) {
        if (!end_job(reader))
            return false;
        reader->load->undated_jobs += !is_dated(part);
    }
    if (has_totals)
        lk_add_job_part(&reader->job, part);
    return !is_dated(part) || add_to_bins(reader, part, reader->keys, is_new_job);
}

static enum lekha_status run_pass(struct load_reader *reader, unsigned keys)
{
    struct lekha_log *index = reader->report->index;
    reader->keys = keys;
    enum lekha_status status = lk_visit_job_parts(index, reader->report->filter, keys, add_part, reader);
    if (status == LEKHA_OK && (keys & LK_BY_USER) && !(end_job(reader) && keep_leaders(reader)))
        status = lk_no_memory(&index->error);
    return status;
}

static int by_number(const void *left, const void *right)
{
    return LK_COMPARE(((const struct lk_load_bin *)left)->number, ((const struct lk_load_bin *)right)->number);
}

enum lekha_status lk_read_load(struct lk_archive_report *report)
{
    struct load_reader reader = {report, report->load, .job = lk_no_jobs};
    enum lekha_status status = LEKHA_OK;
    report->load->step = 1;
    for (int i = 0; i < LK_LOAD_GROUPINGS; i++)
        status = status ?: choose_series(&reader, i) ? LEKHA_OK : lk_no_memory(&report->index->error);
    status = status ?: run_pass(&reader, LK_BY_USER | LK_BY_PROGRAM) ?: run_pass(&reader, LK_BY_FILESYSTEM);
    LK_SORT(report->load->bins.items, struct lk_load_bin, by_number);
    for (int i = 0; i < LK_LOAD_GROUPINGS; i++)
        lk_index_free(&reader.series[i]);
    return status;
}

enum lekha_status lk_archive_visit_job(struct lekha_log *index, int64_t job, const struct lekha_table *table, int limit,
                                       void (*visit)(void *context, const union lk_derived_row *row), void *context)
{
    char sql[200];
    sqlite3_snprintf(
        sizeof sql, sql, "SELECT * FROM %s WHERE job = %lld ORDER BY %s LIMIT %d", table->name, (long long)job,
        table == LK_TABLE(job_findings) ? "seconds DESC" : "io_seconds DESC, bytes_written DESC, bytes_read DESC",
        limit);
    sqlite3_stmt *statement;
    int result = sqlite3_prepare_v2(lk_database_connection(index), sql, -1, &statement, NULL);
    while (statement && (result = sqlite3_step(statement)) == SQLITE_ROW) {
        union lk_derived_row row;
        lk_database_read_row(statement, table, &row);
        visit(context, &row);
    }
    enum lekha_status status = result == SQLITE_DONE ? LEKHA_OK : lk_database_fail(index);
    sqlite3_finalize(statement);
    return status;
}

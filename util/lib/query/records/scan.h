/*
 * Reads tables of records or events a row at a time, with each row's job looked up and its amounts checked.
 *
 *     struct lk_records records = {.log = log};
 *     for (lk_records_start(&records, LK_TABLE(regions)); lk_records_next(&records);)
 *         seconds = LK_AMOUNT(&records, regions, io_time);
 *
 * A loop must run to its end. After a failure every loop ends at once, so one look at `status` can follow many.
 */
#ifndef LK_QUERY_RECORDS_SCAN_H
#define LK_QUERY_RECORDS_SCAN_H

#include "model/log.h"

enum { LK_UNKNOWN = -1, LK_DIRECTIONS = LEKHA_WRITE + 1 };

struct lk_records {
    struct lekha_log *log;
    enum lekha_status status;
    size_t orphans; /* Rows that were passed over because the catalog lacks their job. */
    struct {
        size_t count;
        const struct lekha_table *table;
        const char *column;
        double value;
    } impossible; /* How many values lk_amount has refused, and the first of them. */

    /* A table may be read many times. Each kind of fault is counted only by the first scan of it that meets any. */
    unsigned scans;
    struct lk_counting_scans {
        unsigned of_orphans, of_impossible; /* The value of `scans` during that scan, or 0. */
    } counted_by[LK_TABLE_COUNT];

    struct lekha_scan *scan; /* lk_scan_choose may narrow it after lk_records_start. */
    const struct lekha_batch *batch;
    size_t row;
    const struct lk_jobs_row *job;
    size_t job_index; /* In the catalog. */
    int64_t rank;     /* Below 0 in a row of all ranks. */
};

void lk_records_start(struct lk_records *records, const struct lekha_table *table);

/* The slow path of lk_records_next, for the end of a batch or of a job. */
bool lk_records_seek(struct lk_records *records);

static inline union lk_cell lk_records_cell(const struct lk_records *records, int column)
{
    return records->batch->columns[column].cells[records->row];
}

static inline bool lk_records_next(struct lk_records *records)
{
    if (!records->batch || records->status || ++records->row == records->batch->rows ||
        lk_records_cell(records, LK_COL_JOB).i != records->job->job)
        return lk_records_seek(records);
    records->rank = lk_records_cell(records, LK_COL_RANK).i;
    return true;
}

/* Takes the result of something that allocates. If that failed, notes that memory ran out. */
static inline bool lk_records_check(struct lk_records *records, bool has_memory)
{
    if (!has_memory && !records->status)
        records->status = lk_no_memory(&records->log->error);
    return has_memory;
}

/*
 * A count, size or duration of the current row. It is LK_UNKNOWN if the column is -1, or if the value is absent or
 * impossible: negative, not finite, or a duration far beyond that of the job.
 */
double lk_amount(struct lk_records *records, int column);

/* The limit for durations in the current row. Those for counts and sizes are higher. */
double lk_longest_duration(const struct lk_records *records);

#define LK_CELL(records, table, column) lk_records_cell(records, LK_COL(table, column))
#define LK_AMOUNT(records, table, column) lk_amount(records, LK_COL(table, column))

/* A job's run time, or LK_UNKNOWN; and its number of ranks, which is at least 1. */
double lk_job_run_time(const struct lk_jobs_row *job);
int64_t lk_job_ranks(const struct lk_jobs_row *job);

/* Arithmetic on amounts. A sum is LK_UNKNOWN only if all its terms are. */
static inline double lk_known_sum(double a, double b)
{
    return b < 0 ? a : a < 0 ? b : a + b;
}

static inline void lk_add_known(double *sum, double value)
{
    *sum = lk_known_sum(*sum, value);
}

static inline double lk_or_zero(double value)
{
    return value > 0 ? value : 0;
}

/* An array of LK_DIRECTIONS amounts holds that of reading at LEKHA_READ, and that of writing at LEKHA_WRITE. */
static inline double lk_both_directions(const double amounts[LK_DIRECTIONS])
{
    return lk_or_zero(amounts[LEKHA_READ]) + lk_or_zero(amounts[LEKHA_WRITE]);
}

/* The same, but LK_UNKNOWN if neither is known. */
static inline double lk_known_total(const double amounts[LK_DIRECTIONS])
{
    return lk_known_sum(amounts[LEKHA_READ], amounts[LEKHA_WRITE]);
}

#endif

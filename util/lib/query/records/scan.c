#include "query/records/scan.h"

#include <sys/param.h>

/* The calls of threads overlap, so a rank may spend many times the run in calls, but not this many, nor this long. */
enum { MAX_OVERLAP = 1024, MAX_SECONDS = 100000000, MAX_RUN_TIME = 1000000000 };

double lk_job_run_time(const struct lk_jobs_row *job)
{
    return job->run_time > 0 && job->run_time < MAX_RUN_TIME ? job->run_time : LK_UNKNOWN;
}

int64_t lk_job_ranks(const struct lk_jobs_row *job)
{
    return MIN(MAX(job->nprocs, 1), INT32_MAX);
}

void lk_records_start(struct lk_records *records, const struct lekha_table *table)
{
    records->scans++;
    if (!records->status && lekha_has_rows(records->log, table))
        lk_records_check(records, (records->scan = lekha_scan_open(records->log, table)) != NULL);
}

static struct lk_counting_scans *counting_scans(struct lk_records *records)
{
    return &records->counted_by[lk_table_index(records->batch->table)];
}

/* Whether the current scan counts a fault. It does unless an earlier one has, whose number is then in `*first`. */
static bool counts_fault(const struct lk_records *records, unsigned *first)
{
    *first = *first ?: records->scans;
    return *first == records->scans;
}

bool lk_records_seek(struct lk_records *records)
{
    const struct lk_catalog *catalog = &records->log->catalog;
    for (; !records->status; records->row++) {
        if (!records->batch || records->row == records->batch->rows) {
            records->row = 0;
            if (!(records->batch = lekha_scan_next(records->scan)))
                break;
        }
        if ((records->job = lk_catalog_job(catalog, lk_records_cell(records, LK_COL_JOB).i))) {
            records->job_index = (size_t)(records->job - LK_CATALOG_ROWS(catalog, jobs));
            records->rank = lk_records_cell(records, LK_COL_RANK).i;
            return true;
        }
        records->orphans += counts_fault(records, &counting_scans(records)->of_orphans);
    }
    enum lekha_status status = records->scan ? lekha_scan_close(records->scan) : LEKHA_OK;
    records->status = records->status ?: status;
    records->scan = NULL;
    records->batch = NULL;
    return false;
}

double lk_longest_duration(const struct lk_records *records)
{
    double run_time = lk_job_run_time(records->job);
    double of_one_rank = run_time > 0 ? MIN(MAX_OVERLAP * (run_time + 1), MAX_SECONDS) : MAX_SECONDS;
    return records->rank < 0 ? of_one_rank * (double)lk_job_ranks(records->job) : of_one_rank;
}

double lk_amount(struct lk_records *records, int column)
{
    if (column < 0)
        return LK_UNKNOWN;
    union lk_cell cell = lk_records_cell(records, column);
    if (!cell.u)
        return 0;
    const struct lk_column_schema *schema = &records->batch->table->columns[column];
    double value = schema->type == LEKHA_F64 ? cell.f : (double)cell.i;
    if (value == LK_UNKNOWN ||
        (value >= 0 && value <= (schema->unit == LK_UNIT_SECONDS ? lk_longest_duration(records) : 0x1p128)))
        return value;
    if (counts_fault(records, &counting_scans(records)->of_impossible) && !records->impossible.count++) {
        records->impossible.table = records->batch->table;
        records->impossible.column = schema->name;
        records->impossible.value = value;
    }
    return LK_UNKNOWN;
}

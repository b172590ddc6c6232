#include "export/hdf5/loupe.h"

#include "model/rows.h"
#include "query/records/autoperf.h"

union mpi_table_row {
    struct lk_mpi_ranks_row times;
    struct lk_mpi_calls_row calls;
    struct lk_mpi_messages_row messages;
    struct lk_apmpi_row autoperf;
    union lk_cell cells[LK_COLUMNS(apmpi)];
};

bool lk_has_loupe_data(const struct lekha_log *log)
{
    return lekha_has_rows(log, LK_TABLE(mpi_ranks)) || lekha_has_rows(log, LK_TABLE(mpi_calls)) ||
           lekha_has_rows(log, LK_TABLE(mpi_messages)) || lekha_has_rows(log, LK_TABLE(apmpi));
}

static int64_t amount(int64_t value)
{
    return value > 0 ? value : 0;
}

static double duration(double seconds)
{
    return seconds > 0 ? seconds : 0;
}

static struct lk_mpi_row from_native_row(enum lk_mpi_row_kind kind, const union mpi_table_row *row)
{
    struct lk_mpi_row mpi = {.kind = kind, .job = row->cells[LK_COL_JOB].i, .rank = row->cells[LK_COL_RANK].i};
    if (kind == LK_MPI_TIMES) {
        mpi.seconds = duration(row->times.mpi_time);
        mpi.world_size = amount(row->times.world_size);
        mpi.app_seconds = duration(row->times.app_time);
    } else if (kind == LK_MPI_CALLS) {
        mpi.function = row->calls.function;
        mpi.site = row->calls.site;
        mpi.count = amount(row->calls.calls);
        mpi.seconds = duration(row->calls.time);
        mpi.sends = row->calls.bytes_sent > 0;
        mpi.bytes = lk_capped_sum(lk_capped_sum(amount(row->calls.bytes_sent), amount(row->calls.bytes_received)),
                                  amount(row->calls.bytes_collective));
    } else {
        mpi.site = row->messages.site;
        mpi.destination = row->messages.destination;
        mpi.count = amount(row->messages.messages);
        mpi.bytes = amount(row->messages.bytes);
    }
    return mpi;
}

/* Darshan measures from MPI_Init to MPI_Finalize, so the job's run time is every rank's. */
static enum lekha_status visit_autoperf_rows(struct lekha_log *log, enum lk_mpi_row_kind kind, lk_mpi_visitor *visit,
                                             void *context)
{
    size_t count;
    const struct lk_autoperf_function *functions = lk_autoperf_functions(&count);
    count = kind == LK_MPI_CALLS ? count : 0;
    struct lk_rows rows = {.scan = lekha_scan_open(log, LK_TABLE(apmpi))};
    for (union mpi_table_row row; lk_rows_next(&rows, &row);) {
        const struct lk_jobs_row *job = lk_catalog_job(&log->catalog, row.autoperf.job);
        struct lk_mpi_row mpi = {kind,
                                 row.autoperf.job,
                                 row.autoperf.rank,
                                 .is_autoperf = true,
                                 .seconds = duration(row.autoperf.mpi_total_comm_time),
                                 .app_seconds = job ? duration(job->run_time) : 0};
        if (kind == LK_MPI_TIMES)
            visit(context, &mpi);
        for (const struct lk_autoperf_function *function = functions; function < functions + count; function++) {
            mpi.function = (uint64_t)function->calls;
            mpi.function_name = function->name;
            mpi.count = amount(row.cells[function->calls].i);
            mpi.bytes = function->bytes < 0 ? 0 : amount(row.cells[function->bytes].i);
            mpi.seconds = function->seconds < 0 ? 0 : duration(row.cells[function->seconds].f);
            if (mpi.count)
                visit(context, &mpi);
        }
    }
    return lekha_scan_close(rows.scan);
}

enum lekha_status lk_visit_mpi_rows(struct lekha_log *log, enum lk_mpi_row_kind kind, lk_mpi_visitor *visit,
                                    void *context)
{
    const struct lekha_table *tables[] = {LK_TABLE(mpi_ranks), LK_TABLE(mpi_calls), LK_TABLE(mpi_messages)};
    struct lk_rows rows = {.scan = lekha_scan_open(log, tables[kind])};
    for (union mpi_table_row row; lk_rows_next(&rows, &row);) {
        struct lk_mpi_row mpi = from_native_row(kind, &row);
        if (kind == LK_MPI_TIMES || mpi.count)
            visit(context, &mpi);
    }
    enum lekha_status status = lekha_scan_close(rows.scan);
    return status != LEKHA_OK || kind == LK_MPI_MESSAGES ? status : visit_autoperf_rows(log, kind, visit, context);
}

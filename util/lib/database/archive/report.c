/* The order in which an archive's report is made, and what its findings cost. */
#include "base/order.h"
#include "database/archive/job_rows.h"
#include "database/index/file.h"
#include "model/combine.h"
#include "report/findings.h"

static int costliest_first(const void *left, const void *right)
{
    const struct lk_finding_cost *a = left, *b = right;
    return LK_COMPARE(b->node_hours, a->node_hours) ?: LK_COMPARE(a->worst_row, b->worst_row);
}

static enum lekha_status describe_worst(struct lk_archive_report *report, sqlite3_stmt *row,
                                        struct lk_finding_cost *cost)
{
    const char **texts[] = {&cost->title, &cost->text, &cost->remedy,   &cost->culprit,
                            &cost->site,  &cost->log,  &cost->component};
    sqlite3_reset(row);
    sqlite3_bind_int64(row, 1, cost->worst_row);
    int result = sqlite3_step(row);
    if (result != SQLITE_ROW)
        return result == SQLITE_DONE ? LEKHA_OK : lk_database_fail(report->index);
    for (size_t i = 0; i < LK_COUNT_OF(texts); i++) {
        *texts[i] = (const char *)sqlite3_column_text(row, (int)i);
        if (!lk_keep_text(&report->texts, texts[i]))
            return lk_no_memory(&report->index->error);
    }
    cost->seconds = lk_sql_number(sqlite3_column_value(row, LK_COUNT_OF(texts)));
    cost->share = lk_sql_number(sqlite3_column_value(row, LK_COUNT_OF(texts) + 1));
    return LEKHA_OK;
}

static enum lekha_status describe_costliest(struct lk_archive_report *report)
{
    sqlite3_stmt *row;
    if (sqlite3_prepare_v2(lk_database_connection(report->index),
                           "SELECT f.title, f.text, f.remedy, f.culprit, f.site, t.log, t.component, f.seconds, f.share"
                           " FROM job_findings AS f JOIN job_totals AS t USING (job) WHERE f.rowid = ?",
                           -1, &row, NULL))
        return lk_database_fail(report->index);
    enum lekha_status status = LEKHA_OK;
    for (size_t i = 0; status == LEKHA_OK && i < report->top && i < report->findings.keys.count; i++)
        status = describe_worst(report, row, &LK_MAP_ITEMS(report->findings, struct lk_finding_cost)[i]);
    sqlite3_finalize(row);
    return status;
}

/* `part` is one finding, or the cost in a later range of jobs. Returns false if memory ran out. */
static bool add_cost(struct lk_archive_report *report, const struct lk_finding_cost *part)
{
    uint64_t key = lk_key_text(lk_key_text(0, part->kind), part->program);
    struct lk_finding_cost *cost = LK_MAP_ENTRY(report->findings, struct lk_finding_cost, key);
    if (!cost)
        return false;
    if (!cost->jobs) {
        *cost = *part;
        return lk_keep_text(&report->texts, &cost->kind) && lk_keep_text(&report->texts, &cost->program);
    }
    cost->jobs += part->jobs;
    cost->node_hours += part->node_hours;
    if (part->worst_node_hours > cost->worst_node_hours) {
        cost->worst_node_hours = part->worst_node_hours;
        cost->worst_row = part->worst_row;
    }
    return true;
}

/* A consequence is left out if little of it remains once its cause is remedied, as the report of a run sets it aside.
 */
static bool take_finding(void *range, sqlite3_value **row)
{
    enum { ROW, KIND, PROGRAM, NODE_HOURS, HAS_CAUSE, SAVING, RUN_TIME };
    if (sqlite3_value_int(row[HAS_CAUSE]) &&
        sqlite3_value_double(row[SAVING]) < LK_USUAL_LEAST_STAKE * sqlite3_value_double(row[RUN_TIME]))
        return true;
    double node_hours = lk_or_zero(sqlite3_value_double(row[NODE_HOURS]));
    return add_cost(range, &(struct lk_finding_cost){.kind = lk_sql_text(row[KIND]) ?: "",
                                                     .program = lk_sql_text(row[PROGRAM]),
                                                     .jobs = 1,
                                                     .node_hours = node_hours,
                                                     .worst_node_hours = node_hours,
                                                     .worst_row = sqlite3_value_int64(row[ROW])});
}

enum lekha_status lk_read_finding_costs(struct lk_archive_report *report)
{
    struct lk_archive_report ranges[LK_JOB_RANGES] = {0};
    struct lk_job_scan scan = {
        LK_ROW_PER_FINDING,
        "f.rowid, f.kind, t.program, f.node_hours, f.cause NOT NULL, f.saving_seconds, t.run_seconds", take_finding,
        ranges, sizeof *ranges};
    enum lekha_status status = lk_scan_jobs(report->index, report->filter, &scan);
    for (struct lk_archive_report *range = ranges; range < ranges + LK_JOB_RANGES; range++) {
        LK_EACH(const struct lk_finding_cost, cost, range->findings.items)
            if (status == LEKHA_OK && !add_cost(report, cost))
                status = lk_no_memory(&report->index->error);
        lk_archive_report_free(range);
    }
    LK_SORT(report->findings.items, struct lk_finding_cost, costliest_first);
    return status ?: describe_costliest(report);
}

/* One transaction keeps the parts consistent while lekha-index adds to the file. */
enum lekha_status lk_archive_report_read(struct lekha_log *index, struct lk_archive_report *report)
{
    int64_t bad_logs = 0, pending = 0;
    report->index = index;
    enum lekha_status status = lk_database_run(index, "BEGIN");
    status = status ?: lk_database_number(index, "SELECT count(*) FROM logs WHERE cause NOT NULL", &bad_logs);
    status = status ?: lk_database_number(index, "SELECT count(*) FROM lekha_pending_families", &pending);
    report->bad_logs = (size_t)bad_logs;
    report->pending = (size_t)pending;
    status = status ?: lk_read_job_groups(report);
    status = status ?: report->wants_findings ? lk_read_finding_costs(report) : LEKHA_OK;
    status = status ?: report->wants_slower ? lk_find_slower_runs(report) : LEKHA_OK;
    status = status ?: report->load ? lk_read_load(report) : LEKHA_OK;
    return status ?: lk_database_run(index, "COMMIT");
}

/* The order in which an archive's report is made, and what its findings cost. */
#include "base/order.h"
#include "database/archive/job_rows.h"
#include "database/index/file.h"
#include "model/combine.h"

#include <string.h>

static int costliest_first(const void *left, const void *right)
{
    const struct lk_finding_cost *a = left, *b = right;
    return LK_COMPARE(b->node_hours, a->node_hours) ?: LK_COMPARE(a->worst_row, b->worst_row);
}

static enum lekha_status describe_worst(struct lk_archive_report *report, struct lk_finding_cost *cost)
{
    static const struct lk_job_filter all_jobs;
    struct lk_job_rows rows = {report->index, .filter = &all_jobs};
    char tail[64];
    sqlite3_snprintf(sizeof tail, tail, "AND f.rowid = %lld", (long long)cost->worst_row);
    lk_job_rows_start(&rows,
                      "SELECT f.title, f.text, f.remedy, f.culprit, f.site, t.log, t.component, f.seconds, f.share"
                      " FROM job_findings AS f JOIN job_totals AS t USING (job)",
                      false, tail);
    const char **texts[] = {&cost->title, &cost->text, &cost->remedy,   &cost->culprit,
                            &cost->site,  &cost->log,  &cost->component};
    if (lk_job_rows_next(&rows)) {
        for (size_t i = 0; i < LK_COUNT_OF(texts); i++)
            *texts[i] = lk_job_rows_keep(&rows, &report->texts, lk_row_text(&rows, (int)i));
        cost->seconds = lk_row_number(&rows, LK_COUNT_OF(texts));
        cost->share = lk_row_number(&rows, LK_COUNT_OF(texts) + 1);
    }
    return lk_job_rows_end(&rows);
}

enum lekha_status lk_read_finding_costs(struct lk_archive_report *report)
{
    enum { ROW, KIND, PROGRAM, NODE_HOURS };
    struct lk_job_rows rows = {report->index, .filter = report->filter};
    lk_job_rows_start(
        &rows,
        "SELECT f.rowid, f.kind, t.program, f.node_hours FROM job_findings AS f JOIN job_totals AS t USING (job)",
        false, "");
    while (lk_job_rows_next(&rows)) {
        const char *kind = lk_row_text(&rows, KIND) ?: "", *program = lk_row_text(&rows, PROGRAM);
        double node_hours = lk_or_zero(lk_row_number(&rows, NODE_HOURS));
        struct lk_finding_cost *cost =
            LK_MAP_ENTRY(report->findings, struct lk_finding_cost, lk_key_text(lk_key_text(0, kind), program));
        if (!lk_job_rows_check(&rows, cost))
            break;
        if (!cost->jobs++) {
            cost->kind = lk_job_rows_keep(&rows, &report->texts, kind);
            cost->program = lk_job_rows_keep(&rows, &report->texts, program);
        }
        cost->node_hours += node_hours;
        if (cost->jobs == 1 || node_hours > cost->worst_node_hours) {
            cost->worst_node_hours = node_hours;
            cost->worst_row = lk_row_integer(&rows, ROW);
        }
    }
    enum lekha_status status = lk_job_rows_end(&rows);
    LK_SORT(report->findings.items, struct lk_finding_cost, costliest_first);
    for (size_t i = 0; status == LEKHA_OK && i < report->top && i < report->findings.keys.count; i++)
        status = describe_worst(report, &LK_MAP_ITEMS(report->findings, struct lk_finding_cost)[i]);
    return status;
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

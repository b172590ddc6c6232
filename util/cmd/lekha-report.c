#include "cmd/selection.h"
#include "dataset/inputs.h"
#include "dataset/merge.h"
#include "export/report.h"
#include "query/window.h"

#include <string.h>

enum { USUAL_TOP = 5 };

static const char *path, *page, *top, *order, *least_stake;
static bool as_json, is_brief, lists_jobs;

static const struct lk_option options[] = {
    {"top", 'n', "N", "Show this many files, call sites and regions, or all; 5 by default", .value = &top},
    {"sort", 's', "KEY", "Order them by time (the default), bytes or calls", .value = &order},
    {"min-stake", 0, "PERCENT", "Show findings with this much of the run at stake; 5 by default",
     .value = &least_stake},
    {"jobs", 0, NULL, "Give every job a line, also in a single log", .flag = &lists_jobs},
    {"brief", 0, NULL, "Give only three lines", .flag = &is_brief},
    {"json", 0, NULL, "Write the report as JSON", .flag = &as_json},
    {"html", 0, "OUT", "Write the report as one page with charts, which needs no other file", .value = &page},
    {"output", 'o', "OUT", "The file to write, in place of standard output", .value = &path},
    {.more = lk_selection_options},
};

static const struct lk_cli_command command = {
    "lekha-report",
    "[OPTION...] IN...",
    "Tells where the time and the bytes of a run went, and what to change. For a folder or archive of many jobs, also\n"
    "gives a line for each job, and tells which component fed which.",
    "lekha-report --top 10 --sort bytes run.lekha",
    options,
    false,
};

static enum lk_item_order choose_order(void)
{
    static const char *const names[] = {[LK_BY_TIME] = "time", [LK_BY_BYTES] = "bytes", [LK_BY_CALLS] = "calls"};
    for (enum lk_item_order i = 0; i < LK_COUNT_OF(names); i++)
        if (strcasecmp(order ?: "time", names[i]) == 0)
            return i;
    lk_cli_wrong_usage("--sort takes time, bytes or calls, not '%s'", order);
}

static enum lekha_status write_report(struct lk_report *report, struct lekha_log *log)
{
    struct lk_output output;
    enum lekha_status status = lk_output_open_mode(&output, path ?: "-", lk_output_mode(log->is_private), &log->error);
    if (status == LEKHA_OK)
        status = page       ? lk_write_html(&report->summary, &report->findings, &output)
                 : as_json  ? lk_write_report_json(report, &output)
                 : is_brief ? lk_write_report_brief(report, &output)
                            : lk_write_report_text(report, &output);
    return lk_output_close(&output, status);
}

int main(int argc, char **argv)
{
    int first = lk_cli_parse(&command, argc, argv);
    struct lk_report report = {.top = lk_cli_top(top, USUAL_TOP), .order = choose_order()};
    double stake = least_stake ? lk_cli_percent("--min-stake", least_stake) : LK_USUAL_LEAST_STAKE;
    const struct lk_selection *selection = lk_cli_selection();
    if (first == argc)
        lk_cli_wrong_usage("name the logs to read");
    if (as_json && is_brief)
        lk_cli_wrong_usage("--brief does not go with --json");
    if (page && (as_json || is_brief || path))
        lk_cli_wrong_usage("--html does not go with --json, --brief or --output");
    if (page && page[0] == '-' && page[1])
        lk_cli_wrong_usage("--html takes the file to write, as in --html report.html; for a file '%s', write ./%s",
                           page, page);
    path = page ?: path;
    for (int i = first; path && i < argc; i++)
        lk_cli_protect_input(path, argv[i]);

    struct lekha_log *log;
    enum lekha_status status = lk_open_readable(argv + first, (size_t)(argc - first), &log);
    if (status == LEKHA_OK) {
        report.lists_jobs =
            lists_jobs || (strcmp(log->storage.format, "merge") == 0 && LK_CATALOG_COUNT(&log->catalog, jobs) > 1);
        status = lk_merge_note_origins(log) ?: lk_select_for_summary(&log, selection);
    }
    status = status ?: lk_summary_read(log, &report.summary);
    status = status ?: lk_findings_find(&report.summary, stake, &report.findings);
    if (status == LEKHA_OK && report.order != LK_BY_TIME)
        lk_summary_sort(&report.summary, report.order);
    status = status ?: write_report(&report, log);
    lk_buffer_free(&report.findings);
    lk_summary_free(&report.summary);
    return lk_cli_finish(log, status);
}
